"""Products of matrices, and of vectors in three dimensions."""

import math
from collections.abc import Callable

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import (
    Array,
    DType,
    Gradients,
    Ops,
    Shape,
    Tensor,
    unbroadcast,
)
from opwright.runtime.authoring.symbolic import cast_to, conjugate
from opwright.runtime.compute.matmul import matmul
from opwright.runtime.compute.precision import in_float32, widened
from opwright.runtime.jit.tensors import Lazy
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.kernels.common.products import (
    THRESHOLD,
    lowered_products,
    multiplications,
)
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims

Multiply = Callable[[Tensor, Tensor, bool, bool], Tensor]

# Integer factors with fewer elements than this are multiplied as they are.
BLAS_FROM = 2**10


def _matrix_dims(
    left: Dims, right: Dims, flip_left: bool, flip_right: bool, names: str
) -> Dims:
    """The last two sizes of a product."""
    rows, inner = left[-2:][:: -1 if flip_left else 1]
    also_inner, columns = right[-2:][:: -1 if flip_right else 1]
    shapes.same_size(
        f"the inner sizes of {names}, of shapes {left} and {right},", inner, also_inner
    )
    return rows, columns


def _factor_gradients(
    product: Multiply, x: Tensor, y: Tensor, grad: Tensor, flip_x: bool, flip_y: bool
) -> tuple[Callable[[], Tensor], Callable[[], Tensor]]:
    """The gradients of `product(x, y, flip_x, flip_y)`, each a product itself."""

    def for_x() -> Tensor:
        if flip_x:
            return product(y, grad, flip_y, True)
        return product(grad, y, False, not flip_y)

    def for_y() -> Tensor:
        if flip_y:
            return product(grad, x, True, flip_x)
        return product(x, grad, not flip_x, False)

    return for_x, for_y


@shape_rule("MatMul")
def _mat_mul_shape(a: Spec, b: Spec, *, transpose_a: bool, transpose_b: bool) -> Dims:
    left, right = a.with_rank(2), b.with_rank(2)
    return _matrix_dims(left, right, transpose_a, transpose_b, "a and b")


@kernel("MatMul")
def _mat_mul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Array:
    return _multiply(a.T if transpose_a else a, b.T if transpose_b else b)


def _multiply(x: Array, y: Array) -> Array:
    if x.dtype.kind in "iu" and _suits_float64(x, y):
        return _multiply(x.astype(float), y.astype(float)).astype(np.int64)
    x, y = widened(x), widened(y)
    if x.ndim > 2 and y.ndim == 2 and x.size and x.flags.c_contiguous:
        # One large product is faster than many small ones with the same matrix.
        stacked = matmul(x.reshape(-1, x.shape[-1]), y)
        return stacked.reshape(*x.shape[:-1], y.shape[1])
    return matmul(x, y)


def _suits_float64(x: Array, y: Array) -> bool:
    """Whether BLAS, which has no integers, would be both faster and exact."""
    if min(x.size, y.size) < BLAS_FROM:
        return False
    x_bound, y_bound = (max(int(each.max()), -int(each.min())) for each in (x, y))
    return bool(x_bound * y_bound * x.shape[-1] <= 2**53)


@register_gradient("MatMul")
def _mat_mul_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    def product(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool) -> Tensor:
        return ops.math.mat_mul(a, b, transpose_a=flip_a, transpose_b=flip_b)

    a, b = (conjugate(ops, factor) for factor in op.inputs)
    flips = op.attrs["transpose_a"], op.attrs["transpose_b"]
    return _factor_gradients(product, a, b, grad, *flips)


@shape_rule("BatchMatMul")
def _equal_batches_shape(x: Spec, y: Spec, *, adj_x: bool, adj_y: bool) -> Dims:
    rank = len((y if x.shape is None else x).with_rank_at_least(2))
    left, right = x.with_rank(rank), y.with_rank(rank)
    batch = y.with_shape((*left[:-2], None, None))[:-2]
    return batch + _matrix_dims(left, right, adj_x, adj_y, "x and y")


