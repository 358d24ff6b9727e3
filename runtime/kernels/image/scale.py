"""Scaling and shifting images through a choice of filters."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import cast_to, shape_of, unavailable
from opwright.runtime.kernels.image._sampling import (
    Taps,
    height_and_width,
    image_dims,
    resample,
)
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits


class _Filter(NamedTuple):
    """The weight of a pixel at a distance of at most `radius`."""

    radius: float
    weight: Callable[[Array], Any]


def _lanczos(radius: int, x: Array) -> Array:
    return np.where(x <= 1e-3, 1, np.sinc(x) * np.sinc(x / radius))


def _cubic(b: float, c: float, x: Array) -> Array:
    """Mitchell and Netravali's family of cubics."""
    near = [12 - 9 * b - 6 * c, 12 * b + 6 * c - 18, 0, 6 - 2 * b]
    far = [-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c]
    return np.where(x < 1, np.polyval(near, x), np.polyval(far, x)) / 6


_FILTERS = {
    **{f"lanczos{n}": _Filter(n, partial(_lanczos, n)) for n in (1, 3, 5)},
    "gaussian": _Filter(1.5, lambda x: np.exp(-2 * x * x) * (x < 1.5)),
    "box": _Filter(1, lambda x: np.heaviside(0.5 - x, 0.5)),
    "triangle": _Filter(1, lambda x: 1 - x),
    "keyscubic": _Filter(2, partial(_cubic, 0, 1 / 2)),
    "mitchellcubic": _Filter(2, partial(_cubic, 1 / 3, 1 / 3)),
}


def _taps(
    old: int, new: int, scale: Any, shift: Any, *, kernel_type: str, antialias: bool
) -> Taps:
    require(
        0 < scale < np.inf and np.isfinite(1 / scale) and np.isfinite(shift),
        f"scale must be positive and translation finite, got {scale} and {shift}",
    )
    (radius, weight), step = _FILTERS[kernel_type.lower()], 1 / scale
    stretch = np.float32(max(step, 1) if antialias else 1)
    centers = (np.arange(new, dtype=np.float32)[:, None] + 0.5) * step - step * shift
    span = int(min(2 * np.ceil(radius * stretch) + 1, old))
    require_fits((new, span, 4), np.float64)
    first = np.nan_to_num(np.ceil(centers - radius * stretch - 0.5)).clip(0, old - span)
    pixels = first + np.arange(span, dtype=np.float32)
    distance = abs((pixels + 0.5 - centers) * (1 / stretch))
    is_used = (distance <= radius) & (centers >= 0) & (centers <= old)
    weights = np.where(is_used, weight(distance), 0)
    totals = weights.sum(1, keepdims=True)
    return pixels.astype(np.intp), np.where(totals != 0, weights / totals, 0)


def _check(scale: Spec, translation: Spec, kernel_type: str) -> None:
    scale.with_shape((2,))
    translation.with_shape((2,))
    require(
        kernel_type.lower() in _FILTERS,
        f"kernel_type must be one of {', '.join(_FILTERS)}, got {kernel_type!r}",
    )


@shape_rule("ScaleAndTranslate")
def _shape(
    images: Spec, size: Spec, scale: Spec, translation: Spec, *, kernel_type: str
) -> Shape:
    _check(scale, translation, kernel_type)
    batch, _, _, channels = image_dims(images)
    return (batch, *height_and_width(size), channels)


@shape_rule("ScaleAndTranslateGrad")
def _original_shape(
    grads: Spec, original: Spec, scale: Spec, translation: Spec, *, kernel_type: str
) -> Shape:
    _check(scale, translation, kernel_type)
    batch, _, _, channels = image_dims(grads)
    image_dims(original)
    return original.with_shape((batch, None, None, channels))


@kernel("ScaleAndTranslate")
def _scale(
    images: Array, size: Array, *motion: Array, kernel_type: str, antialias: bool
) -> Array:
    taps_of = partial(_taps, kernel_type=kernel_type, antialias=antialias)
    old = images.shape[1:3]
    taps = map(taps_of, old, size.tolist(), *motion)
    return resample(images.astype(np.float32, copy=False), taps, old)


@kernel("ScaleAndTranslateGrad")
def _spread(
    grads: Array, original: Array, *motion: Array, kernel_type: str, antialias: bool
) -> Array:
    taps_of = partial(_taps, kernel_type=kernel_type, antialias=antialias)
    old = original.shape[1:3]
    taps = map(taps_of, old, grads.shape[1:3], *motion)
    return resample(grads, taps, old, transpose=True)


@register_gradient("ScaleAndTranslate", "ScaleAndTranslateGrad")
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, _, scale, translation = op.inputs
    attrs = {name: op.attrs[name] for name in ("kernel_type", "antialias")}
    back: Tensor
    if op.type == "ScaleAndTranslate":
        original = cast_to(ops, x, np.float32)
        back = ops.image.scale_and_translate_grad(
            grad, original, scale, translation, **attrs
        )
    else:
        size = shape_of(ops, x)[1:3]
        back = ops.image.scale_and_translate(grad, size, scale, translation, **attrs)
    return (
        cast_to(ops, back, x.dtype),
        None,
        unavailable("scale"),
        unavailable("translation"),
    )
