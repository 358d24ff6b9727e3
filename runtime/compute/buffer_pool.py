"""Memory for large results, which is used again once nothing refers to them.

The system clears each fresh page on first use, which can take longer than the work.
"""

import math
import weakref
from collections import deque
from contextlib import suppress

import numpy as np

from opwright.runtime.compute.compiled import aligned_empty
from opwright.runtime.values.dtypes import Array

_FLOAT = np.dtype(np.float32)
_SMALLEST, _MOST_KEPT = 2**17, 2**25  # floats: in a block, and in all idle ones

# A finalizer may run in any thread at any time, so each use is one atomic call.
_idle: deque["_Block"] = deque()


class _Block:
    def __init__(self, size: int) -> None:
        self.size, self.memory = size, aligned_empty((size,), _FLOAT)


def pooled_floats(shape: tuple[int, ...]) -> Array:
    """An array of float32 whose elements are not set."""
    size = math.prod(shape)
    if not _SMALLEST <= size <= _MOST_KEPT:
        return aligned_empty(shape, _FLOAT)
    block = _taken(size) or _Block(size)
    # NumPy does not look past a memoryview, so every view keeps this array alive.
    lent = np.frombuffer(block.memory.data, _FLOAT)
    weakref.finalize(lent, _give_back, block).atexit = False
    return lent.reshape(shape)


def _taken(size: int) -> _Block | None:
    for block in reversed(_idle.copy()):
        if block.size == size:
            with suppress(ValueError):  # another thread was first
                _idle.remove(block)
                return block
    return None


def _give_back(block: _Block) -> None:
    _idle.append(block)
    with suppress(IndexError):
        while sum(each.size for each in _idle.copy()) > _MOST_KEPT:
            _idle.popleft()
