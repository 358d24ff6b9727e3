"""Sums and means of chosen rows, by segment: an embedding lookup with pooling."""

from functools import partial
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import size_of
from opwright.runtime.compute.precision import widened
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.math._segments import (
    SUM,
    combine,
    scaled,
    segment_totals,
    sorted_count,
)


def _shape(
    data: Spec, indices: Spec, segment_ids: Spec, count: Spec | None = None, /
) -> Shape:
    segment_ids.with_shape(indices.with_rank(1))
    rows = None if count is None else count.as_size()
    return (rows, *data.with_rank_at_least(1)[1:])


def _compact_shapes(*inputs: Spec) -> tuple[Shape, Shape]:
    inputs[3].as_size()
    return (None if inputs[0].shape is None else _shape(*inputs[:3])), (None,)


def _pool(
    power: float,
    data: Array,
    indices: Array,
    segment_ids: Array,
    num_segments: Array | None = None,
    /,
) -> Any:
    count = sorted_count(segment_ids)
    require_in_range(indices, len(data))
    count = count if num_segments is None else int(num_segments)
    return segment_totals(data.take(indices, 0), segment_ids, count, power)


def _shares(
    power: float, grad: Array, indices: Array, segment_ids: Array, rows: Array
) -> Array:
    """What each of `indices` receives of `grad`."""
    require_in_range(indices, int(rows))
    require_in_range(segment_ids, len(grad), "segment_ids")
    return scaled(power, widened(grad), segment_ids).take(segment_ids, 0)


def _unpool(
    power: float, grad: Array, indices: Array, segment_ids: Array, rows: Array, /
) -> Array:
    shares = _shares(power, grad, indices, segment_ids, rows)
    return combine(SUM, shares, indices, int(rows), 0)


def _unpool_compactly(
    power: float, grad: Array, indices: Array, segment_ids: Array, rows: Array, /
) -> tuple[Array, Array]:
    shares = _shares(power, grad, indices, segment_ids, rows)
    used, places = np.unique(indices, return_inverse=True)
    return combine(SUM, shares, places, len(used), 0), used


def _pool_gradient(method: str, ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    data, indices, segment_ids = op.inputs[:3]
    unpool = getattr(ops.math, f"sparse_segment_{method}_grad_v1")
    rows = unpool(grad, indices, segment_ids, size_of(ops, data, 0))
    return [rows, *[None] * (len(op.inputs) - 1)]


def _unpool_gradient(
    method: str, ops: Ops, op: Operation, grad: Tensor, *_: object
) -> Gradients:
    pooled, indices, segment_ids = op.inputs[:3]
    if len(op.outputs) == 2:
        used, wanted = (ops.array.expand_dims(x, 0) for x in (op.outputs[1], indices))
        indices = ops.array.lower_bound(used, wanted)[0]
    # These ops take unsorted ids, which the pooling ops refuse.
    descending, order = ops.nn.top_k(segment_ids, size_of(ops, segment_ids, 0))
    picks = ops.array.gather(indices, order[::-1], 0)
    pool = getattr(ops.math, f"sparse_segment_{method}_with_num_segments")
    return (
        pool(grad, picks, descending[::-1], size_of(ops, pooled, 0)),
        None,
        None,
        None,
    )


def _register(op: str, method: str, power: float) -> None:
    """Registers ops that divide a segment's sum by its row count to the `power`."""
    pooling = (op, f"{op}WithNumSegments")
    shape_rule(*pooling, f"{op}Grad")(_shape)
    shape_rule(f"{op}GradV2")(_compact_shapes)
    kernel(*pooling)(partial(_pool, power))
    kernel(f"{op}Grad")(partial(_unpool, power))
    kernel(f"{op}GradV2")(partial(_unpool_compactly, power))
    register_gradient(*pooling)(partial(_pool_gradient, method))
    register_gradient(f"{op}Grad", f"{op}GradV2")(partial(_unpool_gradient, method))


_register("SparseSegmentSum", "sum", power=0)
_register("SparseSegmentMean", "mean", power=1)
_register("SparseSegmentSqrtN", "sqrt_n", power=0.5)
