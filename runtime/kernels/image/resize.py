"""Resizing images, one axis at a time.

Positions are computed in float32, because its rounding decides which pixel is nearest.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import cast_to, shape_of
from opwright.runtime.compute.precision import widened
from opwright.runtime.kernels.image._sampling import (
    Taps,
    height_and_width,
    image_dims,
    interpolate,
    nearest,
    resample,
)
from opwright.runtime.values.errors import require

_CUBIC_STEPS = 1024


class _ResizedAxis(NamedTuple):
    """How `new` pixels are laid over `old` ones."""

    old: int
    new: int
    align_corners: bool
    half_pixel_centers: bool = False

    @property
    def scale(self) -> np.float32:
        gap = self.align_corners and self.new > 1
        return np.float32(self.old - gap) / np.float32(self.new - gap)

    @property
    def positions(self) -> Array:
        """Where each new pixel lies among the old ones."""
        offset = 0.5 * self.half_pixel_centers
        return (np.arange(self.new, dtype=np.float32) + offset) * self.scale - offset

    def inside(self, pixels: Array) -> Array:
        return np.clip(pixels, 0, self.old - 1).astype(np.intp)


_Method: TypeAlias = Callable[[_ResizedAxis], Taps]


def _nearest_taps(axis: _ResizedAxis) -> Taps:
    steps = np.arange(axis.new, dtype=np.float32) + 0.5 * axis.half_pixel_centers
    pixels = (nearest if axis.align_corners else np.floor)(steps * axis.scale)
    return axis.inside(pixels)[:, None], np.ones((axis.new, 1), np.float32)


def _linear_taps(axis: _ResizedAxis) -> Taps:
    positions = axis.positions
    low, high = np.floor(positions), np.ceil(positions)
    weights = np.stack([1 - (positions - low), positions - low], 1)
    return axis.inside(np.stack([low, high], 1)), weights


def _cubic_taps(axis: _ResizedAxis) -> Taps:
    positions = axis.positions[:, None]
    low, offsets = np.floor(positions), np.arange(-1, 3)
    distance = abs(np.rint((positions - low) * _CUBIC_STEPS) / _CUBIC_STEPS - offsets)
    a = -0.5 if axis.half_pixel_centers else -0.75
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (distance - 1) * (distance - 2) ** 2
    pixels, weights = axis.inside(low + offsets), np.where(distance <= 1, near, far)
    weights = weights.astype(np.float32)
    if axis.half_pixel_centers:
        weights *= pixels == low + offsets
        weights *= 1 / weights.sum(1, keepdims=True)
    return pixels, weights


def _area_taps(axis: _ResizedAxis) -> Taps:
    if not axis.scale:
        return _nearest_taps(axis)
    edges = np.arange(axis.new + 1, dtype=np.float32)[:, None] * axis.scale
    start, stop = edges[:-1], edges[1:]
    pixels = np.floor(start) + np.arange(np.ceil(axis.scale) + 1)
    overlap = np.minimum(pixels + 1, stop) - np.maximum(pixels, start)
    return axis.inside(pixels), overlap.clip(0) / axis.scale


def _resample(
    method: _Method, images: Array, axes: list[_ResizedAxis], transpose: bool = False
) -> Array:
    sizes = [axis.old for axis in axes]
    return resample(images, map(method, axes), sizes, transpose)


def _axes(old: Any, new: Any, attrs: dict[str, Any]) -> list[_ResizedAxis]:
    layout = _layout(attrs).values()
    return [
        _ResizedAxis(int(a), int(b), *layout) for a, b in zip(old, new, strict=True)
    ]


def _layout(attrs: Any) -> dict[str, Any]:
    names = ("align_corners", "half_pixel_centers")
    return {name: attrs.get(name, False) for name in names}


def _check_layout(attrs: dict[str, Any]) -> None:
    require(
        not all(_layout(attrs).values()),
        "align_corners and half_pixel_centers cannot both be true",
    )


@shape_rule(
    "ResizeArea",
    "ResizeBicubic",
    "ResizeBilinear",
    "ResizeNearestNeighbor",
    "ResizeNearestNeighborGrad",
)
def _resized_shape(images: Spec, size: Spec, **attrs: Any) -> Shape:
    _check_layout(attrs)
    batch, _, _, channels = image_dims(images)
    return (batch, *height_and_width(size), channels)


@shape_rule("ResizeBicubicGrad", "ResizeBilinearGrad")
def _original_shape(grads: Spec, original_image: Spec, **attrs: Any) -> Shape:
    _check_layout(attrs)
    batch, _, _, channels = image_dims(grads)
    image_dims(original_image)
    return original_image.with_shape((batch, None, None, channels))


@kernel("ResizeNearestNeighbor")
def _resize_nearest(images: Array, size: Array, **attrs: Any) -> Array:
    steps = enumerate(_axes(images.shape[1:3], size, attrs), start=1)
    # Shrinking first leaves less to copy.
    for place, axis in sorted(steps, key=lambda step: step[1].new > step[1].old):
        images = images.take(_nearest_taps(axis)[0][:, 0], place)
    return images


@kernel("ResizeBilinear")
def _resize_bilinear(images: Array, size: Array, **attrs: Any) -> Array:
    axes = _axes(images.shape[1:3], size, attrs)
    y, x = (np.tile(axis.positions, (len(images), 1)) for axis in axes)
    return interpolate(images, np.arange(len(images)), y, x)


def _resize(method: _Method, /, images: Array, size: Array, **attrs: Any) -> Array:
    axes = _axes(images.shape[1:3], size, attrs)
    return _resample(method, images.astype(np.float32, copy=False), axes)


def _spread(method: _Method, /, grads: Array, original: Array, **attrs: Any) -> Array:
    """The gradient of a resize. `original` is the resized image, or just its size."""
    size = original.shape[1:3] if original.ndim == 4 else original
    axes = _axes(size, grads.shape[1:3], attrs)
    return _resample(method, widened(grads), axes, transpose=True)


@kernel("ResizeBicubicGrad")
def _spread_cubic(grads: Array, original: Array, **attrs: Any) -> Array:
    wide = grads.astype(original.dtype, copy=False)
    return _spread(_cubic_taps, wide, original, **attrs)


kernel("ResizeArea")(partial(_resize, _area_taps))
kernel("ResizeBicubic")(partial(_resize, _cubic_taps))
kernel("ResizeBilinearGrad")(partial(_spread, _linear_taps))
kernel("ResizeNearestNeighborGrad")(partial(_spread, _nearest_taps))
no_gradient("ResizeArea")


def _size(ops: Ops, images: Tensor) -> Tensor:
    return shape_of(ops, images)[1:3]


@register_gradient("ResizeNearestNeighbor", "ResizeNearestNeighborGrad")
def _nearest_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    image = ops.image
    is_grad = op.type.endswith("Grad")
    back = (
        image.resize_nearest_neighbor if is_grad else image.resize_nearest_neighbor_grad
    )
    return back(grad, _size(ops, op.inputs[0]), **_layout(op.attrs)), None


@register_gradient("ResizeBilinear", "ResizeBicubic")
def _interpolation_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    images, layout = op.inputs[0], _layout(op.attrs)
    if op.type == "ResizeBilinear":
        return ops.image.resize_bilinear_grad(grad, images, **layout), None
    # ResizeBicubicGrad takes no 16-bit floats.
    spread = ops.image.resize_bicubic_grad(
        grad, cast_to(ops, images, np.float32), **layout
    )
    return cast_to(ops, spread, images.dtype), None


@register_gradient("ResizeBilinearGrad", "ResizeBicubicGrad")
def _spread_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    is_linear = op.type == "ResizeBilinearGrad"
    resize = ops.image.resize_bilinear if is_linear else ops.image.resize_bicubic
    return resize(grad, _size(ops, op.inputs[0]), **_layout(op.attrs)), None
