"""Batches of matrices: their shapes, their arrays, and operands made of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opwright import Spec
from opwright.authoring import Array, Ops, Tensor
from opwright.runtime.authoring.symbolic import conjugate
from opwright.runtime.values import shapes
from opwright.runtime.values.shapes import Dim, Dims


def matrix_dims(matrices: Spec) -> tuple[Dims, Dim, Dim]:
    """The batch shape, and the numbers of rows and of columns."""
    dims = matrices.with_rank_at_least(2)
    return dims[:-2], dims[-2], dims[-1]


def square_dims(matrices: Spec) -> tuple[Dims, Dim]:
    """The batch shape and the size of matrices that must be square."""
    batch, rows, columns = matrix_dims(matrices)
    if not shapes.compatible((rows,), (columns,)):
        matrices.refuse("hold square matrices")
    return batch, columns if rows is None else rows


def square_shape(matrices: Spec) -> Dims:
    """The rule of an op that maps square matrices to others of their size."""
    batch, size = square_dims(matrices)
    return (*batch, size, size)


def system_shape(batch: Dims, rows: Dim, rhs: Spec, broadcasts: bool = False) -> Dims:
    """The shape of `rhs` beside a `batch` of systems with this many `rows`."""
    if not broadcasts:
        return rhs.with_shape((*batch, rows, None))
    rhs_batch, *_ = matrix_dims(rhs)
    matrix = rhs.with_shape((*rhs_batch, rows, None))[-2:]
    return shapes.broadcast_dims(batch, rhs_batch, "the batches") + matrix


def conjugate_transpose(matrices: Array) -> Array:
    """The adjoint of each matrix; a view if they are real."""
    return matrices.mT.conj() if matrices.dtype.kind == "c" else matrices.mT


def lapack(name: str, like: Array) -> Any:
    """A LAPACK routine for the dtype of `like`."""
    from scipy.linalg.lapack import get_lapack_funcs

    return get_lapack_funcs(name, (like,))


def map_matrices(function: Callable[..., Any], *batches: Array) -> Array:
    """Applies a routine for single matrices, whose result is shaped like the last."""
    batch = np.broadcast_shapes(*(each.shape[:-2] for each in batches))
    spread = [np.broadcast_to(each, batch + each.shape[-2:]) for each in batches]
    results = np.empty(spread[-1].shape, spread[-1].dtype)
    for index in np.ndindex(batch) if results.size else ():
        results[index] = function(*(each[index] for each in spread))
    return results


def product(
    ops: Ops, x: Tensor, y: Tensor, adj_x: bool = False, adj_y: bool = False
) -> Tensor:
    """The matrix product, of the adjoint of either factor if asked."""
    return ops.math.batch_mat_mul_v2(x, y, adj_x=adj_x, adj_y=adj_y)


def adjoint_of(ops: Ops, x: Tensor) -> Tensor:
    """The conjugate transpose of each matrix, at any rank."""
    return conjugate(ops, ops.linalg.einsum([x], "...ij->...ji"))


def triangle(ops: Ops, x: Tensor, lower: bool) -> Tensor:
    """The diagonal of each matrix and one side of it."""
    return ops.array.matrix_band_part(x, *((-1, 0) if lower else (0, -1)))


def identity_like(ops: Ops, x: Tensor) -> Tensor:
    """An identity matrix for each matrix of `x`."""
    return ops.array.matrix_band_part(ops.array.ones_like(x), 0, 0)
