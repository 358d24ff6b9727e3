"""Quantizes floats and dequantizes them again, with zero kept exact."""

from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import straight_through
from opwright.runtime.kernels.quantization import _ranges as ranges
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require

_V2, _V3, _V4 = (f"QuantizeAndDequantizeV{version}" for version in (2, 3, 4))


@shape_rule(_V2, _V3, _V4)
def _shape(input: Spec, low: Spec, high: Spec, *count: Spec, **attrs: Any) -> Shape:
    bits = count[0].as_int() if count else attrs["num_bits"]
    most = 61 if attrs["signed_input"] else 62
    require(
        bits is None or 0 < bits <= most, f"num_bits must be in [1, {most}], got {bits}"
    )
    require(
        bool(count) or attrs["axis"] == -1 or not attrs["range_given"],
        f"axis must be -1 with range_given, got {attrs['axis']}; {_V3} takes a range "
        "for each slice",
    )
    # Bounds that are not read may have any shape.
    ranges.range_shape(input, (low, high) * attrs["range_given"], attrs["axis"])
    return input.shape


@kernel(_V2, _V3, _V4)
def _round_trip(
    input: Array, low: Array, high: Array, *count: Array, **attrs: Any
) -> Array:
    axis, bits = attrs["axis"], int(count[0]) if count else attrs["num_bits"]
    if attrs["range_given"]:
        ranges.require_ordered(low, high)
    elif input.size:
        others = tuple(each for each in range(input.ndim) if each != axis)
        low, high = input.min(others), input.max(others)
    else:
        return input
    low, high = ranges.along(axis, input, low, high)
    levels = ranges.levels(bits, attrs["signed_input"], attrs["narrow_range"])
    lowest, highest, largest, half = np.array(
        [*levels, float(dtypes.finfo(input.dtype).max), 0.5]
    ).astype(input.dtype)
    from_low = ranges.scale_to(lowest, low, largest)
    from_high = ranges.scale_to(highest, high, largest)
    # The end that needs the smaller scale stays, and the other moves outward.
    low_stays = from_low < from_high
    step = np.where(low_stays, low / lowest, high / highest)
    if attrs["range_given"]:
        input = np.minimum(input, np.where(low_stays, highest * step, high))
        input = np.maximum(input, np.where(low_stays, low, lowest * step))
    scaled = input * np.where(low_stays, from_low, from_high)
    is_half_up = attrs.get("round_mode") == "HALF_UP"
    return np.asarray(
        (np.floor(scaled + half) if is_half_up else np.rint(scaled)) * step
    )


register_gradient(_V2, _V3)(straight_through)


@register_gradient(_V4)
def _clipped_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    if not op.attrs["range_given"]:
        return straight_through(ops, op, grad)
    x, low, high = op.inputs
    backward = ops.quantization.quantize_and_dequantize_v4_grad
    return backward(grad, x, low, high, axis=op.attrs["axis"]).outputs()


@shape_rule(f"{_V4}Grad")
def _backprop_shape(
    gradients: Spec, input: Spec, *bounds: Spec, axis: int
) -> tuple[Shape, ...]:
    each = ranges.range_shape(input, bounds, axis)
    return shapes.same_shape(gradients, input), each, each


@kernel(f"{_V4}Grad")
def _backprop(
    gradients: Array, input: Array, *bounds: Array, axis: int
) -> tuple[Array, ...]:
    low, high = ranges.along(axis, input, *bounds)
    inside = (input >= low) & (input <= high)
    return gradients * inside.astype(input.dtype), *map(np.zeros_like, bounds)


@register_gradient(f"{_V4}Grad")
def _backprop_gradient(ops: Ops, op: Operation, grad: Tensor, *_: Tensor) -> Gradients:
    x, low, high = op.inputs[1:]
    backward = ops.quantization.quantize_and_dequantize_v4_grad
    masked = backward(grad, x, low, high, axis=op.attrs["axis"]).input_backprop
    return masked, None, None, None
