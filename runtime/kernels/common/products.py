"""Products of stacks of matrices: on the native tile where it suits, else by BLAS."""

import math

from opwright.authoring import Array
from opwright.runtime.jit.eager import natively
from opwright.runtime.jit.tensors import Lazy, Matmul, Unsupported

# Multiplications from which float32 runs on the tile; see docs/speed.md.
COMPILED_FROM = 2**22
# A kernel packs `y` in every call. That pays if it is used often, or if it is so small
# that BLAS would use one thread.
_MANY_ROWS, _MANY_TERMS, _SMALL = 256, 8, 2**15
# The tile is wasted on fewer columns or smaller matrices, and BLAS cuts up longer sums.
_FEWEST_COLUMNS, _LEAST_WORK, _MOST_TERMS = 6, 2**11, 2**14


def matrix_products(x: Array, y: Array) -> Array:
    """`x @ y`."""
    work = max(x.size * y.shape[-1], y.size * x.shape[-2])
    is_stack = math.prod(y.shape[:-2]) > 1 and math.prod(y.shape[-2:]) <= _SMALL
    repays_packing = x.shape[-2] >= _MANY_ROWS and x.shape[-1] >= _MANY_TERMS
    if work >= COMPILED_FROM and (is_stack or repays_packing):
        output = natively(lowered_products, x, y, flip_x=False, flip_y=False)
        if output is not None:
            return output
    product: Array = x @ y
    return product


def lowered_products(x: Lazy, y: Lazy, flip_x: bool, flip_y: bool) -> Lazy:
    """`x @ y`, after transposing the matrices of either."""
    x, y = (
        each.transpose((*range(each.ndim - 2), -1, -2)) if flip else each
        for each, flip in ((x, flip_x), (y, flip_y))
    )
    rank = max(x.ndim, y.ndim)
    x, y = (each.reshape((1,) * (rank - each.ndim) + each.shape) for each in (x, y))
    if math.prod(y.shape[:-2]) == 1:  # the stack of `x` is then one tall matrix
        return product(x, y.reshape(y.shape[-2:]), 0, 1)
    return product(x, y, rank - 2, 1)


def product(left: Lazy, right: Lazy, batch: int, summed: int) -> Lazy:
    """A `Matmul`, unless it is one that BLAS does better."""
    result = Matmul(left, right, batch, summed)
    terms = math.prod(right.shape[batch : batch + summed])
    work = math.prod(result.shape[batch:]) * terms
    is_thin = result.columns < _FEWEST_COLUMNS and result.size * terms >= 2**16
    if is_thin or terms > _MOST_TERMS or (batch and work < _LEAST_WORK):
        raise Unsupported
    return result
