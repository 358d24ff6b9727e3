"""Linear systems, inverses and determinants."""

from functools import partial
from typing import Any

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, unbroadcast
from opwright.runtime.authoring.symbolic import cast_to, conjugate, shape_of, size_of
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.kernels.linalg._cofactors import cofactors
from opwright.runtime.kernels.linalg._matrices import (
    adjoint_of,
    conjugate_transpose,
    identity_like,
    map_matrices,
    matrix_dims,
    product,
    square_dims,
    square_shape,
    system_shape,
    triangle,
)
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import require

shape_rule("MatrixInverse")(square_shape)


@kernel("MatrixInverse")
@in_float32
def _inverse(input: Array, *, adjoint: bool) -> Array:
    try:
        return np.linalg.inv(conjugate_transpose(input) if adjoint else input)
    except np.linalg.LinAlgError:
        raise _singular("input") from None


def _singular(name: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"{name} must be invertible, got a singular matrix")


@register_gradient("MatrixInverse")
def _inverse_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    (inverse,) = op.outputs
    result = -product(ops, inverse, product(ops, grad, inverse, adj_y=True), adj_x=True)
    return [adjoint_of(ops, result) if op.attrs["adjoint"] else result]


@shape_rule("MatrixSolve")
def _solve_shape(matrix: Spec, rhs: Spec) -> Shape:
    return system_shape(*square_dims(matrix), rhs)


@kernel("MatrixSolve")
@in_float32
def _solve(matrix: Array, rhs: Array, *, adjoint: bool) -> Array:
    if not rhs.size:
        return rhs
    try:
        return np.linalg.solve(conjugate_transpose(matrix) if adjoint else matrix, rhs)
    except np.linalg.LinAlgError:
        raise _singular("matrix") from None


def _of_matrix(ops: Ops, op: Operation, of_rhs: Tensor) -> Tensor:
    """The gradient of a system's matrix, from that of its right-hand side."""
    (solution,) = op.outputs
    left, right = (solution, of_rhs) if op.attrs["adjoint"] else (of_rhs, solution)
    return -product(ops, left, right, adj_y=True)


@register_gradient("MatrixSolve")
def _solve_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    adjoint = not op.attrs["adjoint"]
    of_rhs = ops.linalg.matrix_solve(op.inputs[0], grad, adjoint=adjoint)
    return partial(_of_matrix, ops, op, of_rhs), of_rhs


@shape_rule("MatrixTriangularSolve")
def _triangular_shape(matrix: Spec, rhs: Spec) -> Shape:
    return system_shape(*square_dims(matrix), rhs, broadcasts=True)


@kernel("MatrixTriangularSolve")
@in_float32
def _triangular_solve(
    matrix: Array, rhs: Array, *, lower: bool, adjoint: bool
) -> Array:
    if adjoint:
        matrix, lower = conjugate_transpose(matrix), not lower
    batch = np.broadcast_shapes(matrix.shape[:-2], rhs.shape[:-2])
    size = matrix.shape[-1]
    # Python loops over whichever are fewer, the matrices or their rows.
    if np.prod(batch) <= size:
        from scipy.linalg.blas import get_blas_funcs

        trsm: Any = get_blas_funcs("trsm", (matrix,))
        return map_matrices(partial(trsm, 1, lower=lower), matrix, rhs)
    solution = np.empty(batch + rhs.shape[-2:], rhs.dtype)
    for row in range(size) if lower else reversed(range(size)):
        solved = slice(row) if lower else slice(row + 1, size)
        known = matrix[..., row, None, solved] @ solution[..., solved, :]
        remainder = rhs[..., row, :] - known[..., 0, :]
        solution[..., row, :] = remainder / matrix[..., row, row, None]
    return solution


@register_gradient("MatrixTriangularSolve")
def _triangular_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    (matrix, rhs), lower = op.inputs, op.attrs["lower"]
    of_rhs = ops.linalg.matrix_triangular_solve(
        matrix, grad, lower=lower, adjoint=not op.attrs["adjoint"]
    )

    def of_matrix() -> Tensor:
        whole = _of_matrix(ops, op, of_rhs)
        return unbroadcast(ops, triangle(ops, whole, lower), matrix)

    return of_matrix, lambda: unbroadcast(ops, of_rhs, rhs)


@shape_rule("MatrixSolveLs")
def _least_squares_shape(matrix: Spec, rhs: Spec, l2_regularizer: Spec) -> Shape:
    l2_regularizer.with_rank(0)
    batch, rows, columns = matrix_dims(matrix)
    dims = system_shape(batch, rows, rhs)
    return (*dims[:-2], columns, dims[-1])


@kernel("MatrixSolveLs")
def _least_squares(
    matrix: Array, rhs: Array, l2_regularizer: Array, *, fast: bool
) -> Any:
    penalty = float(l2_regularizer)
    require(penalty >= 0, f"l2_regularizer must not be negative, got {penalty}")
    rounding = np.finfo(np.promote_types(matrix.dtype, np.float32)).eps
    wide = np.promote_types(matrix.dtype, np.float64)
    matrix, rhs = matrix.astype(wide), rhs.astype(wide)
    if not (matrix.size and rhs.size):
        return matrix.mT @ rhs
    noise = max(matrix.shape[-2:]) * np.finfo(wide).eps
    if fast:
        return _solve_by_qr(matrix, rhs, penalty, noise)
    is_finite = np.isfinite(matrix).all((-2, -1), keepdims=True)
    negligible = max(noise, min(matrix.shape[-2:]) * rounding)
    inverse = np.linalg.pinv(np.where(is_finite, matrix, 0), negligible)
    return np.where(is_finite, inverse @ rhs, np.nan)