@shape_rule("BatchMatMulV2", "BatchMatMulV3")
def _broadcast_batches_shape(x: Spec, y: Spec, *, adj_x: bool, adj_y: bool) -> Dims:
    left, right = x.with_rank_at_least(2), y.with_rank_at_least(2)
    batch = shapes.broadcast_dims(left[:-2], right[:-2], "the batches of x and y")
    return batch + _matrix_dims(left, right, adj_x, adj_y, "x and y")


@kernel("BatchMatMul", "BatchMatMulV2")
def _batch_mat_mul(x: Array, y: Array, *, adj_x: bool, adj_y: bool) -> Array:
    return _multiply(_adjoint(x) if adj_x else x, _adjoint(y) if adj_y else y)


def _adjoint(x: Array) -> Array:
    return (x.conj() if x.dtype.kind == "c" else x).mT


@kernel("BatchMatMulV3")
def _converting_mat_mul(
    x: Array, y: Array, *, Tout: DType, adj_x: bool, adj_y: bool
) -> Array:
    for name, factor in (("x", x), ("y", y)):
        for kind in (dtypes.is_complex, dtypes.is_inexact):
            require(
                kind(Tout) or not kind(factor.dtype),
                f"Tout must be able to hold {name}, which is {factor.dtype}, "
                f"got {dtypes.name_of(Tout)}",
            )
    x, y = x.astype(Tout, copy=False), y.astype(Tout, copy=False)
    return _batch_mat_mul(x, y, adj_x=adj_x, adj_y=adj_y)


@register_gradient("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def _batch_mat_mul_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    def product(x: Tensor, y: Tensor, adj_x: bool, adj_y: bool) -> Tensor:
        x, y = cast_to(ops, x, grad.dtype), cast_to(ops, y, grad.dtype)
        return ops.math.batch_mat_mul_v2(x, y, adj_x=adj_x, adj_y=adj_y)

    x, y = op.inputs
    flips = op.attrs["adj_x"], op.attrs["adj_y"]
    for_x, for_y = _factor_gradients(product, x, y, grad, *flips)
    return [
        lambda: cast_to(ops, unbroadcast(ops, for_x(), x), x.dtype),
        lambda: cast_to(ops, unbroadcast(ops, for_y(), y), y.dtype),
    ]


@shape_rule("Cross")
def _cross_shape(a: Spec, b: Spec) -> Shape:
    shape = shapes.same_shape(a, b)
    if shape is None:
        return None
    if not shape or shape[-1] not in (3, None):
        (b if a.shape is None else a).refuse("have a last size of 3")
    return (*shape[:-1], 3)


@kernel("Cross")
@in_float32
def _cross(a: Array, b: Array) -> Array:
    return np.cross(a, b)


@register_gradient("Cross")
def _cross_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    a, b = op.inputs
    return [lambda: ops.math.cross(b, grad), lambda: ops.math.cross(grad, a)]


def _work(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> int:
    return _batch_work(a, b, adj_x=transpose_a, adj_y=transpose_b)


def _batch_work(x: Array, y: Array, *, adj_x: bool, adj_y: bool) -> int:
    if x.size * y.size < THRESHOLD:  # a quick answer for small calls
        return 0
    rows, terms = x.shape[-2:][:: -1 if adj_x else 1]
    left, right = math.prod(x.shape[:-2]), math.prod(y.shape[:-2])
    batch, rows = (max(left, right), rows) if right > 1 else (1, left * rows)
    return multiplications(batch, rows, terms, y.shape[-2 if adj_y else -1])


@lowering("MatMul", threshold=THRESHOLD, work=_work)
def _lowered(a: Lazy, b: Lazy, *, transpose_a: bool, transpose_b: bool) -> Lazy:
    return lowered_products(a, b, transpose_a, transpose_b)


@lowering(
    "BatchMatMul",
    "BatchMatMulV2",
    "BatchMatMulV3",
    threshold=THRESHOLD,
    work=_batch_work,
)
def _lowered_batch(x: Lazy, y: Lazy, *, adj_x: bool, adj_y: bool) -> Lazy:
    return lowered_products(x, y, adj_x, adj_y)
