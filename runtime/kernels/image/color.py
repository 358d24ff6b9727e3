"""Colour spaces and adjustments. Channels come last."""

from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import cast_to
from opwright.runtime.compute import sums
from opwright.runtime.compute.precision import in_float32

no_gradient("AdjustHue", "AdjustSaturation", "HSVToRGB")


@shape_rule("RGBToHSV", "HSVToRGB")
def _three_channels(images: Spec) -> Shape:
    return images.with_shape((*images.with_rank_at_least(1)[:-1], 3))


@shape_rule("AdjustContrastv2")
def _contrast_shape(images: Spec, amount: Spec) -> Shape:
    amount.with_rank(0)
    return images.with_rank_at_least(3)


@shape_rule("AdjustHue", "AdjustSaturation")
def _adjusted_shape(images: Spec, amount: Spec) -> Shape:
    _contrast_shape(images, amount)
    return _three_channels(images)


def _hue_and_extremes(images: Array) -> tuple[Array, Array, Array]:
    """Each pixel's hue, its brightest channel, and the gap down to its darkest."""
    red, green, blue = np.moveaxis(images, -1, 0)
    value = np.maximum(np.maximum(red, green), blue)
    spread = value - np.minimum(np.minimum(red, green), blue)
    sixths = np.where(
        red == value,
        (green - blue) / spread,
        np.where(green == value, (blue - red) / spread + 2, (red - green) / spread + 4),
    )
    hue = np.where(spread > 0, sixths / 6, 0)
    return np.where(hue < 0, hue + 1, hue), value, spread


def _to_rgb(hue: Array, value: Array, spread: Array) -> Array:
    sixths = hue * 6
    shortfalls = 2 - abs(sixths - 3), abs(sixths - 2) - 1, abs(sixths - 4) - 1
    return np.stack([value - spread * np.clip(each, 0, 1) for each in shortfalls], -1)


def _saturation(value: Array, spread: Array) -> Array:
    return np.where(value > 0, spread / value, 0)


@kernel("RGBToHSV")
@in_float32
def _rgb_to_hsv(images: Array) -> Array:
    hue, value, spread = _hue_and_extremes(images)
    return np.stack([hue, _saturation(value, spread), value], -1)


@register_gradient("RGBToHSV")
def _rgb_to_hsv_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    (images,), over = op.inputs, ops.math.div_no_nan

    def marking(channel: Tensor) -> Tensor:
        return ops.math.cast(ops.array.one_hot(channel, 3, 1, 0), images.dtype)

    def along(direction: Tensor) -> Tensor:
        return ops.math.sum(images * direction, -1, keep_dims=True)

    brightest = ops.math.arg_max(images, -1)
    top, bottom = marking(brightest), marking(ops.math.arg_min(images, -1))
    # Hue grows with the channel after the brightest, and falls with the one before.
    turn = marking((brightest + 1) % 3) - marking((brightest + 2) % 3)
    value, spread = ops.math.maximum(along(top), 0), along(top - bottom)
    hue_slope = over(turn - (top - bottom) * over(along(turn), spread), 6 * spread)
    saturation_slope = over(top * over(along(bottom), value) - bottom, value)
    of_hue, of_saturation, of_value = ops.array.split(-1, grad, 3)
    return [of_hue * hue_slope + of_saturation * saturation_slope + of_value * top]


@kernel("HSVToRGB")
@in_float32
def _hsv_to_rgb(images: Array) -> Array:
    hue, saturation, value = np.moveaxis(images, -1, 0)
    return _to_rgb(hue, value, saturation * value)


@kernel("AdjustHue")
@in_float32
def _adjust_hue(images: Array, delta: Array) -> Array:
    hue, value, spread = _hue_and_extremes(images)
    turned = hue + delta
    return _to_rgb(turned - np.floor(turned), value, spread)


@kernel("AdjustSaturation")
@in_float32
def _adjust_saturation(images: Array, scale: Array) -> Array:
    hue, value, spread = _hue_and_extremes(images)
    return _to_rgb(
        hue, value, np.clip(_saturation(value, spread) * scale, 0, 1) * value
    )


@kernel("AdjustContrastv2")
@in_float32
def _adjust_contrast(images: Array, contrast_factor: Array) -> Any:
    mean = sums.mean(images, (images.ndim - 3, images.ndim - 2))
    mean = mean[..., None, None, :].repeat(images.shape[-2], -2)
    return (images - mean) * contrast_factor + mean


@register_gradient("AdjustContrastv2")
def _contrast_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    images, factor = op.inputs

    def of_factor() -> Tensor:
        pixels = cast_to(ops, images, np.float32)
        contrast = pixels - ops.math.mean(pixels, [-3, -2], keep_dims=True)
        terms = contrast * cast_to(ops, grad, np.float32)
        return ops.math.sum(ops.array.reshape(terms, [-1]), 0)

    return lambda: ops.image.adjust_contrast(grad, factor), of_factor
