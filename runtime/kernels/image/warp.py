"""Projective transforms of images."""

from collections.abc import Callable

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import cast_to, shape_of, unavailable
from opwright.runtime.kernels.image._sampling import (
    height_and_width,
    image_dims,
    nearest,
)
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits

_OPS = ("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
_INTERPOLATIONS = ("NEAREST", "BILINEAR")


def _reflected(at: Array, size: int) -> Array:
    at = np.fmod(at, 2 * size)
    before = np.where(at < -size, at + 2 * size, -at - 1)
    return np.where(at < 0, before, np.where(at >= size, 2 * size - at - 1, at))


def _wrapped(at: Array, size: int) -> Array:
    turns = np.trunc(abs(at) / max(size - 1, 1))
    after = at - size * turns * (at > size - 1)
    return np.asarray(np.where(at < 0, at + size * (turns + 1), after))


# Where a position outside the image moves to, before it is clipped to the edges.
_FILLS: dict[str, Callable[[Array, int], Array] | None] = {
    "CONSTANT": None,
    "NEAREST": lambda at, size: at,
    "REFLECT": _reflected,
    "WRAP": _wrapped,
}


@shape_rule(*_OPS)
def _shape(
    images: Spec,
    transforms: Spec,
    output_shape: Spec,
    *fill_value: Spec,
    interpolation: str,
    fill_mode: str,
) -> Shape:
    require(
        interpolation in _INTERPOLATIONS,
        f"interpolation must be NEAREST or BILINEAR, got {interpolation!r}",
    )
    require(
        fill_mode in _FILLS,
        f"fill_mode must be one of {', '.join(_FILLS)}, got {fill_mode!r}",
    )
    for each in fill_value:
        each.with_rank(0)
    batch, _, _, channels = image_dims(images)
    if transforms.with_shape((None, 8))[0] != 1:
        transforms.with_shape((batch, 8))
    return (batch, *height_and_width(output_shape), channels)


def _positions(transforms: Array, height: int, width: int) -> tuple[Array, ...]:
    """For each output pixel its row and column in the input, and if it has those."""
    a0, a1, a2, b0, b1, b2, c0, c1 = transforms.T[..., None, None]
    y, x = np.indices((height, width), np.float32, sparse=True)
    k = c0 * x + c1 * y + 1
    return (b0 * x + b1 * y + b2) / k, (a0 * x + a1 * y + a2) / k, k != 0


@kernel(*_OPS)
def _transform(
    images: Array,
    transforms: Array,
    output_shape: Array,
    fill_value: Array | float = 0.0,
    *,
    interpolation: str,
    fill_mode: str,
) -> Array:
    _, height, width, _ = images.shape
    require_fits((len(transforms), *output_shape.tolist(), 8), np.intp)
    y, x, exists = _positions(transforms, *output_shape.tolist())
    if move := _FILLS[fill_mode]:
        y, x = move(y, height).clip(0, height - 1), move(x, width).clip(0, width - 1)
    exists &= np.isfinite(y) & np.isfinite(x)
    y, x = np.where(exists, y, -1), np.where(exists, x, -1)
    margins = [(0, 0), (1, 1), (1, 1), (0, 0)]
    framed = np.pad(
        images, margins, constant_values=np.array(fill_value).astype(images.dtype)
    )
    batch = np.arange(len(images))[:, None, None]

    def read(rows: Array, columns: Array) -> Array:
        rows, columns = rows.clip(-1, height) + 1, columns.clip(-1, width) + 1
        return np.asarray(framed[batch, rows.astype(np.intp), columns.astype(np.intp)])

    if interpolation == "NEAREST":
        return read(*(np.copysign(nearest(abs(at)), at) for at in (y, x)))
    framed = framed.astype(np.float32, copy=False)
    top, left = np.floor(y), np.floor(x)

    def blend(first: Array, second: Array, at: Array, start: Array) -> Array:
        near, far = (start + 1 - at)[..., None], (at - start)[..., None]
        return np.asarray(near * first + far * second)

    upper, lower = (
        blend(read(rows, left), read(rows, left + 1), x, left)
        for rows in (top, top + 1)
    )
    return blend(upper, lower, y, top).astype(images.dtype)


def _taps(ops: Ops, op: Operation, shape: Tensor) -> list[Tensor]:
    """The weights, rows and columns of the four pixels that each output pixel blends.

    Those four differ in whether their row and column are even. So transforming an image
    of ones on one such class gives its weight, and one of its rows gives weight * row.
    """
    y = ops.math.range(0, shape[1], 1)[:, None, None]
    x = ops.math.range(0, shape[2], 1)[None, :, None]
    ones = ops.array.one_hot((y % 2 * 2 + x % 2)[..., 0], 4, 1, 0)
    probe = ops.math.cast(ops.array.concat([ones, ones * y, ones * x], 2), np.float32)
    transforms, size = op.inputs[1:3]
    copies = ops.array.pack([shape_of(ops, transforms)[0], 1, 1, 1])
    seen = ops.image.image_projective_transform(
        ops.array.tile(probe[None], copies),
        transforms,
        size,
        0.0,
        op.attrs["interpolation"],
        fill_mode=op.attrs["fill_mode"],
    )
    weights, *scaled = (seen[..., start : start + 4] for start in (0, 4, 8))
    places = (ops.math.round(ops.math.div_no_nan(each, weights)) for each in scaled)
    return [weights, *(ops.math.cast(each, np.int32) for each in places)]


@register_gradient(*_OPS)
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    images, shape = op.inputs[0], shape_of(ops, op.inputs[0])
    weights, rows, columns = _taps(ops, op, shape)
    grad = cast_to(ops, grad, np.float32)

    def of_images() -> Tensor:
        batch = ops.math.range(0, shape[0], 1)[:, None, None, None]
        cells = (batch * shape[1] + rows) * shape[2] + columns
        shares = weights[..., None] * grad[:, :, :, None]
        sums = ops.math.unsorted_segment_sum(shares, cells, ops.math.prod(shape[:3], 0))
        return cast_to(ops, ops.array.reshape(sums, shape), images.dtype)

    def of_fill_value() -> Tensor:
        outside = 1 - ops.math.sum(weights, 3, keep_dims=True)
        return ops.math.sum(grad * outside, [0, 1, 2, 3])

    return (of_images, unavailable("transforms"), None, of_fill_value)[: len(op.inputs)]
