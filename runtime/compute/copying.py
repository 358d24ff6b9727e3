"""Large copies: shared among threads, and in an order that suits the cache."""

import numpy as np

from opwright.runtime.compute.buffer_pool import CACHE_LINE
from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.values.dtypes import Array

# Bytes from which a second thread saves more than it takes to wake.
PARALLEL_FROM = 2**21
_STRIP = 48
_FEW = 4


def copied(source: Array) -> Array:
    """A row-major copy of `source`."""
    if source.nbytes < PARALLEL_FROM:
        return source.copy()
    return copy_into(np.empty(source.shape, source.dtype), source)


def copy_into(target: Array, source: Array) -> Array:
    """Writes `source`, broadcast, into `target`, with which it shares no memory."""
    if target.nbytes < PARALLEL_FROM or target.dtype.kind == "O":
        target[...] = source
        return target
    into, out_of = target.squeeze(), np.broadcast_to(source, target.shape).squeeze()
    axis = int(np.argmax(np.minimum(into.shape, 8)))  # the first that divides well
    in_parallel(_copy_part, into.shape[axis], into, out_of, axis)
    return target


def _copy_part(start: int, stop: int, target: Array, source: Array, axis: int) -> None:
    part = (*[slice(None)] * axis, slice(start, stop))
    target, source = target[part], source[part]
    width = _strip_width(source)
    for first in range(0, source.shape[-1], width):
        target[..., first : first + width] = source[..., first : first + width]


def _strip_width(source: Array) -> int:
    """How much of the last axis, along which NumPy's inner loop runs, to do at once."""
    length, stride = int(source.shape[-1]), source.strides[-1]
    if source.ndim == 1 or source.strides[-2] == length * stride:
        return length  # NumPy joins the last two axes
    if length <= _FEW:
        return 1  # the loop then runs along a longer axis
    # Each element is in a cache line of its own, which must last until the next row.
    return _STRIP if abs(stride) >= CACHE_LINE else length
