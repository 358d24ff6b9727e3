"""The arithmetic of convolution and its two transposes, with the channels last.

A filter is shaped `(*window, channels / groups, output channels)`. One group is a
matrix product; one channel to a group is a depthwise convolution.
"""

import math
import operator
from collections.abc import Iterable, Iterator

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.buffer_pool import aligned_empty
from opwright.runtime.compute.matmul import matmul
from opwright.runtime.compute.sums import accumulator
from opwright.runtime.jit.tensors import (
    Lazy,
    Matmul,
    Stencil,
    StencilResult,
    Unsupported,
    WinogradConvolution,
)
from opwright.runtime.jit.views import largest_divisor
from opwright.runtime.kernels.common.windows import Sizes, Sliding, Windows
from opwright.runtime.kernels.nn import _depthwise

# Patches are copied this many elements at a time, so a large batch needs little memory.
BLOCK = 2**21
# Beyond this growth, the plain path checks that the padded input fits in memory.
_MOST_PADDING = 64
# With fewer channels Winograd's transforms cost what it saves, and with fewer pixels
# its larger weights do.
WINOGRAD_CHANNELS, WINOGRAD_PIXELS = 32, 144
_CACHED_PIXELS = 2**10


def convolve(x: Array, filter: Array, sliding: Sliding) -> Array:
    """The sum of each window of `x`, weighted by `filter`."""
    windows, groups = _plan(sliding, x.shape, filter.shape)
    shape = (*windows.shape[:-1], filter.shape[-1])
    if not x.size or 0 in shape:
        return np.zeros(shape, x.dtype)
    if groups > 1 and filter.shape[-2] == 1:
        return _depthwise.convolve(x, filter[..., 0, :], windows)
    if groups > 1:
        parts = [convolve(*each, sliding) for each in _split(groups, x, filter)]
        return np.concatenate(parts, axis=-1)
    weights = _rows(filter)
    output = aligned_empty(shape, x.dtype)
    for block, patches in _patch_matrices(x, windows):
        np.matmul(patches, weights, out=_rows(output[block]))
    return output


