"""Arithmetic between two sparse tensors, or a sparse and a dense one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from opwright import (
    Operation,
    Spec,
    UnimplementedError,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import conjugate
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.compute.sums import combine_at
from opwright.runtime.kernels.common.provenance import numbered, sent_back
from opwright.runtime.kernels.common.quotient import truncated_quotient
from opwright.runtime.kernels.sparse._entries import (
    dense_shape,
    extent,
    grouped,
    looked_up,
    require_inside,
    same_dense_shape,
    sparse_shapes,
)
from opwright.runtime.kernels.sparse._product import product
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require


@shape_rule("SparseAdd")
def _sum_shape(*inputs: Spec) -> tuple[Shape, ...]:
    inputs[6].with_rank(0)
    return sparse_shapes(None, _common_rank(*inputs[:6]))


@shape_rule("SparseSparseMaximum", "SparseSparseMinimum")
def _extreme_shape(*inputs: Spec) -> tuple[Shape, ...]:
    return sparse_shapes(None, _common_rank(*inputs))[:2]


def _common_rank(*parts: Spec) -> int | None:
    ranks = extent(*parts[:3]).rank, extent(*parts[3:]).rank
    return shapes.same_size("the ranks of a and b", *ranks)


def _aligned(*parts: Array) -> tuple[Array, Array, Array, Array]:
    """Every index of two sparse tensors, the values of each, and where they meet."""
    a_indices, a_values, a_shape, b_indices, b_values, b_shape = parts
    same_dense_shape(a_shape, b_shape, "a_shape and b_shape")
    require_inside(a_indices, a_shape, "a_indices")
    require_inside(b_indices, b_shape, "b_indices")
    groups = grouped(np.concatenate([a_indices, b_indices]))
    values = np.concatenate([a_values, b_values])
    in_a = np.arange(len(values)) < len(a_values)
    zero, sides = values.dtype.type(0), (in_a, ~in_a)
    a, b = (groups.reduce(np.add, np.where(side, values, zero)) for side in sides)
    has_a, has_b = (groups.reduce(np.logical_or, side) for side in sides)
    return groups.indices, a, b, has_a & has_b


@kernel("SparseAdd")
@in_float32
def _add(*inputs: Array) -> tuple[Array, Array, Array]:
    *parts, thresh = inputs
    indices, a, b, in_both = _aligned(*parts)
    sums = a + b
    kept = ~(in_both & (np.abs(sums) < thresh))
    return indices[kept], sums[kept], parts[2]


@register_gradient("SparseAdd")
def _add_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    of_a, of_b = ops.sparse.sparse_add_grad(
        grads[1], op.inputs[0], op.inputs[3], op.outputs[0]
    )
    return None, of_a, None, None, of_b, None, None


@shape_rule("SparseAddGrad")
def _addends_shape(grad: Spec, a: Spec, b: Spec, sums: Spec) -> tuple[Shape, Shape]:
    counts, ranks = zip(*(each.with_rank(2) for each in (a, b, sums)), strict=True)
    shapes.same_size("the ranks of a, b and the sum", *ranks)
    grad.with_shape(counts[2:])
    return counts[:1], counts[1:2]


@kernel("SparseAddGrad")
def _addends(grad: Array, a: Array, b: Array, sums: Array) -> tuple[Array, Array]:
    return looked_up(a, sums, grad), looked_up(b, sums, grad)


@register_gradient("SparseAddGrad")
def _addends_gradient(ops: Ops, op: Operation, of_a: Tensor, of_b: Tensor) -> Gradients:
    given, *indices = op.inputs
    a, b = ops.sparse.sparse_add_grad(numbered(ops, given, 1), *indices)
    total = sent_back(ops, of_a, a - 1, given) + sent_back(ops, of_b, b - 1, given)
    return total, None, None, None


def _extreme(choose: np.ufunc, /, *parts: Array) -> tuple[Array, Array]:
    indices, a, b, _ = _aligned(*parts)
    return indices, choose(a, b)


kernel("SparseSparseMaximum")(partial(_extreme, np.maximum))
kernel("SparseSparseMinimum")(partial(_extreme, np.minimum))
no_gradient("SparseSparseMaximum", "SparseSparseMinimum")


@shape_rule("SparseDenseCwiseAdd", "SparseDenseCwiseMul", "SparseDenseCwiseDiv")
def _entrywise_shape(indices: Spec, values: Spec, shape: Spec, dense: Spec) -> Shape:
    return (extent(indices, values, shape).entries,)


def _entrywise(
    combine: Callable[[Array, Array], Array],
    /,
    indices: Array,
    values: Array,
    shape: Array,
    dense: Array,
) -> Array:
    skipped = len(shape) - dense.ndim
    require(
        skipped >= 0
        and (np.equal(dense.shape, 1) | (dense.shape == shape[skipped:])).all(),
        f"dense must broadcast to sp_shape, {tuple(shape.tolist())}, "
        f"got shape {dense.shape}",
    )
    require_inside(indices, shape, "sp_indices")
    places = indices[:, skipped:] * np.not_equal(dense.shape, 1)
    return combine(values, dense[tuple(places.T)])


def _divide(x: Array, y: Array) -> Array:
    require(y.all() or not x.size, "dense must not hold 0 where it divides an entry")
    return truncated_quotient(x, y) if x.dtype.kind in "iu" else x / y


kernel("SparseDenseCwiseAdd")(partial(_entrywise, np.add))
kernel("SparseDenseCwiseMul")(partial(_entrywise, np.multiply))
kernel("SparseDenseCwiseDiv")(partial(_entrywise, _divide))


@register_gradient("SparseDenseCwiseAdd", "SparseDenseCwiseMul", "SparseDenseCwiseDiv")
def _entrywise_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    indices, values, shape, dense = op.inputs
    zeros = ops.array.zeros_like(indices[:, 0])
    places = ops.sparse.sparse_dense_cwise_add(
        indices, zeros, shape, numbered(ops, dense)
    )
    met = conjugate(ops, ops.array.gather(ops.array.reshape(dense, [-1]), places, 0))
    of_values = of_met = grad
    if op.type == "SparseDenseCwiseMul":
        of_values, of_met = grad * met, grad * conjugate(ops, values)
    elif op.type == "SparseDenseCwiseDiv":
        of_values = grad / met
        of_met = -of_values * conjugate(ops, op.outputs[0])
    return None, of_values, None, lambda: sent_back(ops, of_met, places, dense)


@shape_rule("SparseTensorDenseAdd")
def _dense_sum_shape(indices: Spec, values: Spec, shape: Spec, b: Spec) -> Shape:
    rank = extent(indices, values, shape).rank
    return b.shape if rank is None else b.with_shape(dense_shape(shape, rank))


@kernel("SparseTensorDenseAdd")
def _add_to_dense(indices: Array, values: Array, shape: Array, b: Array) -> Array:
    require_inside(indices, shape, "a_indices")
    total = b.copy()
    cells = np.ravel_multi_index(tuple(indices.T), b.shape)
    combine_at(np.add, total.reshape(-1), np.asarray(cells), values)
    return total


@register_gradient("SparseTensorDenseAdd")
def _add_to_dense_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return None, lambda: ops.array.gather_nd(grad, op.inputs[0]), None, grad


@shape_rule("SparseTensorDenseMatMul")
def _product_shape(
    indices: Spec,
    values: Spec,
    shape: Spec,
    b: Spec,
    *,
    adjoint_a: bool,
    adjoint_b: bool,
) -> Shape:
    extent(indices, values, shape)
    shape.with_shape((2,))
    rows, inner = dense_shape(shape, 2)[:: -1 if adjoint_a else 1]
    b_inner, columns = b.with_rank(2)[:: -1 if adjoint_b else 1]
    shapes.same_size("the inner sizes of a and b", inner, b_inner)
    return rows, columns


@kernel("SparseTensorDenseMatMul")
@in_float32
def _multiply(
    indices: Array,
    values: Array,
    shape: Array,
    b: Array,
    *,
    adjoint_a: bool,
    adjoint_b: bool,
) -> Array:
    if b.dtype.kind in "bO":
        raise UnimplementedError("a_values and b must hold numbers")
    require_inside(indices, shape, "a_indices")
    if adjoint_a:
        indices, values, shape = indices[:, ::-1], values.conj(), shape[::-1]
    rows, inner = indices.T
    return product(rows, inner, values, int(shape[0]), b.conj().T if adjoint_b else b)


@register_gradient("SparseTensorDenseMatMul")
def _multiply_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    indices, values, shape, b = op.inputs
    adjoint_a, adjoint_b = op.attrs["adjoint_a"], op.attrs["adjoint_b"]

    def of_values() -> Tensor:
        rows, inner = indices[:, int(adjoint_a)], indices[:, int(not adjoint_a)]
        right = ops.array.transpose(b, [1, 0]) if adjoint_b else conjugate(ops, b)
        terms = ops.array.gather(grad, rows, 0) * ops.array.gather(right, inner, 0)
        sums = ops.math.sum(terms, 1)
        return conjugate(ops, sums) if adjoint_a else sums

    def of_b() -> Tensor:
        product = ops.sparse.sparse_tensor_dense_mat_mul(
            indices, values, shape, grad, adjoint_a=not adjoint_a
        )
        return ops.array.conjugate_transpose(product, [1, 0]) if adjoint_b else product

    return None, of_values, None, of_b
