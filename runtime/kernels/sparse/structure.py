"""Ops that move the entries of sparse tensors and leave their values alone."""

import itertools
import math
from typing import TypeAlias

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.kernels.common import empty_rows
from opwright.runtime.kernels.common.provenance import (
    count_of,
    numbered,
    of_filled,
    sent_back,
)
from opwright.runtime.kernels.sparse._entries import (
    dense_shape,
    extent,
    looked_up,
    require_inside,
    require_ordered,
    row_major_order,
    same_dense_shape,
    scattered,
    sparse_shapes,
)
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require

Arrays: TypeAlias = tuple[Array, ...]
Shapes: TypeAlias = tuple[Shape, ...]


@shape_rule("SparseToDense")
def _dense_shape(indices: Spec, shape: Spec, values: Spec, default: Spec) -> Shape:
    default.with_rank(0)
    given = indices.with_rank_at_most(2)
    count, rank = (None, None) if given is None else (*given, 1, 1)[:2]
    if values.shape:
        values.with_shape((count,))
    return dense_shape(shape, *shape.with_shape((rank,)))


@kernel("SparseToDense")
def _to_dense(
    indices: Array,
    shape: Array,
    values: Array,
    default: Array,
    *,
    validate_indices: bool,
) -> Array:
    indices = indices if indices.ndim == 2 else indices.reshape(-1, 1)
    require_inside(indices, shape, "sparse_indices")
    if validate_indices:
        require_ordered(indices, "sparse_indices")
    return scattered(indices, values, shape, default)


@register_gradient("SparseToDense")
def _to_dense_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    indices, shape, values, default = op.inputs

    def place(entries: Tensor, rest: Tensor) -> Tensor:
        return ops.sparse.sparse_to_dense(
            indices, shape, entries, rest, validate_indices=False
        )

    return [None, None, *of_filled(ops, grad, place, values, default)]


@shape_rule("SparseReorder")
def _reordered_shape(indices: Spec, values: Spec, shape: Spec) -> Shapes:
    return sparse_shapes(*extent(indices, values, shape))[:2]


@kernel("SparseReorder")
def _reorder(indices: Array, values: Array, shape: Array) -> Arrays:
    require_inside(indices, shape, "input_indices")
    order = row_major_order(indices)
    return indices[order], values[order]


@register_gradient("SparseReorder")
def _reorder_gradient(ops: Ops, op: Operation, _: None, grad: Tensor) -> Gradients:
    indices, values, shape = op.inputs
    _indices, numbers = ops.sparse.sparse_reorder(indices, numbered(ops, values), shape)
    return None, sent_back(ops, grad, numbers, values), None


@shape_rule("SparseReshape")
def _reshaped_shape(indices: Spec, shape: Spec, new_shape: Spec) -> Shapes:
    count, rank = indices.with_rank(2)
    shape.with_shape((rank,))
    return (count, *new_shape.with_rank(1)), new_shape.with_rank(1)


@kernel("SparseReshape")
def _reshape(indices: Array, shape: Array, new_shape: Array) -> Arrays:
    require_inside(indices, shape, "input_indices")
    sizes = _completed(new_shape.tolist(), math.prod(shape.tolist()))
    flat = np.zeros(len(indices), np.int64)
    for column, size in zip(indices.T, shape, strict=True):
        flat = flat * size + column
    reshaped = np.empty((len(indices), len(sizes)), np.int64)
    for axis in reversed(range(len(sizes))):
        flat, reshaped[:, axis] = np.divmod(flat, sizes[axis])
    return reshaped, np.array(sizes, np.int64)


