"""Cutting boxes out of images, each resampled to one size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, DType, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import cast_to, shape_of
from opwright.runtime.compute.sums import combine_at
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.common.windows import described
from opwright.runtime.kernels.image._sampling import (
    height_and_width,
    image_dims,
    interpolate,
    nearest,
    pick,
)
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim


@shape_rule("CropAndResize")
def _shape(image: Spec, boxes: Spec, box_ind: Spec, crop_size: Spec) -> Shape:
    (count,) = box_ind.with_shape(boxes.with_shape((None, 4))[:1])
    return (count, *height_and_width(crop_size), image_dims(image)[3])


def _positions(ends: Array, size: int, count: int) -> tuple[Array, Array]:
    """Each box's `count` samples along one axis, and which are inside the image."""
    start, stop, last = ends[:, :1], ends[:, 1:], size - 1
    if count == 1:
        positions = (start + stop) / 2 * last
    else:
        step = (stop - start) * last / (count - 1)
        positions = start * last + np.arange(count, dtype=np.float32) * step
    inside = (positions >= 0) & (positions <= last)
    return np.where(inside, positions, 0), inside


@kernel("CropAndResize")
def _crop(
    image: Array,
    boxes: Array,
    box_ind: Array,
    crop_size: Array,
    *,
    method: str,
    extrapolation_value: float,
) -> Array:
    require_in_range(box_ind, len(image), "box_ind")
    require(np.isfinite(boxes).all(), "boxes must be finite, got NaN or infinity")
    y, y_inside = _positions(boxes[:, 0::2], image.shape[1], int(crop_size[0]))
    x, x_inside = _positions(boxes[:, 1::2], image.shape[2], int(crop_size[1]))
    if method == "nearest":
        crops = pick(image, box_ind, nearest(y), nearest(x))
    else:
        crops = interpolate(image, box_ind, y, x)
    crops[~(y_inside[:, :, None] & x_inside[:, None])] = extrapolation_value
    return crops


class _Samples(NamedTuple):
    """The kernel's samples along one axis, as operands with a row for each box."""

    # The pixel before and the pixel after, along a first axis of two.
    pixels: Tensor
    weights: Tensor
    inside: Tensor
    # How far each sample moves with the start and with the end of its box.
    pull: Tensor


def _samples(
    ops: Ops, ends: Tensor, size: Tensor, count: Tensor, method: str
) -> _Samples:
    start, stop = ends[:, :1], ends[:, 1:]
    last, gaps, steps = (
        ops.math.cast(each, np.float32)
        for each in (
            size - 1,
            ops.math.maximum(count - 1, 1),
            ops.math.range(0, count, 1),
        )
    )
    spaced = start * last + steps * ((stop - start) * last / gaps)
    positions = ops.math.select(count > 1, spaced, (start + stop) / 2 * last)
    inside = (positions >= 0) & (positions <= last)
    positions = ops.math.select(inside, positions, 0)
    low, high = ops.math.floor(positions), ops.math.ceil(positions)
    fraction: Tensor = positions - low
    if method == "nearest":
        fraction = ops.math.cast(fraction >= 0.5, np.float32)
    along = ops.math.select(count > 1, steps / gaps, 0.5)
    return _Samples(
        ops.math.cast(ops.array.pack([low, high]), np.int32),
        ops.array.pack([1 - fraction, fraction]),
        inside,
        ops.array.pack([1 - along, along], axis=1) * last,
    )


@register_gradient("CropAndResize")
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    (image, boxes, box_ind, crop_size), method = op.inputs, op.attrs["method"]
    shape = shape_of(ops, image)
    batch, height, width, channels = ops.array.unpack(shape, 4)
    y = _samples(ops, boxes[:, 0::2], height, crop_size[0], method)
    x = _samples(ops, boxes[:, 1::2], width, crop_size[1], method)
    inside = y.inside[:, :, None] & x.inside[:, None]
    grad = ops.math.select(inside[..., None], grad, 0)

    # The four pixels around each sample, along axes (row, column, box, y, x).
    lines = box_ind[:, None] * height + y.pixels
    cells = lines[:, None, :, :, None] * width + x.pixels[None, :, :, None]
    y_weights = y.weights[:, None, :, :, None]
    x_weights = x.weights[None, :, :, None]
    pixel_count = batch * height * width

    def of_image() -> Tensor:
        shares = (y_weights * x_weights)[..., None] * grad
        sums = ops.math.unsorted_segment_sum(shares, cells, pixel_count)
        return cast_to(ops, ops.array.reshape(sums, shape), image.dtype)

    def of_boxes() -> Tensor:
        pixels = ops.array.reshape(image, ops.array.pack([pixel_count, channels]))
        corners = cast_to(ops, ops.array.gather(pixels, cells, 0), np.float32)
        effects = ops.math.sum(corners * grad, -1)
        by_row = ops.math.sum(effects * x_weights, [1, 4])
        by_column = ops.math.sum(effects * y_weights, [0, 3])
        of_y = ops.math.mat_mul(by_row[1] - by_row[0], y.pull)
        of_x = ops.math.mat_mul(by_column[1] - by_column[0], x.pull)
        return ops.array.reshape(ops.array.pack([of_y, of_x], axis=2), [-1, 4])

    return of_image, of_boxes if method == "bilinear" else None, None, None


