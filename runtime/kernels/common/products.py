"""Products of stacks of matrices."""

import math

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.compiled import in_parallel

# Multiplications from which a stack of small products is shared among our threads.
SHARED_FROM = 2**24
# OpenBLAS does up to this many on the calling thread. Just above, it spends more time
# on waking its own threads for each matrix than they save.
_UNTHREADED = 2**18
_SHORTEST_STRIP = 16


def matrix_products(x: Array, y: Array) -> Array:
    """`x @ y`."""
    if x.size * y.shape[-1] < SHARED_FROM or not (strip := _strip_height(x, y)):
        product: Array = x @ y
        return product
    output = np.empty((*x.shape[:-1], y.shape[-1]), x.dtype)
    axis = int(np.argmax(x.shape[:-2]))

    def multiply(start: int, stop: int) -> None:
        part = (*[slice(None)] * axis, slice(start, stop))
        left, out = (_in_strips(each[part], strip) for each in (x, output))
        np.matmul(left, _row_major(y[part])[..., None, :, :], out=out)

    in_parallel(multiply, x.shape[axis])
    return output


def _strip_height(x: Array, y: Array) -> int:
    """How many rows of `x` to multiply at a time; 0 to leave it all to BLAS."""
    if x.ndim < 3 or x.shape[:-2] != y.shape[:-2] or x.dtype.kind != "f":
        return 0
    rows, most = x.shape[-2], _UNTHREADED // math.prod(y.shape[-2:])
    heights = range(min(rows, most), min(rows, _SHORTEST_STRIP) - 1, -1)
    return next((height for height in heights if rows % height == 0), 0)


def _in_strips(x: Array, height: int) -> Array:
    return x.reshape(*x.shape[:-2], -1, height, x.shape[-1])


def _row_major(y: Array) -> Array:
    """Every strip reads all of `y`, so one copy in the order that BLAS likes pays."""
    return y if y.strides[-1] == y.itemsize else np.ascontiguousarray(y)
