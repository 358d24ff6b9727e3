"""Ops that pick, make, fill or count the rows of a ragged tensor."""

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, DType, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import size_of
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.kernels.common import counting, empty_rows, ragged
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits

no_gradient("RaggedRange", "RaggedBincount")


@shape_rule("RaggedGather")
def _gathered_shape(
    splits: list[Spec], values: Spec, indices: Spec, *, OUTPUT_RAGGED_RANK: int
) -> tuple[list[Shape], Shape]:
    for level in splits:
        ragged.row_count(level)
    if indices.shape is not None:
        needed = len(splits) + indices.rank - 1
        require(
            needed == OUTPUT_RAGGED_RANK,
            "OUTPUT_RAGGED_RANK must be the ragged rank of params plus the rank of "
            f"indices, less 1: {needed}, got {OUTPUT_RAGGED_RANK}",
        )
    rows = None if values.shape is None else (None, *values.with_rank_at_least(1)[1:])
    return [(None,)] * OUTPUT_RAGGED_RANK, rows


@kernel("RaggedGather")
def _gather(
    splits: list[Array], values: Array, indices: Array
) -> tuple[list[Array], Array]:
    require_in_range(indices, len(splits[0]) - 1)
    ragged.require_nested_splits(splits, values, "params_nested_splits")
    gathered, items = ragged.uniform_splits(indices.shape), indices.ravel()
    for level in splits:
        starts = level[items]
        lengths = level[1:][items] - starts
        gathered.append(ragged.splits_of(lengths))
        _require_countable(gathered[-1][-1], level.dtype.type)
        items = np.repeat(starts, lengths) + ragged.positions(gathered[-1])
    # A scalar index gives the row itself, with no axis for the one row.
    return gathered[indices.ndim == 0 :], values[items]


def _require_countable(count: float, dtype: DType) -> None:
    require(
        count <= np.iinfo(dtype).max,
        f"the result would have {count:.4g} values, more than "
        f"{dtypes.name_of(dtype)} splits can count",
    )
    require_fits((int(count),), np.int64)


@register_gradient("RaggedGather")
def _gather_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    *splits, values, indices = op.inputs
    count = size_of(ops, values, 0)
    _, rows = ops.ragged.ragged_gather(
        splits, ops.math.range(0, count, 1), indices, op.attrs["OUTPUT_RAGGED_RANK"]
    )
    of_values = ops.math.unsorted_segment_sum(grads[-1], rows, count)
    return [*[None] * len(splits), of_values, None]


@shape_rule("RaggedRange")
def _ranges_shape(starts: Spec, limits: Spec, deltas: Spec) -> tuple[Shape, Shape]:
    given = [each.with_rank_at_most(1) for each in (starts, limits, deltas)]
    lengths = [shape[0] if shape else None for shape in given if shape != ()]
    count = shapes.same_size(
        "the lengths of starts, limits and deltas", *lengths or [1]
    )
    return (shapes.total([count, 1]),), (None,)


@kernel("RaggedRange")
@in_float32
def _ranges(
    starts: Array, limits: Array, deltas: Array, *, Tsplits: DType
) -> tuple[Array, Array]:
    starts, limits, deltas = np.broadcast_arrays(*np.atleast_1d(starts, limits, deltas))
    require(deltas.all(), "deltas must not be 0")
    lengths = _range_lengths(starts, limits, deltas)
    _require_countable(lengths.sum(dtype=np.float64), Tsplits)
    splits = ragged.splits_of(lengths.astype(np.int64))
    rows, steps = ragged.row_ids(splits), ragged.positions(splits)
    return splits, starts[rows] + steps.astype(deltas.dtype) * deltas[rows]


def _range_lengths(starts: Array, limits: Array, deltas: Array) -> Array:
    if starts.dtype.kind == "f":
        lengths: Array = np.maximum(np.ceil((limits - starts) / deltas), 0)
        require(np.isfinite(lengths).all(), "each range must have a finite length")
        return lengths
    # As unsigned numbers, spans and steps cannot overflow.
    low, high = np.where(deltas > 0, [starts, limits], [limits, starts])
    spans = high.astype(np.uint64) - low.astype(np.uint64)
    steps = np.abs(deltas.astype(np.int64)).astype(np.uint64)
    return np.where(low < high, (spans - 1) // steps + 1, 0)


@shape_rule("RaggedFillEmptyRows")
def _filled_shape(
    value_rowids: Spec, values: Spec, nrows: Spec, default_value: Spec
) -> tuple[Shape, ...]:
    default_value.with_rank(0)
    entries = values.with_shape(value_rowids.with_rank(1))
    return (None,), (None,), (nrows.as_size(),), entries


@kernel("RaggedFillEmptyRows")
def _fill(
    rows: Array, values: Array, nrows: Array, default: Array
) -> tuple[Array, ...]:
    return empty_rows.fill(rows, values, int(nrows), default, "value_rowids")


@register_gradient("RaggedFillEmptyRows")
def _fill_gradient(
    ops: Ops, op: Operation, _rows: None, grad: Tensor, *_: None
) -> Gradients:
    of_values, of_default = ops.ragged.ragged_fill_empty_rows_grad(op.outputs[3], grad)
    return None, of_values, None, of_default


shape_rule("RaggedFillEmptyRowsGrad")(empty_rows.unfill_shape)
kernel("RaggedFillEmptyRowsGrad")(empty_rows.unfill)
register_gradient("RaggedFillEmptyRowsGrad")(empty_rows.unfill_gradient)


@shape_rule("RaggedBincount")
def _counts_shape(splits: Spec, values: Spec, size: Spec, weights: Spec) -> Shape:
    values.with_rank(1)
    counting.check_weights(weights, values)
    return ragged.row_count(splits), size.as_size()


@kernel("RaggedBincount")
def _count(
    splits: Array, values: Array, size: Array, weights: Array, *, binary_output: bool
) -> Array:
    ragged.require_splits(splits, len(values), "splits")
    return counting.count_into_bins(
        values,
        int(size),
        weights,
        binary_output,
        ragged.row_ids(splits),
        len(splits) - 1,
    )
