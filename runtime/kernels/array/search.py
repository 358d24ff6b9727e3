"""Finding things in a tensor: true elements, distinct values, sorted places."""

import math

import numpy as np

from opwright import Spec, UnimplementedError, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.compute.compiled import compiled, may_run_generated_code
from opwright.runtime.kernels.array._labels import labelled
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require

# Elements from which Unique uses its compiled loop; see docs/compiler.md.
COMPILED_FROM = 200_000

no_gradient("Where", "ListDiff", "LowerBound", "UpperBound", "UnravelIndex")
no_gradient("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")

shape_rule("Where")(lambda input: (None, None if input.shape is None else input.rank))


@kernel("Where")
def _where(input: Array) -> Array:
    # NumPy finds the true elements of a bool vector far faster than of anything else.
    places = np.flatnonzero(input.astype(bool, copy=False))
    index = np.empty((len(places), input.ndim), np.int64)
    for axis in range(input.ndim - 1, 0, -1):
        outer = places // (input.shape[axis] or 1)
        index[:, axis] = places - outer * input.shape[axis]
        places = outer
    index[:, :1] = places[:, None]
    return index


@shape_rule("Unique", "UniqueV2")
def _unique_shapes(x: Spec, axis: Spec | None = None) -> tuple[Shape, Shape]:
    if axis is not None and (axis.with_rank(1)[0] or 0) > 1:
        axis.refuse("hold one axis or none")
    if axis is None or axis.size == 0:
        return (None,), x.with_rank(1)
    if x.shape is None or axis.value is None:
        return x.shape and (None,) * x.rank, (None,)
    along = shapes.axis_index(axis.constant.item(), x.rank)
    return (*x.dims[:along], None, *x.dims[along + 1 :]), (x.dims[along],)


@shape_rule("UniqueWithCounts", "UniqueWithCountsV2")
def _counted_shapes(x: Spec, axis: Spec | None = None) -> tuple[Shape, ...]:
    return *_unique_shapes(x, axis), (None,)


@kernel("Unique", "UniqueV2")
def _unique(x: Array, axis: Array | None = None) -> tuple[Array, Array]:
    along = axis.item() if axis is not None and axis.size else 0
    labels, bound = _labelled_slices(np.moveaxis(x, along, 0))
    count = len(labels)
    if count >= COMPILED_FROM and may_run_generated_code():
        firsts = _renumber(labels, np.full(bound, -1), np.empty(bound, np.intp))
        return x.take(firsts, along), labels
    first_seen = np.full(bound, count)
    np.minimum.at(first_seen, labels, np.arange(count))
    firsts = np.sort(first_seen[first_seen < count])
    order = np.empty(bound, np.intp)
    order[labels[firsts]] = np.arange(len(firsts))
    return x.take(firsts, along), order[labels]


@compiled()
def _renumber(labels: Array, numbers: Array, firsts: Array) -> Array:
    """Numbers the labels in order of appearance, and gives where each first appears."""
    count = 0
    for position, label in enumerate(labels):
        if numbers[label] < 0:
            numbers[label], firsts[count] = count, position
            count += 1
        labels[position] = numbers[label]
    return firsts[:count]


def _labelled_slices(x: Array) -> tuple[Array, int]:
    labels, bound = labelled(x.reshape(-1))
    if labels.size == len(x):
        return labels, bound
    if not labels.size:
        return np.zeros(len(x), np.intp), 1
    rows = labels.reshape(len(x), -1)
    as_bytes = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1])))
    distinct, inverse = np.unique(as_bytes.reshape(-1), return_inverse=True)
    return inverse, len(distinct)


@kernel("UniqueWithCounts", "UniqueWithCountsV2")
def _unique_with_counts(x: Array, axis: Array | None = None) -> tuple[Array, ...]:
    y, idx = _unique(x, axis)
    return y, idx, np.bincount(idx)


@shape_rule("ListDiff")
def _list_diff_shapes(x: Spec, y: Spec) -> tuple[Shape, Shape]:
    x.with_rank(1)
    y.with_rank(1)
    return (None,), (None,)


@kernel("ListDiff")
def _list_diff(x: Array, y: Array) -> tuple[Array, Array]:
    labels, bound = labelled(np.concatenate([x, y]))
    is_kept = np.ones(bound, bool)
    is_kept[labels[len(x) :]] = False
    idx = np.flatnonzero(is_kept[labels[: len(x)]])
    return x[idx], idx


@shape_rule("LowerBound", "UpperBound")
def _bound_shape(sorted_inputs: Spec, values: Spec) -> Shape:
    rows, _ = sorted_inputs.with_rank(2)
    return values.with_shape((rows, None))


@kernel("LowerBound")
def _lower_bound(sorted_inputs: Array, values: Array, *, T: DType) -> Array:
    return _bisect(sorted_inputs, values, T, skips_equal=False)


@kernel("UpperBound")
def _upper_bound(sorted_inputs: Array, values: Array, *, T: DType) -> Array:
    return _bisect(sorted_inputs, values, T, skips_equal=True)


def _bisect(table: Array, values: Array, dtype: DType, skips_equal: bool) -> Array:
    """A binary search for every value of every row at once."""
    if dtypes.is_complex(dtype) or dtype in (dtypes.variant, dtypes.resource):
        raise UnimplementedError(f"{dtypes.name_of(dtype)} values have no order")
    rows, length = table.shape
    flat, starts = table.reshape(-1), np.arange(rows)[:, None] * length
    places: Array = np.broadcast_to(starts, values.shape).copy()
    while length:
        half = length - length // 2
        probed = flat.take(places + (half - 1))
        is_past = ~(values < probed) if skips_equal else probed < values
        # Either way at most `length // 2` candidates are left.
        places += is_past * half
        length //= 2
    places -= starts
    return places


@shape_rule("UnravelIndex")
def _unraveled_shape(indices: Spec, dims: Spec) -> Shape:
    indices.with_rank_at_most(1)
    return *dims.with_rank(1), *indices.dims


@kernel("UnravelIndex")
def _unravel_index(indices: Array, dims: Array) -> Array:
    sizes = dims.tolist()
    require(min(sizes, default=1) > 0, f"dims must hold positive sizes, got {sizes}")
    require_in_range(indices, math.prod(sizes))
    output = np.empty((len(sizes), *indices.shape), indices.dtype)
    for axis in reversed(range(len(sizes))):
        indices, output[axis] = np.divmod(indices, sizes[axis])
    return output
