"""Sums, maxima, softmaxes and counts over the entries of a sparse tensor."""

from functools import partial

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.compute.precision import in_float32, widened
from opwright.runtime.kernels.common import counting
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.common.provenance import count_of, numbered, sent_back
from opwright.runtime.kernels.sparse._entries import (
    dense_shape,
    extent,
    grouped,
    require_inside,
    row_major_order,
    scattered,
)
from opwright.runtime.values import shapes
from opwright.runtime.values.shapes import Dims

no_gradient("SparseReduceMax", "SparseReduceMaxSparse", "SparseReduceSumSparse")
no_gradient("SparseBincount")


@shape_rule("SparseReduceSum", "SparseReduceMax")
def _reduced_shape(
    indices: Spec, values: Spec, shape: Spec, axes: Spec, *, keep_dims: bool
) -> Dims:
    axes.with_rank_at_most(1)
    sizes = dense_shape(shape, extent(indices, values, shape).rank)
    reduced = {
        shapes.axis_index(axis, len(sizes), axes.name)
        for axis in axes.constant.ravel().tolist()
    }
    if keep_dims:
        return tuple(1 if axis in reduced else size for axis, size in enumerate(sizes))
    return tuple(size for axis, size in enumerate(sizes) if axis not in reduced)


@shape_rule("SparseReduceSumSparse", "SparseReduceMaxSparse")
def _reduced_sparse_shape(
    indices: Spec, values: Spec, shape: Spec, axes: Spec
) -> tuple[Shape, ...]:
    axes.with_rank_at_most(1)
    extent(indices, values, shape)
    return (None, None), (None,), (None,)


def _reduce_to_sparse(
    operation: np.ufunc,
    /,
    indices: Array,
    values: Array,
    shape: Array,
    axes: Array,
    *,
    keep_dims: bool,
) -> tuple[Array, Array, Array]:
    require_in_range(axes, len(shape), "reduction_axes", start=-len(shape))
    require_inside(indices, shape, "input_indices")
    stays = np.ones(len(shape), bool)
    stays[axes] = False
    if keep_dims:
        groups, shape = grouped(indices * stays), np.where(stays, shape, 1)
    else:
        groups, shape = grouped(indices[:, stays]), shape[stays]
    return groups.indices, groups.reduce(operation, widened(values)), shape


def _reduce(operation: np.ufunc, /, *inputs: Array, keep_dims: bool) -> Array:
    indices, values, shape = _reduce_to_sparse(operation, *inputs, keep_dims=keep_dims)
    return scattered(indices, values, shape, values.dtype.type(0))


kernel("SparseReduceSum")(partial(_reduce, np.add))
kernel("SparseReduceMax")(partial(_reduce, np.maximum))
kernel("SparseReduceSumSparse")(partial(_reduce_to_sparse, np.add))
kernel("SparseReduceMaxSparse")(partial(_reduce_to_sparse, np.maximum))


@register_gradient("SparseReduceSum")
def _sum_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    indices, _, shape, axes = op.inputs
    rank = ops.array.size(shape)
    stays = (
        ops.math.unsorted_segment_sum(ops.array.ones_like(axes), axes % rank, rank) < 1
    )
    spread = ops.array.reshape(grad, ops.math.select(stays, shape, 1))
    return (
        None,
        ops.array.gather_nd(spread, ops.math.select(stays, indices, 0)),
        None,
        None,
    )


@shape_rule("SparseSoftmax")
def _softmax_shape(indices: Spec, values: Spec, shape: Spec) -> Shape:
    count, rank = extent(indices, values, shape)
    if rank == 1:
        shape.refuse("hold 2 or more sizes")
    return (count,)


@kernel("SparseSoftmax")
@in_float32
def _softmax(indices: Array, values: Array, shape: Array) -> Array:
    require_inside(indices, shape, "sp_indices")
    order = row_major_order(indices)
    rows, logits = grouped(indices[order, :-1]), values[order]
    powers = np.exp(logits - np.repeat(rows.reduce(np.maximum, logits), rows.sizes))
    shares: Array = powers / np.repeat(rows.reduce(np.add, powers), rows.sizes)
    return shares


@register_gradient("SparseSoftmax")
def _softmax_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    (indices, values, shape), shares = op.inputs, op.outputs[0]
    ordered, numbers = ops.sparse.sparse_reorder(indices, numbered(ops, values), shape)
    _, rows = ops.array.unique(ordered[:, :-1], [0])
    means = ops.math.unsorted_segment_sum(grad * shares, rows, count_of(ops, rows))
    of_logits = (grad - ops.array.gather(means, rows, 0)) * shares
    return None, sent_back(ops, of_logits, numbers, values), None


@shape_rule("SparseBincount")
def _counts_shape(
    indices: Spec, values: Spec, shape: Spec, size: Spec, weights: Spec
) -> Shape:
    counting.check_weights(weights, values)
    bins, (*outer, _) = size.as_size(), dense_shape(
        shape, extent(indices, values, shape).rank
    )
    return *outer[:1], bins


@kernel("SparseBincount")
def _count(
    indices: Array,
    values: Array,
    shape: Array,
    size: Array,
    weights: Array,
    *,
    binary_output: bool,
) -> Array:
    require_inside(indices, shape)
    if len(shape) == 1:
        return counting.count_into_bins(values, int(size), weights, binary_output)
    values = np.where(values < 0, size, values)  # past the last bin, so ignored
    return counting.count_into_bins(
        values, int(size), weights, binary_output, indices[:, 0], int(shape[0])
    )
