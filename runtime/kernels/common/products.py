"""The lowering of matmuls, and when it is faster than BLAS."""

import math

from opwright.runtime.jit.sizes import same, typical
from opwright.runtime.jit.tensors import Lazy, Matmul, Unsupported

THRESHOLD = 2**22  # multiplications
# An eager call packs the right matrix every time. That pays if many rows use it, or if
# it is so small that BLAS would use one thread.
_MANY_ROWS, _MANY_TERMS, _SMALL = 256, 8, 2**15
# The GEMM microkernel is wasted on fewer columns or smaller matrices, and BLAS splits
# longer sums among threads.
_FEWEST_COLUMNS, _LEAST_WORK, _MOST_TERMS = 6, 2**11, 2**14
_WORTH_BLAS = 2**18  # multiplications, below which staying fused matters more


def multiplications(batch: int, rows: int, terms: int, columns: int) -> int:
    """The work in a batch of matmuls, or 0 if BLAS would be faster at any size."""
    is_stack = batch > 1 and terms * columns <= _SMALL
    repays_packing = rows >= _MANY_ROWS and terms >= _MANY_TERMS
    return batch * rows * terms * columns if is_stack or repays_packing else 0


def lowered_products(x: Lazy, y: Lazy, flip_x: bool, flip_y: bool) -> Lazy:
    """`x @ y`, after transposing the matrices of either."""
    x, y = (
        each.transpose((*range(each.ndim - 2), -1, -2)) if flip else each
        for each, flip in ((x, flip_x), (y, flip_y))
    )
    rank = max(x.ndim, y.ndim)
    x, y = (each.reshape((1,) * (rank - each.ndim) + each.shape) for each in (x, y))
    if same(math.prod(y.shape[:-2]), 1):  # the stack of `x` is then one tall matrix
        return product(x, y.reshape(y.shape[-2:]), 0, 1)
    return product(x, y, rank - 2, 1)


def product(left: Lazy, right: Lazy, batch: int, summed: int) -> Lazy:
    """A `Matmul`, unless it is one that BLAS does better."""
    result = Matmul(left, right, batch, summed)
    terms = math.prod(right.shape[batch : batch + summed])
    work = typical(math.prod(result.shape[batch:]) * terms, _LEAST_WORK)
    columns, total = typical(result.columns, _FEWEST_COLUMNS), result.size * terms
    is_wasteful = columns < _FEWEST_COLUMNS or (batch > 0 and work < _LEAST_WORK)
    if (is_wasteful and total >= _WORTH_BLAS) or terms > _MOST_TERMS:
        raise Unsupported("BLAS is faster for matrices of this shape")
    return result
