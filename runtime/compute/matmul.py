"""Matrix products whose long inner sums do not drift."""

import numpy as np

from opwright.runtime.compute.sums import accumulator
from opwright.runtime.values.dtypes import Array

_BLOCK = 2**12  # terms that BLAS may add up in single precision


def matmul(x: Array, y: Array) -> Array:
    """`x @ y` for matrices, adding the blocks of a long sum in double precision."""
    terms = x.shape[-1]
    wide = accumulator(x.dtype, terms)
    if terms <= 4 * _BLOCK or wide == x.dtype:
        return np.asarray(x @ y)
    total: Array = (x[..., :_BLOCK] @ y[..., :_BLOCK, :]).astype(wide)
    for start in range(_BLOCK, terms, _BLOCK):
        block = slice(start, start + _BLOCK)
        total += x[..., block] @ y[..., block, :]
    return total.astype(x.dtype)
