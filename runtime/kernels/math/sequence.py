"""Evenly spaced numbers."""

import math

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import reshape_like, size_of
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.compute.precision import in_float32, widened
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims


@shape_rule("Range")
def _range_shape(*bounds: Spec) -> Dims:
    for bound in bounds:
        if bound.shape not in (None, (), (1,), (None,)):
            bound.refuse("be a scalar")
    if any(bound.value is None for bound in bounds):
        return (None,)
    return (_range_length(*(bound.constant for bound in bounds)),)


def _range_length(start: Array, limit: Array, delta: Array) -> int:
    first, end, step = start.item(), limit.item(), delta.item()
    got = f"got start {first}, limit {end} and delta {step}"
    require(step != 0, "delta must not be 0")
    require(
        first <= end if step > 0 else first >= end,
        f"delta must lead from start toward limit, {got}",
    )
    if isinstance(step, int):
        return int(-((first - end) // step))
    # In the inputs' own precision, so that 0.3 is three steps of 0.1 and not four.
    with np.errstate(all="ignore"):
        steps: float = ((limit - start) / delta).item()
    if not math.isfinite(steps):  # perhaps only the span overflowed
        steps = (end - first) / step
    require(math.isfinite(steps), f"the number of steps must be finite, {got}")
    return math.ceil(steps)


@kernel("Range")
def _range(start: Array, limit: Array, delta: Array) -> Array:
    return _progression(start, delta, _range_length(start, limit, delta))


def _progression(start: Array, step: Array, length: int) -> Array:
    """Computes each element from `start`, so that rounding errors do not add up."""
    start, step = widened(start), widened(step)
    if start.dtype.kind == "f":
        values = np.arange(length, dtype=start.dtype)
    else:  # an index may wrap around, and the element still comes out right
        values = np.arange(length).astype(start.dtype, copy=False)
    if start.dtype.kind == "f" and length > 1 and np.isinf(step * (length - 1)):
        # Halves of two finite numbers are never too far apart.
        halves: Array = values * (step / 2) + start / 2
        return 2 * halves
    values[1:] *= step
    values += start
    return values


@register_gradient("Range")
@in_wider_dtype
def _range_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    start, _, delta = op.inputs
    places = ops.math.cast(ops.math.range(0, size_of(ops, grad, 0), 1), grad.dtype)
    return [
        lambda: reshape_like(ops, ops.math.sum(grad, 0), start),
        None,
        lambda: reshape_like(ops, ops.math.sum(grad * places, 0), delta),
    ]


@shape_rule("LinSpace")
def _lin_space_shape(start: Spec, stop: Spec, num: Spec) -> Dims:
    start.with_rank(0)
    stop.with_rank(0)
    count = num.as_int()
    require(count is None or count > 0, f"num must be 1 or more, got {count}")
    return (count,)


@kernel("LinSpace")
@in_float32
def _lin_space(start: Array, stop: Array, num: Array) -> Array:
    count = int(num)
    # Halves of the ends are never too far apart.
    scale = 2 if np.isinf(stop - start) else 1
    step = (stop / scale - start / scale) / max(count - 1, 1)
    values = _progression(start / scale, step, count)
    values *= scale
    if count > 1:
        values[-1] = stop
    return values


@register_gradient("LinSpace")
@in_wider_dtype
def _lin_space_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    progress = ops.math.lin_space(ops.constant(0, grad.dtype), 1, op.inputs[2])
    return [
        lambda: ops.math.sum(grad * (1 - progress), 0),
        lambda: ops.math.sum(grad * progress, 0),
        None,
    ]
