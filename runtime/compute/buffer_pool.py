"""Allocates aligned arrays, and reuses the memory of large results that were dropped.

The system clears each fresh page on first use, which can take longer than the work.
"""

import math
import weakref
from typing import Any

import numpy as np

from opwright.runtime.compute.numpy_internals import address_of
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array

CACHE_LINE = 64
_ALIGNED_FROM, _POOLED_FROM = 2**15, 2**19  # bytes
_BYTE, _FLOAT = np.dtype(np.uint8), np.dtype(np.float32)

# Each block, with a reference to the array that uses it. The block is free when that
# has died, so no finalizer is needed. Evicting a block in use only stops tracking it.
_blocks: Cache[int, tuple[Array, weakref.ref[Array]]] = Cache(max_entries=32)


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """A new array that starts on a cache line, so that no vector load spans two."""
    size = math.prod(shape) * dtype.itemsize
    if size < _ALIGNED_FROM or dtype.hasobject:
        return np.empty(shape, dtype)
    memory = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -address_of(memory) % CACHE_LINE)


def pooled_empty(shape: tuple[int, ...], dtype: np.dtype[Any] = _FLOAT) -> Array:
    """Like `aligned_empty`, but a large array takes a free block if one fits."""
    count = math.prod(shape)
    size = count * dtype.itemsize
    if size < _POOLED_FROM:
        return aligned_empty(shape, dtype)
    block = _free_block(size)
    if block is None:
        step = 1 << size.bit_length() - 3  # so that it suits similar sizes too
        block = aligned_empty((size + -size % step,), _BYTE)
    # NumPy does not look past a memoryview, so every view keeps this array alive.
    array = np.frombuffer(block.data, dtype, count)
    _blocks.put(id(block), (block, weakref.ref(array)), len(block))
    return array.reshape(shape)


def _free_block(size: int) -> Array | None:
    for key, entry in reversed(_blocks.copy().items()):
        block, user = entry
        is_usable = size <= len(block) <= 2 * size and user() is None
        # Another thread may have taken the block, or taken it and put it back.
        if is_usable and _blocks.pop(key, None) is entry:
            return block
    return None
