"""Choosing elements of each row by their rank."""

import math

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import cast_to, reshape_like, shape_of
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.compute.compiled import can_compile, compiled
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims, same_size

# Rows shorter than this are sorted whole, which is quicker than selecting first.
SELECTED_FROM = 32
# Elements from which the compiled loop is used. In a rising row it
# moves all that it keeps at every step, so it keeps only a few.
COMPILED_FROM = 200_000
_FEW = 16


@shape_rule("TopKV2")
def _top_k_shape(input: Spec, k: Spec, *, index_type: type) -> tuple[Dims, Dims]:
    return _top_shape(input, k=k.as_size(), index_type=index_type)


@shape_rule("TopK")
def _top_shape(
    input: Spec, *, k: int | None, index_type: type = np.int32
) -> tuple[Dims, Dims]:
    *batch, length = input.with_rank_at_least(1)
    if length is not None:
        require(
            (k or 0) <= length,
            f"k must be at most the length of the last axis, {length}, got {k}",
        )
        require(
            length <= np.iinfo(index_type).max,
            f"index_type {index_type.__name__} cannot count rows of {length} elements",
        )
    return (*batch, k), (*batch, k)


@kernel("TopK", "TopKV2")
@in_float32
def _top_k(input: Array, k: Array | int) -> tuple[Array, Array]:
    rows = input.reshape(math.prod(input.shape[:-1]), input.shape[-1])
    indices = _top_indices(rows, int(k)).reshape(*input.shape[:-1], int(k))
    return np.take_along_axis(input, indices, -1), indices


def _top_indices(rows: Array, k: int) -> Array:
    length = rows.shape[1]
    if k == 1:
        return np.asarray(rows.argmax(1, keepdims=True))
    if rows.size >= COMPILED_FROM and 0 < k <= _FEW and can_compile(rows):
        indices = np.empty((len(rows), k), np.intp)
        in_parallel(_keep_best, len(rows), np.ascontiguousarray(rows), indices)
        return indices
    if length < SELECTED_FROM or not 0 < 2 * k <= length:
        return _descending(rows)[:, :k]
    least = np.partition(rows, length - k, 1)[:, length - k, None]
    chosen = ~(rows < least)
    is_tied = np.count_nonzero(chosen, 1) > k
    if is_tied.any():  # more than k reach the cut, so their order must decide
        tied = np.flatnonzero(is_tied)
        chosen[tied] = False
        chosen[tied[:, None], _descending(rows[tied])[:, :k]] = True
    indices = (np.flatnonzero(chosen) % length).reshape(-1, k)
    order = _descending(np.take_along_axis(rows, indices, 1))
    return np.take_along_axis(indices, order, 1)


@compiled()
def _keep_best(start: int, stop: int, rows: Array, indices: Array) -> None:
    """Inserts each element among the best so far, in the order of `_descending`."""
    k = indices.shape[1]
    for row in range(start, stop):
        values, best = rows[row], indices[row]
        cutoff = values[0]
        for position in range(len(values)):
            value = values[position]
            if value <= cutoff and position >= k:
                continue
            place = min(position, k)
            while place:
                rival = values[best[place - 1]]
                if value <= rival or rival != rival:
                    break
                if place < k:
                    best[place] = best[place - 1]
                place -= 1
            if place < k:
                best[place] = position
            cutoff = values[best[min(position, k - 1)]]


def _descending(rows: Array) -> Array:
    """Sorts NaN first, then from the largest down; ties keep their order."""
    from_end = np.argsort(rows[:, ::-1], 1, kind="stable")[:, ::-1]
    return np.asarray(rows.shape[1] - 1 - from_end)


@register_gradient("TopK", "TopKV2")
def _top_k_gradient(ops: Ops, op: Operation, grad: Tensor, _: None) -> Gradients:
    x, indices = op.inputs[0], cast_to(ops, op.outputs[1], np.int64)
    shape = shape_of(ops, x, np.int64)
    rows, length = ops.math.prod(shape[:-1], 0), shape[-1]
    starts = ops.math.range(0, rows, 1) * length
    places = indices + ops.array.reshape(starts, shape[:-1])[..., None]
    sums = ops.math.unsorted_segment_sum(grad, places, rows * length)
    return (reshape_like(ops, sums, x), None)[: len(op.inputs)]


@shape_rule("InTopK")
def _in_top_k_shape(predictions: Spec, targets: Spec) -> Dims:
    rows = predictions.with_rank(2)[0], *targets.with_rank(1)
    return (same_size("the rows of predictions and targets", *rows),)


@shape_rule("InTopKV2")
def _in_top_k_v2_shape(predictions: Spec, targets: Spec, k: Spec) -> Dims:
    k.with_rank(0)
    return _in_top_k_shape(predictions, targets)


@kernel("InTopKV2")
def _in_top_k(predictions: Array, targets: Array, k: Array | int) -> Array:
    is_class = (targets >= 0) & (targets < predictions.shape[1])
    result: Array = is_class & np.isfinite(predictions).all(1)
    if result.any():
        scores = np.take_along_axis(predictions, (targets * is_class)[:, None], 1)
        result &= np.count_nonzero(predictions > scores, 1) < k
    return result


kernel("InTopK")(_in_top_k)
no_gradient("InTopK", "InTopKV2")


@shape_rule("NthElement")
def _nth_shape(input: Spec, n: Spec) -> Dims:
    place = n.as_size()
    *batch, length = input.with_rank_at_least(1)
    require(
        length is None or (place or 0) < length,
        f"n must be less than the length of the last axis, {length}, got {place}",
    )
    return tuple(batch)


@kernel("NthElement")
@in_float32
def _nth(input: Array, n: Array, *, reverse: bool) -> Array:
    place = -1 - int(n) if reverse else int(n)
    return np.partition(input, place)[..., place].copy()


@register_gradient("NthElement")
@in_wider_dtype
def _nth_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x = op.inputs[0]
    is_chosen = ops.math.cast(ops.math.equal(x, op.outputs[0][..., None]), x.dtype)
    ties = ops.math.sum(is_chosen, -1, keep_dims=True)
    return is_chosen / ties * grad[..., None], None