def _completed(sizes: list[int], count: int) -> list[int]:
    """`sizes` with any -1 replaced, so that they hold `count` elements."""
    require(count < 2**63, f"input_shape must hold under 2**63 elements, got {count}")
    require(
        min(sizes, default=0) >= -1 and sizes.count(-1) <= 1,
        f"new_shape must hold sizes and at most one -1, got {sizes}",
    )
    known = abs(math.prod(sizes))
    require(known or -1 not in sizes, f"new_shape has -1 beside a 0, got {sizes}")
    complete = [count // known if size == -1 else size for size in sizes]
    require(
        math.prod(complete) == count,
        f"new_shape must hold {count} elements, as input_shape does, got {sizes}",
    )
    return complete


no_gradient("SparseReshape")


@shape_rule("SparseConcat")
def _joined_shape(
    indices: list[Spec], values: list[Spec], sizes: list[Spec], *, concat_dim: int
) -> Shapes:
    counts, ranks = zip(*map(extent, indices, values, sizes), strict=True)
    rank = shapes.same_size("the ranks of the inputs", *ranks)
    if rank is not None:
        shapes.axis_index(concat_dim, rank, "concat_dim")
    return sparse_shapes(shapes.total(counts), rank)


@kernel("SparseConcat")
def _concat(
    indices: list[Array], values: list[Array], sizes: list[Array], *, concat_dim: int
) -> Arrays:
    others = np.delete(sizes, concat_dim, axis=1)
    for place, shape in enumerate(sizes):
        same_dense_shape(others[0], others[place], "the sizes beside concat_dim")
        require_inside(indices[place], shape, f"indices[{place}]")
    ends = list(itertools.accumulate(int(shape[concat_dim]) for shape in sizes))
    require(ends[-1] < 2**63, f"the joined size must be under 2**63, got {ends[-1]}")
    joined, shape = np.concatenate(indices), sizes[0].copy()
    joined[:, concat_dim] += np.repeat([0, *ends[:-1]], list(map(len, indices)))
    shape[concat_dim] = ends[-1]
    order = row_major_order(joined)
    return joined[order], np.concatenate(values)[order], shape


@register_gradient("SparseConcat")
def _concat_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    n = op.attrs["N"]
    indices, values, sizes = (list(op.inputs[i * n : (i + 1) * n]) for i in range(3))
    counts = [count_of(ops, each) for each in values]
    starts = list(itertools.accumulate(counts[:-1], initial=0))
    parts = list(zip(values, starts, strict=True))
    _, numbers, _ = ops.sparse.sparse_concat(
        indices, [numbered(ops, *part) for part in parts], sizes, op.attrs["concat_dim"]
    )
    unsorted = ops.math.unsorted_segment_sum(grads[1], numbers, count_of(ops, numbers))
    of_values = [ops.array.gather(unsorted, numbered(ops, *part), 0) for part in parts]
    return [*[None] * n, *of_values, *[None] * n]


@shape_rule("SparseSlice")
def _sliced_shape(
    indices: Spec, values: Spec, shape: Spec, start: Spec, size: Spec
) -> Shapes:
    rank = extent(indices, values, shape).rank
    return sparse_shapes(None, *size.with_shape(start.with_shape((rank,))))


@kernel("SparseSlice")
def _slice(
    indices: Array, values: Array, shape: Array, start: Array, size: Array
) -> Arrays:
    require_inside(indices, shape)
    require(
        min(start.min(), size.min()) >= 0,
        f"start and size must not be negative, got {start} and {size}",
    )
    moved = indices - start
    inside = ((moved >= 0) & (moved < size)).all(axis=1)
    return moved[inside], values[inside], np.clip(shape - start, 0, size)


@register_gradient("SparseSlice")
def _slice_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    indices, _, _, start, _ = op.inputs
    of_values = ops.sparse.sparse_slice_grad(grads[1], indices, start, op.outputs[0])
    return None, of_values, None, None, None


@shape_rule("SparseSliceGrad")
def _unsliced_shape(grad: Spec, indices: Spec, start: Spec, sliced: Spec) -> Shape:
    count, rank = extent(indices, None, start)
    grad.with_shape(sliced.with_shape((None, rank))[:1])
    return (count,)


@kernel("SparseSliceGrad")
def _unslice(grad: Array, indices: Array, start: Array, sliced: Array) -> Array:
    sources = sliced + start
    require(
        looked_up(sources, indices, np.ones(len(indices), bool)).all(),
        "each of output_indices, moved by input_start, must be among input_indices",
    )
    return looked_up(indices, sources, grad)


@register_gradient("SparseSliceGrad")
def _unslice_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    given, *places = op.inputs
    numbers = ops.sparse.sparse_slice_grad(numbered(ops, given, 1), *places)
    return sent_back(ops, grad, numbers - 1, given), None, None, None


@shape_rule("SparseSplit")
def _split_shape(
    split_dim: Spec, indices: Spec, values: Spec, shape: Spec, *, num_split: int
) -> tuple[list[Shape], ...]:
    axis, rank = split_dim.as_int(), extent(indices, values, shape).rank
    if axis is not None and rank is not None:
        shapes.axis_index(axis, rank, "split_dim")
    return tuple([part] * num_split for part in sparse_shapes(None, rank))


@kernel("SparseSplit")
def _split(
    axis: Array, indices: Array, values: Array, shape: Array, *, num_split: int
) -> tuple[list[Array], ...]:
    length = int(shape[axis])
    require(
        num_split <= length,
        f"num_split must be at most the size of split_dim, {length}, got {num_split}",
    )
    require_inside(indices, shape)
    starts, sizes = np.zeros((num_split, len(shape)), int), np.tile(
        shape, (num_split, 1)
    )
    sizes[:, axis] = length // num_split + (np.arange(num_split) < length % num_split)
    starts[1:, axis] = np.cumsum(sizes[:-1, axis])
    owners = np.searchsorted(starts[:, axis], indices[:, axis], side="right") - 1
    order = np.argsort(owners, kind="stable")
    cuts = np.searchsorted(owners[order], np.arange(1, num_split))
    moved = (indices - starts[owners])[order]
    return np.split(moved, cuts), np.split(values[order], cuts), list(sizes)


@register_gradient("SparseSplit")
def _split_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    (axis, indices, values, shape), n = op.inputs, op.attrs["num_split"]
    _, numbers, _ = ops.sparse.sparse_split(
        axis, indices, numbered(ops, values), shape, n
    )
    parts = zip(grads[n : 2 * n], numbers, strict=True)
    of_values = ops.math.add_n([sent_back(ops, *part, values) for part in parts])
    return None, None, of_values, None


@shape_rule("SparseFillEmptyRows")
def _filled_shape(indices: Spec, values: Spec, shape: Spec, default: Spec) -> Shapes:
    default.with_rank(0)
    count, rank = extent(indices, values, shape)
    rows = None if rank is None else dense_shape(shape, rank)[0]
    return (None, rank), (None,), (rows,), (count,)


@kernel("SparseFillEmptyRows")
def _fill(indices: Array, values: Array, shape: Array, default: Array) -> Arrays:
    filled = empty_rows.fill(
        indices[:, 0], values, int(shape[0]), default, "the rows in indices"
    )
    all_indices = np.zeros((len(filled.rows), len(shape)), np.int64)
    all_indices[:, 0] = filled.rows
    all_indices[filled.places] = indices
    return all_indices, *filled[1:]


@register_gradient("SparseFillEmptyRows")
def _fill_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    of_values, of_default = ops.sparse.sparse_fill_empty_rows_grad(
        op.outputs[3], grads[1]
    )
    return None, of_values, None, of_default


shape_rule("SparseFillEmptyRowsGrad")(empty_rows.unfill_shape)
kernel("SparseFillEmptyRowsGrad")(empty_rows.unfill)
register_gradient("SparseFillEmptyRowsGrad")(empty_rows.unfill_gradient)
