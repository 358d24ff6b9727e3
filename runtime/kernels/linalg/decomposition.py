"""Matrix factorizations."""

import contextlib
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import conjugate, shape_of, size_of
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.kernels.linalg import _cholesky
from opwright.runtime.kernels.linalg._matrices import (
    adjoint_of,
    identity_like,
    lapack,
    map_matrices,
    matrix_dims,
    product,
    square_shape,
    triangle,
)
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim

# The shape of the zero that stands in for vectors which were not asked for.
_OMITTED = ()
_LARGE = 32

shape_rule("Cholesky", "MatrixSquareRoot")(square_shape)
no_gradient("Lu")


def _nan_unless_finite(
    decompose: Callable[[Array], Sequence[Array]], matrices: Array
) -> list[Array]:
    """Keeps NaN and infinity from LAPACK, which may fail or never finish on them."""
    is_broken = np.asarray(~np.isfinite(matrices).all((-2, -1)))
    if not is_broken.any():
        return list(decompose(matrices))
    factors = list(decompose(np.where(is_broken[..., None, None], 0, matrices)))
    for factor in factors:
        factor[is_broken] = np.nan
    return factors


def _smaller(rows: Dim, columns: Dim) -> Dim:
    if rows is None or columns is None:
        return 0 if 0 in (rows, columns) else None
    return min(rows, columns)


def _half_triangle(ops: Ops, x: Tensor) -> Tensor:
    """The lower triangle of `x`, with its diagonal halved."""
    return triangle(ops, x, lower=True) - ops.array.matrix_band_part(x, 0, 0) / 2


def _plus_adjoint(ops: Ops, x: Tensor) -> Tensor:
    return x + adjoint_of(ops, x)


def _over_gaps(ops: Ops, x: Tensor, values: Tensor) -> Tensor:
    """`x[i, j] / (values[j] - values[i])`, and 0 where two values coincide."""
    return ops.math.div_no_nan(x, values[..., None, :] - values[..., None])


def _real_diagonal(ops: Ops, values: Tensor) -> Tensor:
    if dtypes.is_complex(values.dtype):
        values = (values + ops.math.conj(values)) / 2
    return ops.array.matrix_diag_v1(values)


def _thin(ops: Ops, basis: Tensor, grad: Tensor, rank: Any) -> tuple[Tensor, Tensor]:
    """The first `rank` columns, and their gradient with that of the rest folded in.

    The rest must stay orthogonal to them. How it turns within itself is arbitrary.
    """
    kept, rest = basis[..., :rank], basis[..., rank:]
    pull = product(ops, rest, product(ops, grad[..., rank:], kept, adj_x=True))
    return kept, grad[..., :rank] - pull


@kernel("Cholesky")
@in_float32
def _factor(input: Array) -> Array:
    if _cholesky.suits(input):
        return _cholesky.factors(input)
    # NumPy is quicker on many small matrices, but gives up on a batch if one fails.
    if input.shape[-1] < _LARGE:
        with contextlib.suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(input)
    potrf = lapack("potrf", input)
    factors = np.empty(input.shape, input.dtype)
    for index in np.ndindex(input.shape[:-2]):
        factors[index] = input[index]
        # Transposed, the matrix is in LAPACK's order, and is factored where it lies.
        if potrf(factors[index].T, lower=False, overwrite_a=True)[1]:
            factors[index] = np.tril(np.full_like(input[index], np.nan))
    return factors


@register_gradient("Cholesky")
def _cholesky_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    (factor,) = op.outputs
    solve = partial(ops.linalg.matrix_triangular_solve, factor, adjoint=True)
    middle = _half_triangle(ops, product(ops, factor, grad, adj_x=True))
    return [_plus_adjoint(ops, solve(adjoint_of(ops, solve(middle)))) / 2]


@shape_rule("Lu")
def _lu_shapes(input: Spec) -> tuple[Shape, Shape]:
    shape = square_shape(input)
    return shape, shape[:-1]


@kernel("Lu")
@in_float32
def _lu(input: Array) -> tuple[Array, Array]:
    if not input.size:
        return input, np.zeros(input.shape[:-1], np.intp)
    # LAPACK ranks complex pivots by |re| + |im|, which gives other rows than |z| does.
    packed, rows = (_eliminate if input.dtype.kind == "c" else _lapack_lu)(input)
    pivots = np.diagonal(packed, axis1=-2, axis2=-1)
    require(pivots.all(), "input must be invertible, got a singular matrix")
    return packed, rows


def _lapack_lu(matrices: Array) -> tuple[Array, Array]:
    from scipy.linalg import lu

    places, lower, upper = lu(matrices, p_indices=True, check_finite=False)
    rows = np.argsort(places.reshape(matrices.shape[:-1]))
    return np.tril(lower, -1) + upper, rows