def _solve_by_qr(matrix: Array, rhs: Array, penalty: float, noise: float) -> Any:
    """Solves by QR, which unlike the normal equations keeps the condition number."""
    is_tall = matrix.shape[-2] >= matrix.shape[-1]
    tall = matrix if is_tall else conjugate_transpose(matrix)
    *batch, rows, columns = tall.shape
    if penalty:  # it counts as one more equation for each column
        extra = np.broadcast_to(
            penalty**0.5 * np.eye(columns), (*batch, columns, columns)
        )
        tall = np.concatenate([tall, extra], -2)
    q, r = np.linalg.qr(tall)
    pivots = abs(r.diagonal(0, -2, -1))
    require(
        not (pivots <= 4 * noise * abs(r).max(-2)).any(),
        "matrix must have full rank; raise l2_regularizer or pass fast=False",
    )
    q = q[..., :rows, :]
    if is_tall:
        return np.linalg.solve(r, conjugate_transpose(q) @ rhs)
    return q @ np.linalg.solve(conjugate_transpose(r), rhs)


@register_gradient("MatrixSolveLs")
def _least_squares_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    # The normal equations square the condition number, so they take double precision.
    dtype = grad.dtype
    wide = np.promote_types(dtype, np.float64).type
    matrix, rhs, grad = (cast_to(ops, x, wide) for x in (*op.inputs[:2], grad))
    penalty = op.inputs[2]
    weight = cast_to(ops, penalty, grad.dtype) * int(op.attrs["fast"])
    is_tall = ops.math.greater_equal(size_of(ops, matrix, -2), size_of(ops, matrix, -1))
    # With K = AᴴA + λI the solution is K⁻¹AᴴB. For a wide A it is AᴴK⁻¹B with
    # K = AAᴴ + λI instead. Which it is may be unknown until run time.
    tall = _either(ops, is_tall, matrix, adjoint_of(ops, matrix))
    gram = product(ops, tall, tall, adj_x=True)
    gram += weight * identity_like(ops, gram)
    outer, inner = (_either(ops, is_tall, *pair) for pair in [(grad, rhs), (rhs, grad)])
    # Up to conjugation both cases differentiate <outer, K⁻¹ tallᴴ inner>.
    dual = ops.linalg.matrix_solve(gram, outer)
    fit = ops.linalg.matrix_solve(gram, product(ops, tall, inner, adj_x=True))
    of_inner, residual = product(ops, tall, dual), inner - product(ops, tall, fit)
    of_tall = product(ops, residual, dual, adj_y=True) - product(
        ops, of_inner, fit, adj_y=True
    )

    def of_penalty() -> Tensor:
        slope = ops.math.sum(ops.array.reshape(conjugate(ops, dual) * fit, [-1]), 0)
        return cast_to(ops, -slope, np.float64) * int(op.attrs["fast"])

    return (
        lambda: cast_to(
            ops, _either(ops, is_tall, of_tall, adjoint_of(ops, of_tall)), dtype
        ),
        lambda: cast_to(ops, _either(ops, is_tall, of_inner, fit), dtype),
        of_penalty,
    )


def _either(ops: Ops, condition: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """One of two tensors of one rank, which unlike in Select may differ in size."""
    flat = [ops.array.reshape(each, [-1]) for each in (first, second)]
    shape = ops.math.select(condition, shape_of(ops, first), shape_of(ops, second))
    start = ops.math.select(condition, 0, ops.array.size(first))
    chosen = ops.array.concat(flat, 0)[start : start + ops.math.prod(shape, 0)]
    return ops.array.reshape(chosen, shape)


@shape_rule("MatrixDeterminant")
def _determinant_shape(input: Spec) -> Shape:
    return square_dims(input)[0]


shape_rule("LogMatrixDeterminant")(lambda input: (square_dims(input)[0],) * 2)
kernel("MatrixDeterminant")(in_float32(lambda input: np.linalg.det(input)))
kernel("LogMatrixDeterminant")(in_float32(lambda input: np.linalg.slogdet(input)))


def _times_inverse(ops: Ops, op: Operation, factor: Tensor) -> Gradients:
    inverse = ops.linalg.matrix_inverse(op.inputs[0], adjoint=True)
    return [factor[..., None, None] * inverse]


@register_gradient("MatrixDeterminant")
@partial(in_wider_dtype, least=np.float64)
def _determinant_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    slopes = cofactors(ops, op.inputs[0], op.outputs[0])
    return [grad[..., None, None] * conjugate(ops, slopes)]


@register_gradient("LogMatrixDeterminant")
def _log_determinant_gradient(
    ops: Ops, op: Operation, of_sign: Tensor, of_log: Tensor
) -> Gradients:
    if not dtypes.is_complex(of_log.dtype):
        return _times_inverse(ops, op, of_log)
    # The logarithm is the real part of log(det), and the sign turns with the other.
    turn = of_sign * ops.math.conj(op.outputs[0])
    twice = of_log + ops.math.conj(of_log) + turn - ops.math.conj(turn)
    return _times_inverse(ops, op, twice / 2)