def lowered(x: Lazy, filter: Lazy, sliding: Sliding) -> Lazy:
    """`convolve` on lazy tensors."""
    windows, groups = _plan(sliding, x.shape, filter.shape)
    *taps, depth, channels = filter.shape
    if 0 in windows.shape:
        raise Unsupported
    if groups > 1 and depth == 1 and windows.is_planar:
        each = x.reshape((*x.shape, 1)).broadcast((*x.shape, channels // groups))
        x = x if channels == groups else each.reshape((*x.shape[:-1], channels))
        return StencilResult(
            x, Stencil("weigh", windows.reads[0], windows.reads[1]), filter
        )
    if groups == 1 and filter.is_known and _suits_winograd(windows, filter.shape):
        before = tuple(axis.before for axis in windows.axes[1:-1])
        return WinogradConvolution(x, filter, before, windows.shape[1:-1])
    patches = _lowered_patches(x, windows)
    if groups == 1:
        return Matmul(patches, filter, 0, len(taps) + 1)
    patches = patches.reshape((*patches.shape[:-1], groups, depth))
    filter = filter.reshape((*taps, depth, groups, channels // groups))
    sums = Matmul(_groups_first(patches), _groups_first(filter), 1, len(taps) + 1)
    together = sums.transpose((*range(1, sums.ndim - 1), 0, -1))
    return together.reshape((*windows.shape[:-1], channels))


def _suits_winograd(windows: Windows, filter: Sizes) -> bool:
    images, *sides, _ = windows.shape
    return (
        filter[:-2] == (3, 3)
        and all(axis.stride == axis.dilation == 1 for axis in windows.axes)
        and min(filter[-2:]) >= WINOGRAD_CHANNELS
        and min(sides) >= 4
        and images * math.prod(sides) >= WINOGRAD_PIXELS
    )


def _lowered_patches(x: Lazy, windows: Windows) -> Lazy:
    _, taps, strides, gaps, _, lengths = zip(*windows.axes[1:-1], strict=True)
    padded = x.pad(tuple((axis.before, axis.after) for axis in windows.axes))
    if padded.size > _MOST_PADDING * (x.size + math.prod(windows.shape)):
        raise Unsupported
    return padded.windows(lengths, taps, strides, gaps)


def lowered_backprop_input(
    shape: Sizes, filter: Lazy, grad: Lazy, sliding: Sliding
) -> Lazy:
    """A convolution of `grad` with the flipped filter.

    With a stride, each phase of the input meets only some taps. The phases are made
    side by side as channels, and then moved to their places.
    """
    windows, groups = _plan(sliding, shape, filter.shape)
    axes, rank, (channels, depth) = windows.axes[1:-1], grad.ndim - 2, filter.shape[-2:]
    if groups > 1 or any(
        a.stride > a.window or (a.stride > 1 and a.dilation > 1) for a in axes
    ):
        raise Unsupported
    strides = tuple(axis.stride for axis in axes)
    taps = [-(-axis.window // axis.stride) for axis in axes]
    filter = filter.pad((*((0, -a.window % a.stride) for a in axes), (0, 0), (0, 0)))
    filter = filter.reshape((*_interleaved(taps, strides), channels, depth))
    firsts, seconds = range(0, 2 * rank, 2), range(1, 2 * rank, 2)
    filter = filter.flipped(firsts).transpose((*firsts, -1, *seconds, -2))
    filter = filter.reshape((*taps, depth, math.prod(strides) * channels))
    amounts: list[int] = []
    for axis, count in zip(axes, taps, strict=True):
        last = (axis.before + axis.size - 1) // axis.stride
        early = (count - 1) * axis.dilation - axis.before // axis.stride
        amounts += early, last + 1 - axis.length
    if min(amounts) < 0:
        raise Unsupported
    ones = (1,) * grad.ndim
    flipped = Sliding(ones, sliding.dilations, "EXPLICIT", (0, 0, *amounts, 0, 0))
    phases = lowered(grad, filter, flipped)
    images, *lengths, _ = phases.shape
    phases = phases.reshape((images, *lengths, *strides, channels))
    order = _interleaved(range(1, rank + 1), range(rank + 1, 2 * rank + 1))
    sides = map(operator.mul, lengths, strides)
    result = phases.transpose((0, *order, -1)).reshape((images, *sides, channels))
    for place, axis in enumerate(axes, 1):
        result = result.sliced(place, axis.before % axis.stride, axis.size)
    return result


def lowered_backprop_filter(
    x: Lazy, shape: Sizes, grad: Lazy, sliding: Sliding
) -> Lazy:
    """A product for each part of `grad` that fits in the cache, and their sum."""
    windows, groups = _plan(sliding, x.shape, shape)
    if groups > 1:
        raise Unsupported
    patches, pixel_axes = _lowered_patches(x, windows), x.ndim - 1
    # A part has about as many pixels as the filter has rows, or more. All the parts'
    # products are then no larger than `grad`.
    most = max(_CACHED_PIXELS, math.prod(shape[:-1]))
    cut = next(
        a for a in range(pixel_axes) if math.prod(grad.shape[a + 1 : -1]) <= most
    )
    size, inner = grad.shape[cut], math.prod(grad.shape[cut + 1 : -1])
    together = largest_divisor(size, most // inner)
    if 4 * together < min(size, most // inner):
        raise Unsupported
    split = *grad.shape[:cut], size // together, together
    patches, grad = (y.reshape((*split, *y.shape[cut + 1 :])) for y in (patches, grad))
    parts, pixels = range(cut + 1), range(cut + 1, pixel_axes + 1)
    patches = patches.transpose((*parts, *range(pixels.stop, patches.ndim), *pixels))
    products = Matmul(patches, grad, len(parts), len(pixels))
    return products.reduce("sum", parts).reshape(shape)


def _interleaved(first: Iterable[int], second: Iterable[int]) -> list[int]:
    return [each for pair in zip(first, second, strict=True) for each in pair]


def _groups_first(x: Lazy) -> Lazy:
    return x.transpose((-2, *range(x.ndim - 2), -1))


def backprop_input(shape: Sizes, filter: Array, grad: Array, sliding: Sliding) -> Array:
    """Spreads `grad` back over the windows of an input of `shape`."""
    windows, groups = _plan(sliding, shape, filter.shape)
    if not grad.size or 0 in shape:
        return np.zeros(shape, grad.dtype)
    if groups > 1 and filter.shape[-2] == 1:
        return _depthwise.backprop_input(filter[..., 0, :], grad, windows)
    if groups > 1:
        part = (*shape[:-1], filter.shape[-2])
        parts = [
            backprop_input(part, *each, sliding)
            for each in _split(groups, filter, grad)
        ]
        return np.concatenate(parts, axis=-1)
    result, rows = np.zeros(shape, grad.dtype), _rows(grad)
    for tap in windows.taps():
        spread = rows @ filter[tap.offset[1:-1]].T
        result[tap.inputs] += spread.reshape(windows.shape)[tap.outputs]
    return result


def backprop_filter(x: Array, shape: Sizes, grad: Array, sliding: Sliding) -> Array:
    """The sum of the windows of `x`, weighted by `grad`: a filter of `shape`."""
    windows, groups = _plan(sliding, x.shape, shape)
    if not (x.size and grad.size):
        return np.zeros(shape, x.dtype)
    if groups > 1 and shape[-2] == 1:
        return _depthwise.backprop_filter(x, grad, windows).reshape(shape)
    if groups > 1:
        part = (*shape[:-1], shape[-1] // groups)
        parts = [
            backprop_filter(inputs, part, grads, sliding)
            for inputs, grads in _split(groups, x, grad)
        ]
        return np.concatenate(parts, axis=-1)
    result = np.zeros(shape, accumulator(x.dtype, grad.size // shape[-1]))
    for block, patches in _patch_matrices(x, windows):
        result += matmul(patches.T, _rows(grad[block])).reshape(shape)
    return result.astype(x.dtype, copy=False)


def _plan(sliding: Sliding, shape: Sizes, filter_shape: Sizes) -> tuple[Windows, int]:
    """The windows, and the number of groups."""
    windows = sliding.over(shape, (1, *filter_shape[:-2], 1))
    return windows, shape[-1] // filter_shape[-2]


def _split(groups: int, first: Array, second: Array) -> Iterator[tuple[Array, Array]]:
    """The channels of each group, in two arrays."""
    return zip(np.split(first, groups, -1), np.split(second, groups, -1), strict=True)


def _rows(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])


def _patch_matrices(
    x: Array, windows: Windows
) -> Iterator[tuple[tuple[slice, slice], Array]]:
    """Contiguous blocks of the output, each with its windows as a matrix's rows."""
    if windows.is_identity:
        yield (slice(None), slice(None)), _rows(x)
        return
    patches = windows.patches(x)
    batch, height = patches.shape[:2]
    rows = max(BLOCK // math.prod(patches.shape[2:]), 1)
    images = max(rows // height, 1)
    columns = math.prod(patches.shape[x.ndim - 1 :])
    for image in range(0, batch, images):
        for row in range(0, height, rows):
            block = slice(image, image + images), slice(row, row + rows)
            # Overlapping rows can be a view, which BLAS would not take.
            yield block, np.ascontiguousarray(patches[block]).reshape(-1, columns)