def _eliminate(matrices: Array) -> tuple[Array, Array]:
    size = matrices.shape[-1]
    packed = matrices.reshape(-1, size, size).copy()
    rows, each = np.tile(np.arange(size), (len(packed), 1)), np.arange(len(packed))
    for step in range(size - 1):
        best = step + abs(packed[:, step:, step]).argmax(axis=1)
        for table in (packed, rows):
            table[each, step], table[each, best] = table[each, best], table[each, step]
        rest = slice(step + 1, size)
        packed[:, rest, step] /= packed[:, step, step, None]
        packed[:, rest, rest] -= (
            packed[:, rest, step, None] * packed[:, None, step, rest]
        )
    return packed.reshape(matrices.shape), rows.reshape(matrices.shape[:-1])


@shape_rule("Qr")
def _qr_shapes(input: Spec, *, full_matrices: bool) -> tuple[Shape, Shape]:
    batch, rows, columns = matrix_dims(input)
    inner = rows if full_matrices else _smaller(rows, columns)
    return (*batch, rows, inner), (*batch, inner, columns)


@kernel("Qr")
@in_float32
def _qr(input: Array, *, full_matrices: bool) -> tuple[Array, Array]:
    return np.linalg.qr(input, "complete" if full_matrices else "reduced")


@register_gradient("Qr")
def _qr_gradient(ops: Ops, op: Operation, of_q: Tensor, of_r: Tensor) -> Gradients:
    q: Tensor
    (matrix,), (q, r) = op.inputs, op.outputs
    rank = ops.math.minimum(size_of(ops, matrix, -2), size_of(ops, matrix, -1))
    if op.attrs["full_matrices"]:
        q, of_q = _thin(ops, q, of_q, rank)
    # The columns of a wide matrix past the first square are only rotated by q.
    square, of_square = r[..., :rank, :rank], of_r[..., :rank, :rank]
    of_rest = of_r[..., :rank, rank:]
    of_q += product(ops, matrix[..., rank:], of_rest, adj_y=True)
    middle = product(ops, square, of_square, adj_y=True)
    middle -= product(ops, of_q, q, adj_x=True)
    scaled = of_q + product(ops, q, _plus_adjoint(ops, _half_triangle(ops, middle)))
    solved = ops.linalg.matrix_triangular_solve(
        square, adjoint_of(ops, scaled), lower=False
    )
    return [ops.array.concat([adjoint_of(ops, solved), product(ops, q, of_rest)], -1)]


@shape_rule("Svd")
def _svd_shapes(input: Spec, *, compute_uv: bool, full_matrices: bool) -> list[Shape]:
    if input.shape is None:
        return [None, None, None] if compute_uv else [None, _OMITTED, _OMITTED]
    batch, *sizes = matrix_dims(input)
    rank = _smaller(*sizes)
    vectors = [(*batch, size, size if full_matrices else rank) for size in sizes]
    return [(*batch, rank), *(vectors if compute_uv else [_OMITTED] * 2)]


@kernel("Svd")
@in_float32
def _svd(input: Array, *, compute_uv: bool, full_matrices: bool) -> list[Array]:
    if not compute_uv:
        (values,) = _nan_unless_finite(lambda x: [np.linalg.svdvals(x)], input)
        return [values, np.zeros(_OMITTED), np.zeros(_OMITTED)]
    decompose = partial(np.linalg.svd, full_matrices=full_matrices)
    u, values, adjoint_v = _nan_unless_finite(decompose, input)
    return [values, u, adjoint_v.mT.conj()]


@register_gradient("Svd")
def _svd_gradient(
    ops: Ops, op: Operation, of_s: Tensor, of_u: Tensor, of_v: Tensor
) -> Gradients:
    def restore(left: Tensor, middle: Tensor, right: Tensor) -> Tensor:
        return product(ops, product(ops, left, middle), right, adj_y=True)

    if not op.attrs["compute_uv"]:
        _, left, right = ops.linalg.svd(op.inputs[0])
        return [restore(left, _real_diagonal(ops, of_s), right)]
    u: Tensor
    v: Tensor
    s, u, v = op.outputs
    if op.attrs["full_matrices"]:
        rank = size_of(ops, s, -1)
        (u, of_u), (v, of_v) = _thin(ops, u, of_u, rank), _thin(ops, v, of_v, rank)
    by_column, by_row = s[..., None, :], s[..., None]

    def split(basis: Tensor, grad: Tensor) -> tuple[Tensor, Tensor]:
        """How the vectors turn among themselves, and how they leave their span."""
        within = product(ops, basis, grad, adj_x=True)
        outside = ops.math.div_no_nan(grad - product(ops, basis, within), by_column)
        return within - adjoint_of(ops, within), outside

    (turn_u, out_u), (turn_v, out_v) = split(u, of_u), split(v, of_v)
    middle = _over_gaps(ops, turn_u * by_column + by_row * turn_v, s * s)
    if dtypes.is_complex(s.dtype):
        phases = ops.array.matrix_band_part(turn_u - turn_v, 0, 0)
        middle += ops.math.div_no_nan(phases, 4 * by_column)
    outside = product(ops, out_u, v, adj_y=True) + product(ops, u, out_v, adj_y=True)
    return [restore(u, middle + _real_diagonal(ops, of_s), v) + outside]


