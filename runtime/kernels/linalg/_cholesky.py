"""Cholesky factors of a large batch, with a thread for each part of it.

LAPACK would take the matrices in turn, and shares a small one poorly among threads.
"""

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.buffer_pool import aligned_empty
from opwright.runtime.compute.compiled import compiled, may_run_generated_code
from opwright.runtime.compute.threads import in_parallel

# Elements from which a batch of real matrices is compiled; see docs/compiler.md.
COMPILED_FROM = 500_000
_LARGEST = 256


def suits(matrices: Array) -> bool:
    """Whether `factors` is faster than LAPACK."""
    is_large = matrices.size >= COMPILED_FROM and may_run_generated_code()
    return is_large and matrices.dtype.kind == "f" and matrices.shape[-1] <= _LARGEST


def factors(matrices: Array) -> Array:
    """Cholesky factors, whose lower triangle is NaN if not positive definite."""
    stack = np.ascontiguousarray(matrices).reshape(-1, *matrices.shape[-2:])
    result = aligned_empty(stack.shape, stack.dtype)
    in_parallel(_factor, len(stack), stack, result)
    return result.reshape(matrices.shape)


@compiled(fastmath={"reassoc", "contract"})
def _factor(start: int, stop: int, matrices: Array, factors: Array) -> None:
    """Factors four rows at a time, reading each earlier row once for all four."""
    size, zero = matrices.shape[-1], matrices.dtype.type(0)
    for index in range(start, stop):
        matrix, factor, is_definite = matrices[index], factors[index], True
        factor[:] = 0
        for top in range(0, size, 4):
            # Past the last row, the last is done again.
            last = size - 1
            rows = top, min(top + 1, last), min(top + 2, last), min(top + 3, last)
            first, second = factor[rows[0]], factor[rows[1]]
            third, fourth = factor[rows[2]], factor[rows[3]]
            for column in range(rows[3] + 1):
                earlier, a, b, c, d = factor[column], zero, zero, zero, zero
                for k in range(column):
                    a += first[k] * earlier[k]
                    b += second[k] * earlier[k]
                    c += third[k] * earlier[k]
                    d += fourth[k] * earlier[k]
                for row, known in zip(rows, (a, b, c, d)):  # noqa: B905
                    rest = matrix[row, column] - known
                    if row == column:
                        is_definite &= rest > 0
                        earlier[column] = np.sqrt(rest)
                    elif row > column:
                        factor[row, column] = rest / earlier[column]
        for row in range(0 if is_definite else size):
            factor[row, : row + 1] = np.nan