@shape_rule("CropAndResizeGradImage")
def _image_backprop_shape(
    grads: Spec, boxes: Spec, box_ind: Spec, image_size: Spec
) -> Shape:
    dims = described(image_size, 4)
    require(0 not in dims[1:3], f"image_size must have rows and columns, got {dims}")
    return (*dims[:3], _check_crops(grads, boxes, box_ind, dims[3]))


@shape_rule("CropAndResizeGradBoxes")
def _boxes_backprop_shape(
    grads: Spec, image: Spec, boxes: Spec, box_ind: Spec
) -> Shape:
    _check_crops(grads, boxes, box_ind, image_dims(image)[3])
    return boxes.with_shape((None, 4))


def _check_crops(grads: Spec, boxes: Spec, box_ind: Spec, channels: Dim) -> Dim:
    (count,) = box_ind.with_shape(boxes.with_shape((None, 4))[:1])
    image_dims(grads)
    return grads.with_shape((count, None, None, channels))[3]


def _corners(
    grads: Array, boxes: Array, box_ind: Array, shape: Sequence[int]
) -> tuple[Array, tuple[Array, ...], Array, Array]:
    """`grads` inside the image, and the four pixels around each sample.

    Their index has the axes (row, column, box, y, x). Then come the distances of each
    sample from its upper and from its left pixels.
    """
    require_in_range(box_ind, shape[0], "box_ind")
    y, y_inside = _positions(boxes[:, 0::2], shape[1], grads.shape[1])
    x, x_inside = _positions(boxes[:, 1::2], shape[2], grads.shape[2])
    y, x, inside = y[:, :, None], x[:, None], y_inside[:, :, None] & x_inside[:, None]
    rows, columns = (np.array([np.floor(at), np.ceil(at)], np.intp) for at in (y, x))
    index = box_ind[:, None, None], rows[:, None], columns[None]
    return np.where(inside[..., None], grads, 0), index, y % 1, x % 1


@kernel("CropAndResizeGradImage")
def _image_backprop(
    grads: Array,
    boxes: Array,
    box_ind: Array,
    image_size: Array,
    *,
    T: DType,
    method: str,
) -> Array:
    grads, index, down, across = _corners(grads, boxes, box_ind, image_size.tolist())
    if method == "nearest":
        down, across = nearest(down), nearest(across)
    *pixels, channels = image_size.tolist()
    sums = np.zeros((math.prod(pixels), channels), np.promote_types(T, np.float32))
    by_row = np.array([1 - down, down])[:, None, ..., None] * grads
    terms = np.array([1 - across, across])[..., None] * by_row
    places = np.ravel_multi_index(index, pixels).reshape(-1)
    combine_at(np.add, sums, places, terms.reshape(len(places), channels))
    return sums.reshape(*pixels, channels)


@kernel("CropAndResizeGradBoxes")
def _boxes_backprop(grads: Array, image: Array, boxes: Array, box_ind: Array) -> Array:
    grads, index, down, across = _corners(grads, boxes, box_ind, image.shape)
    corners = image[index].astype(np.float32)
    downward = ((corners[1] - corners[0]) * grads).sum(-1)
    rightward = ((corners[:, 1] - corners[:, 0]) * grads).sum(-1)
    by_row = (downward * np.array([1 - across, across])).sum((0, 3))
    by_column = (rightward * np.array([1 - down, down])).sum((0, 2))
    ends = []
    for slopes, size in zip((by_row, by_column), image.shape[1:3], strict=True):
        count = slopes.shape[1]
        along = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
        ends.append(slopes @ np.stack([1 - along, along], 1) * (size - 1))
    return np.stack(ends, 2).reshape(-1, 4)


no_gradient("CropAndResizeGradImage", "CropAndResizeGradBoxes")
