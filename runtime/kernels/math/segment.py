"""Reductions over the rows that share a segment id."""

from functools import partial
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import (
    cast_to,
    conjugate,
    reshape_like,
    shape_of,
    size_of,
)
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.kernels.common.quotient import truncated_quotient
from opwright.runtime.kernels.math._segments import (
    MAXIMUM,
    MINIMUM,
    PRODUCT,
    SUM,
    combine,
    filled_row,
    rows_or,
    segment_sizes,
    segment_totals,
    sorted_count,
)
from opwright.runtime.values import dtypes, shapes

_REDUCTIONS = {"Sum": SUM, "Prod": PRODUCT, "Max": MAXIMUM, "Min": MINIMUM}
_MAX_ROWS = 2**31 - 1


@shape_rule("SegmentMean", *(f"Segment{name}" for name in _REDUCTIONS))
def _sorted_shape(data: Spec, segment_ids: Spec) -> Shape:
    segment_ids.with_rank(1)
    count, *row_shape = data.with_rank_at_least(1)
    segment_ids.with_shape((count,))
    return (None, *row_shape)


@shape_rule(*(f"UnsortedSegment{name}" for name in _REDUCTIONS))
def _unsorted_shape(data: Spec, segment_ids: Spec, num_segments: Spec) -> Shape:
    count = num_segments.as_size()
    if not shapes.compatible(data.dims[: segment_ids.rank], segment_ids.dims):
        data.refuse(f"start with the shape of segment_ids, {segment_ids.dims}")
    return (count, *data.dims[segment_ids.rank :])


def _neutral(how: int, data: Array) -> Any:
    """The identity element of a reduction, as a finite number."""
    if how in (SUM, PRODUCT):
        return 0 if how == SUM else 1
    is_integer = dtypes.is_integer(data.dtype)
    limits = np.iinfo(data.dtype) if is_integer else dtypes.finfo(data.dtype)
    return limits.min if how == MAXIMUM else limits.max


def _unsorted(how: int, /, data: Array, segment_ids: Array, num_segments: Array) -> Any:
    if how == SUM:
        return segment_totals(data, segment_ids, int(num_segments))
    return combine(how, data, segment_ids, int(num_segments), _neutral(how, data))


def _sorted(how: int, /, data: Array, segment_ids: Array) -> Any:
    count, initial = sorted_count(segment_ids), _neutral(how, data)
    if how in (SUM, PRODUCT):
        return _unsorted(how, data, segment_ids, np.array(count))
    if dtypes.is_floating(data.dtype):
        initial = -np.inf if how == MAXIMUM else np.inf
    extremes = combine(how, data, segment_ids, count, initial)
    extremes[segment_sizes(segment_ids, count, 1) == 0] = 0
    return extremes


for _name, _how in _REDUCTIONS.items():
    kernel(f"Segment{_name}")(partial(_sorted, _how))
    kernel(f"UnsortedSegment{_name}")(partial(_unsorted, _how))


@kernel("SegmentMean")
def _mean(data: Array, segment_ids: Array) -> Any:
    count = sorted_count(segment_ids)
    if not dtypes.is_integer(data.dtype):
        return segment_totals(data, segment_ids, count, power=1)
    data = data.astype(np.uint64 if data.dtype.kind == "u" else np.int64)
    sizes = segment_sizes(segment_ids, count, data.ndim).clip(1).astype(data.dtype)
    return truncated_quotient(segment_totals(data, segment_ids, count), sizes)


def _for_data(op: Operation, grad: Tensor) -> Gradients:
    return [grad, *[None] * (len(op.inputs) - 1)]


def _spread(ops: Ops, op: Operation, table: Tensor) -> Tensor:
    """For each row of the op's data, its segment's row of `table`; 0 if dropped."""
    ids = op.inputs[1]
    if not op.type.startswith("Unsorted"):
        return ops.array.gather(table, ids, 0)
    kept = ops.math.maximum(cast_to(ops, ids, np.int64), -1)
    return rows_or(ops, table, kept, filled_row(ops, table, 0))


