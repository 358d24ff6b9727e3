"""Matrices that are stored as a few diagonals.

Element `i` of a stored diagonal always belongs to row `i`, and the highest comes first.
"""

from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, unbroadcast
from opwright.runtime.authoring.symbolic import conjugate, size_of
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.kernels.linalg._matrices import (
    lapack,
    map_matrices,
    matrix_dims,
    system_shape,
)
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require


def _band_of_product(
    ops: Ops, left: Tensor, right: Tensor, highest: Any, count: Any
) -> Tensor:
    """`count` diagonals of `left` times the adjoint of `right`, without the rest."""
    size = size_of(ops, left, -2)
    offsets = ops.math.range(highest, highest - count, -1)
    columns = offsets[:, None] + ops.math.range(0, size, 1)
    partners = ops.array.gather(conjugate(ops, right), columns % size, -2)
    band = ops.math.sum(left[..., None, :, :] * partners, -1)
    return ops.math.select((columns >= 0) & (columns < size), band, 0)


def _adjoint_diagonals(ops: Ops, *diagonals: Tensor) -> list[Tensor]:
    upper, main, lower = (conjugate(ops, each) for each in diagonals)
    return [ops.array.roll(lower, -1, -1), main, ops.array.roll(upper, 1, -1)]


@shape_rule("BandedTriangularSolve")
def _banded_shape(matrix: Spec, rhs: Spec) -> Shape:
    batch, bands, size = matrix_dims(matrix)
    if bands == 0:
        matrix.refuse("hold at least one band")
    return system_shape(batch, size, rhs, broadcasts=True)


@kernel("BandedTriangularSolve")
@in_float32
def _banded_solve(matrix: Array, rhs: Array, *, lower: bool, adjoint: bool) -> Array:
    tbtrs = lapack("tbtrs", matrix)

    def solve(bands: Array, right: Array) -> Any:
        # LAPACK stores diagonals by column, so to it these are the transpose.
        solution, zero_pivot = tbtrs(
            bands[::-1],
            right,
            uplo="U" if lower else "L",
            trans="N" if adjoint else "T",
        )
        require(not zero_pivot, "matrix must be invertible, got a zero on its diagonal")
        return solution

    return map_matrices(solve, matrix.conj() if adjoint else matrix, rhs)


@register_gradient("BandedTriangularSolve")
def _banded_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    (matrix, rhs), (solution,) = op.inputs, op.outputs
    lower, adjoint = op.attrs["lower"], op.attrs["adjoint"]
    of_rhs = ops.linalg.banded_triangular_solve(
        matrix, grad, lower=lower, adjoint=not adjoint
    )

    def of_matrix() -> Tensor:
        count = size_of(ops, matrix, -2)
        left, right = (solution, of_rhs) if adjoint else (of_rhs, solution)
        band = _band_of_product(ops, left, right, 0 if lower else count - 1, count)
        return unbroadcast(ops, -band, matrix)

    return of_matrix, lambda: unbroadcast(ops, of_rhs, rhs)


@shape_rule("TridiagonalMatMul")
def _product_shape(superdiag: Spec, maindiag: Spec, subdiag: Spec, rhs: Spec) -> Shape:
    batch, size, _ = matrix_dims(rhs)
    for diagonal in (superdiag, maindiag, subdiag):
        dims = diagonal.with_shape((*batch, 1, size))
        batch, size = dims[:-2], dims[-1]
    return system_shape(batch, size, rhs)


@kernel("TridiagonalMatMul")
def _product(superdiag: Array, maindiag: Array, subdiag: Array, rhs: Array) -> Array:
    result: Array = maindiag.mT * rhs
    result[..., :-1, :] += superdiag.mT[..., :-1, :] * rhs[..., 1:, :]
    result[..., 1:, :] += subdiag.mT[..., 1:, :] * rhs[..., :-1, :]
    return result


@register_gradient("TridiagonalMatMul")
def _product_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    *diagonals, rhs = op.inputs
    upper, main, lower = _adjoint_diagonals(ops, *diagonals)
    return [
        *ops.array.split(-2, _band_of_product(ops, grad, rhs, 1, 3), 3),
        lambda: ops.linalg.tridiagonal_mat_mul(upper, main, lower, grad),
    ]


@shape_rule("TridiagonalSolve")
def _tridiagonal_shape(
    diagonals: Spec, rhs: Spec, *, partial_pivoting: bool, perturb_singular: bool
) -> Shape:
    require(
        partial_pivoting or not perturb_singular,
        "perturb_singular needs partial_pivoting=True",
    )
    batch, count, size = matrix_dims(diagonals)
    if not shapes.compatible((count,), (3,)):
        diagonals.refuse("hold three diagonals along its second axis from the end")
    return system_shape(batch, size, rhs)


@kernel("TridiagonalSolve")
def _tridiagonal_solve(
    diagonals: Array, rhs: Array, *, perturb_singular: bool
) -> Array:
    if not rhs.size:
        return rhs
    factorize, substitute = lapack("gttrf", rhs), lapack("gttrs", rhs)
    # SciPy refuses systems of under three rows, so each gets two independent ones more.
    size, batch = rhs.shape[-2], rhs.shape[:-2]
    bands = np.zeros((*batch, 3, size + 2), rhs.dtype)
    bands[..., :size] = diagonals
    bands[..., 0, size - 1], bands[..., 2, 0], bands[..., 1, size:] = 0, 0, 1
    padded = np.concatenate([rhs, np.zeros((*batch, 2, rhs.shape[-1]), rhs.dtype)], -2)

    def solve(band: Array, right: Array) -> Any:
        below, pivots, *rest, zero_pivot = factorize(band[2, 1:], band[1], band[0, :-1])
        if perturb_singular:
            least = np.finfo(rhs.dtype).eps * (abs(band[:, :size]).max() or 1)
            pivots = np.where(abs(pivots) < least, least, pivots)
        elif zero_pivot:
            return np.nan
        return substitute(below, pivots, *rest, right)[0]

    return map_matrices(solve, bands, padded)[..., :size, :]


@register_gradient("TridiagonalSolve")
def _tridiagonal_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    diagonals = _adjoint_diagonals(ops, *ops.array.split(-2, op.inputs[0], 3))
    of_rhs = ops.linalg.tridiagonal_solve(
        ops.array.concat(diagonals, -2),
        grad,
        perturb_singular=op.attrs["perturb_singular"],
    )
    return lambda: -_band_of_product(ops, of_rhs, op.outputs[0], 1, 3), of_rhs