@shape_rule("Eig", "SelfAdjointEigV2")
def _eig_shapes(input: Spec, *, compute_v: bool) -> tuple[Shape, Shape]:
    shape = None if input.shape is None else square_shape(input)
    return shape and shape[:-1], shape if compute_v else _OMITTED


@kernel("SelfAdjointEigV2")
@in_float32
def _eig(input: Array, *, compute_v: bool) -> list[Array]:
    if compute_v:
        return _nan_unless_finite(np.linalg.eigh, np.tril(input))
    (values,) = _nan_unless_finite(lambda x: [np.linalg.eigvalsh(x)], np.tril(input))
    return [values, np.zeros(_OMITTED)]


@register_gradient("SelfAdjointEigV2")
def _eig_gradient(ops: Ops, op: Operation, of_e: Tensor, of_v: Tensor) -> Gradients:
    middle = _real_diagonal(ops, of_e)
    if op.attrs["compute_v"]:
        e, v = op.outputs
        middle += _over_gaps(ops, product(ops, v, of_v, adj_x=True), e)
    else:
        v = ops.linalg.self_adjoint_eig(op.inputs[0]).v
    whole = product(ops, product(ops, v, middle), v, adj_y=True)
    return [_half_triangle(ops, _plus_adjoint(ops, whole))]


@kernel("Eig")
def _general_eig(input: Array, *, compute_v: bool) -> list[Array]:
    if compute_v:
        return _nan_unless_finite(np.linalg.eig, input)
    (values,) = _nan_unless_finite(lambda x: [np.linalg.eigvals(x)], input)
    return [values, np.zeros(_OMITTED)]


@register_gradient("Eig")
def _general_eig_gradient(
    ops: Ops, op: Operation, of_e: Tensor, of_v: Tensor
) -> Gradients:
    (x,), (e, v) = op.inputs, op.outputs
    if not op.attrs["compute_v"]:
        v = ops.linalg.eig(x, e.dtype).v
    identity = identity_like(ops, v)
    middle = identity * of_e[..., None]
    if op.attrs["compute_v"]:
        along = product(ops, v, of_v, adj_x=True)
        # A change along a vector is undone when the vector is scaled to length 1.
        lengths = (along + ops.math.conj(along)) * identity / 2
        across = along - product(ops, product(ops, v, v, adj_x=True), lengths)
        middle += _over_gaps(ops, across, ops.math.conj(e))
    whole = ops.linalg.matrix_solve(
        v, product(ops, middle, v, adj_y=True), adjoint=True
    )
    return [ops.math.cast(whole, x.dtype)]


@kernel("MatrixSquareRoot")
@in_float32
def _square_root(input: Array) -> Array:
    from scipy.linalg import LinAlgWarning, sqrtm

    def root(matrix: Array) -> Any:
        if not np.isfinite(matrix).all():
            return np.nan
        result = sqrtm(matrix)
        if result.dtype.kind == matrix.dtype.kind:
            return result
        # Before 1.16, SciPy gives a real root as complex if an eigenvalue is complex.
        values = np.linalg.eigvals(matrix)
        return np.nan if (values[values.imag == 0].real < 0).any() else result.real

    with warnings.catch_warnings(action="ignore", category=LinAlgWarning):
        return map_matrices(root, input)


@register_gradient("MatrixSquareRoot")
def _square_root_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    # Solves RᴴX + XRᴴ = grad as one linear system in all the elements of X.
    root = conjugate(ops, op.outputs[0])
    identity = identity_like(ops, root)
    kronecker = partial(ops.linalg.einsum, equation="...ki,...jl->...ijkl")
    system = kronecker([root, identity]) + kronecker([identity, root])
    shape = shape_of(ops, grad)
    count = shape[-2:-1] * shape[-1:]
    solution = ops.linalg.matrix_solve(
        ops.array.reshape(system, ops.array.concat([shape[:-2], count, count], 0)),
        ops.array.reshape(grad, ops.array.concat([shape[:-2], count, [1]], 0)),
    )
    return [ops.array.reshape(solution, shape)]
