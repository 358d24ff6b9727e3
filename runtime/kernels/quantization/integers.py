"""Floats to quantized integers, and back."""

from typing import Any

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.kernels.quantization import _ranges as ranges
from opwright.runtime.values.errors import require

no_gradient("QuantizeV2", "Dequantize")


def _limits(T: DType) -> "np.iinfo[Any]":
    record: np.dtype[Any] = np.dtype(T)
    return np.iinfo(record[0])


def _levels(T: DType, narrow_range: bool = False) -> tuple[int, int]:
    limits = _limits(T)
    return limits.min + narrow_range, limits.max


def _round_away(x: Array) -> Array:
    return np.asarray(np.trunc(x + np.copysign(0.5, x, dtype=np.float64)))


def _range_shape(input: Spec, bounds: tuple[Spec, ...], axis: int) -> Shape:
    # Old graphs hold a tensor's one range in vectors.
    if axis == -1 and all(bound.size in (1, None) for bound in bounds):
        return ()
    return ranges.range_shape(input, bounds, axis)


@shape_rule("QuantizeV2")
def _quantized_shapes(
    input: Spec, *bounds: Spec, axis: int, mode: str, round_mode: str
) -> tuple[Shape, ...]:
    require(
        mode == "SCALED" or round_mode == "HALF_AWAY_FROM_ZERO",
        f"round_mode {round_mode} needs mode SCALED, got {mode}",
    )
    each = _range_shape(input, bounds, axis)
    return input.shape, each, each


@kernel("QuantizeV2")
def _quantize(
    input: Array,
    *bounds: Array,
    T: DType,
    mode: str,
    round_mode: str,
    narrow_range: bool,
    axis: int,
    ensure_minimum_range: float,
) -> tuple[Array, ...]:
    low, high = ranges.along(axis, input, *bounds)
    ranges.require_ordered(low, high)
    least = np.maximum(np.maximum(abs(low), abs(high)), 1) * ensure_minimum_range
    low = np.minimum(low, 0)
    high = np.maximum(np.maximum(high, low + least), 0)
    lowest, highest = _levels(T, narrow_range and mode == "SCALED")
    scale = ((highest - lowest) / (high - low).astype(np.float64)).astype(np.float32)
    if mode == "SCALED":
        largest = np.finfo(np.float32).max
        scale = np.minimum(
            ranges.scale_to(lowest, low, largest),
            ranges.scale_to(highest, high, largest),
        )
        low, high = lowest / scale, highest / scale
        rounding = np.rint if round_mode == "HALF_TO_EVEN" else _round_away
        levels = rounding(input.clip(low, high) * scale)
    elif mode == "MIN_FIRST":
        levels = _round_away(input * scale) - _round_away(low * scale) + lowest
    else:
        levels = _round_away((input.clip(low, high) - low) * scale + lowest)
    limits = _limits(T)
    levels = np.nan_to_num(levels.astype(np.float64)).clip(limits.min, limits.max)
    shape = () if axis < 0 else -1
    output = np.asarray(levels, limits.dtype).view(T)
    return output, low.reshape(shape), high.reshape(shape)


@shape_rule("Dequantize")
def _dequantized_shape(input: Spec, *bounds: Spec, axis: int) -> Shape:
    _range_shape(input, bounds, axis)
    return input.shape


@kernel("Dequantize")
def _dequantize(
    input: Array, *bounds: Array, T: DType, mode: str, narrow_range: bool, axis: int
) -> Array:
    levels = input.view(input.dtype[0]).astype(np.float32)
    low, high = ranges.along(axis, input, *bounds)
    lowest, highest = _levels(T)
    if mode == "SCALED":
        step = high / highest
        if lowest:
            step = np.maximum(low / (lowest + narrow_range), step)
        return np.asarray(levels * step)
    step = (high - low) / (highest - lowest)
    if mode == "MIN_FIRST":
        low = np.where(
            step == 0, low, _round_away(low / step).astype(np.float32) * step
        )
        return np.asarray(levels * step + (low - lowest * step))
    return np.asarray((levels - lowest) * step + low)
