"""The product of dense matrices that may be mostly zeros."""

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import cast_to
from opwright.runtime.compute.matmul import matmul
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.values import shapes


@shape_rule("SparseMatMul")
def _shape(a: Spec, b: Spec, *, transpose_a: bool, transpose_b: bool) -> Shape:
    rows, left = a.with_rank(2)[:: -1 if transpose_a else 1]
    right, columns = b.with_rank(2)[:: -1 if transpose_b else 1]
    shapes.same_size("the inner sizes of a and b", left, right)
    return rows, columns


@kernel("SparseMatMul")
@in_float32
def _multiply(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Array:
    return matmul(a.T if transpose_a else a, b.T if transpose_b else b)


@register_gradient("SparseMatMul")
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    (a, b), turn_a, turn_b = op.inputs, op.attrs["transpose_a"], op.attrs["transpose_b"]

    def product(x: Tensor, y: Tensor, turn_x: bool, turn_y: bool, turn: bool) -> Tensor:
        if turn:
            x, y, turn_x, turn_y = y, x, not turn_y, not turn_x
        return ops.sparse.sparse_mat_mul(x, y, transpose_a=turn_x, transpose_b=turn_y)

    return (
        lambda: cast_to(ops, product(grad, b, False, not turn_b, turn_a), a.dtype),
        lambda: cast_to(ops, product(a, grad, not turn_a, False, turn_b), b.dtype),
    )
