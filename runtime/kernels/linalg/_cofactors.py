"""The gradient of a determinant, which is defined at a singular matrix too."""

import numpy as np

from opwright.authoring import Ops, Tensor
from opwright.runtime.authoring.symbolic import conjugate, reshape_like, size_of
from opwright.runtime.kernels.linalg._matrices import identity_like, product
from opwright.runtime.values import dtypes


def cofactors(ops: Ops, x: Tensor, determinants: Tensor) -> Tensor:
    """The cofactors of each matrix: by its inverse where that is sound, else by SVD."""
    determinants = ops.array.reshape(determinants, [-1])
    count, size = size_of(ops, determinants, 0), size_of(ops, x, -1)
    matrices = ops.array.reshape(x, [count, size, size])
    ways = ops.math.cast(_is_nearly_singular(ops, matrices, determinants), np.int32)
    places, (regular, singular), (factors, _) = (
        list(ops.array.dynamic_partition(each, ways, num_partitions=2))
        for each in (ops.math.range(0, count, 1), matrices, determinants)
    )
    adjugates = [
        factors[:, None, None] * ops.linalg.matrix_inverse(regular),
        _adjugates_by_svd(ops, singular),
    ]
    stitched = ops.array.dynamic_stitch(places, adjugates)
    return reshape_like(ops, _transposed(ops, stitched), x)


def _is_nearly_singular(ops: Ops, matrices: Tensor, determinants: Tensor) -> Tensor:
    """Whether a determinant is out of range, or has lost half its digits."""
    limits, sizes = dtypes.finfo(matrices.dtype), _magnitudes(ops, determinants)
    is_normal = (sizes >= limits.tiny) & (sizes <= limits.max)
    identity = identity_like(ops, matrices)
    safe = ops.math.select(is_normal[:, None, None], matrices, identity)
    # This measure does not change with the scale of a row or column.
    terms = _transposed(ops, ops.linalg.matrix_inverse(safe)) * safe
    condition = ops.math.sum(_magnitudes(ops, terms), [1, 2])
    is_sound: Tensor = is_normal & (condition < float(limits.eps) ** -0.5)
    return ~is_sound


def _adjugates_by_svd(ops: Ops, matrices: Tensor) -> Tensor:
    """Diagonalises each matrix by its SVD, and rotates the diagonal's adjugate back.

    Terms with two factors from off that diagonal are left out. They are 0, as are their
    slopes, so the determinant is right to second order.
    """
    _, u, v = ops.linalg.svd(ops.array.stop_gradient(matrices))
    turned = product(ops, u, product(ops, matrices, v), adj_x=True)
    on_diagonal = ops.math.cast(identity_like(ops, turned), np.bool_)
    diagonal = ops.array.matrix_diag_part(turned, 0, 0)[:, None, :]
    # Element (i, j) is the product of the diagonal without its elements i and j.
    rows = ops.math.select(on_diagonal, 1, diagonal)
    before = ops.math.cumprod(rows, 2, exclusive=True)
    after = ops.math.cumprod(rows, 2, exclusive=True, reverse=True)
    adjugates = ops.math.select(on_diagonal, 1, -turned) * before * after
    of_u, of_v = (ops.linalg.matrix_determinant(each) for each in (u, v))
    turned_back = product(ops, v, product(ops, adjugates, u, adj_y=True))
    return (of_u * conjugate(ops, of_v))[:, None, None] * turned_back


def _transposed(ops: Ops, matrices: Tensor) -> Tensor:
    return ops.array.transpose(matrices, [0, 2, 1])


def _magnitudes(ops: Ops, x: Tensor) -> Tensor:
    if dtypes.is_complex(x.dtype):
        return ops.math.complex_abs(x, Tout=dtypes.finfo(x.dtype).dtype.type)
    return abs(x)