def _share_among(ops: Ops, op: Operation, grad: Tensor, takes_part: Tensor) -> Tensor:
    """Splits each segment's gradient evenly among the elements marked with a one."""
    count = size_of(ops, grad, 0)
    sharers = ops.math.unsorted_segment_sum(takes_part, op.inputs[1], count)
    return _spread(ops, op, ops.math.div_no_nan(grad, sharers))


@register_gradient("SegmentSum", "UnsortedSegmentSum")
def _sum_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return _for_data(op, _spread(ops, op, grad))


@register_gradient("SegmentMean")
@in_wider_dtype
def _mean_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return _for_data(op, _share_among(ops, op, grad, ops.array.ones_like(op.inputs[0])))


@register_gradient(
    "SegmentMax", "SegmentMin", "UnsortedSegmentMax", "UnsortedSegmentMin"
)
@in_wider_dtype
def _extreme_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    is_extreme = ops.math.equal(op.inputs[0], _spread(ops, op, op.outputs[0]))
    shares = _share_among(ops, op, grad, ops.math.cast(is_extreme, grad.dtype))
    return _for_data(op, ops.math.select(is_extreme, shares, 0))


@register_gradient("SegmentProd", "UnsortedSegmentProd")
@in_wider_dtype
def _product_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    data, segment_ids = op.inputs[:2]
    ids: Tensor = ops.array.reshape(segment_ids, [-1])
    row_count, count = size_of(ops, ids, 0), size_of(ops, grad, 0)
    row_shape = shape_of(ops, grad)[1:]
    rows = ops.array.reshape(data, ops.array.concat([shape_of(ops, ids), row_shape], 0))

    # A descending sort brings each segment's rows together, and the dropped ones last.
    kept_count = ops.math.sum(ops.math.cast(ids >= 0, np.int32), 0)
    ids, order = ops.nn.top_k(ids, kept_count)
    place = ops.math.range(0, kept_count, 1)
    first = ops.array.gather(ops.math.unsorted_segment_min(place, ids, count), ids, 0)
    last = ops.array.gather(ops.math.unsorted_segment_max(place, ids, count), ids, 0)
    others = _product_of_others(
        ops,
        ops.array.gather(rows, order, 0),
        place - first,
        last - place,
        one=filled_row(ops, grad, 1),
        longest=row_count if isinstance(row_count, int) else _MAX_ROWS,
    )
    terms = ops.array.gather(grad, ids, 0) * conjugate(ops, others)
    unsorted = ops.math.unsorted_segment_sum(terms, order, row_count)
    return _for_data(op, reshape_like(ops, unsorted, data))


def _product_of_others(
    ops: Ops, rows: Tensor, before: Tensor, after: Tensor, one: Tensor, longest: int
) -> Tensor:
    """For each row, the product of the `before` rows above it and the `after` below.

    Dividing a segment's product by the row would fail on zeros, infinities and
    underflow. So neighbours are paired: a row's answer is its partner times the product
    of the other pairs, which is the same problem at half the size.
    """
    place = ops.math.range(0, size_of(ops, before, 0), 1)
    leads = ops.math.equal(before % 2, 0)
    follower = ops.math.select(after > 0, place + 1, -1)
    partners = rows_or(ops, rows, ops.math.select(leads, follower, place - 1), one)
    if longest <= 2 or before.shape == (0,):
        return partners

    has_other_pairs = before + after > 1
    goes_on = leads & has_other_pairs
    leaders = ops.array.reshape(ops.array.where(goes_on), [-1])
    left, right, above, below = (
        ops.array.gather(each, leaders, 0) for each in (rows, partners, before, after)
    )
    other_pairs = _product_of_others(
        ops, left * right, above // 2, below // 2, one, (longest + 1) // 2
    )
    pair = ops.math.cumsum(ops.math.cast(goes_on, np.int32), 0) - 1
    pair_or_none = ops.math.select(has_other_pairs, pair, -1)
    return partners * rows_or(ops, other_pairs, pair_or_none, one)
