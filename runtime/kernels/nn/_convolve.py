"""The arithmetic of convolution and its two transposes, with the channels last.

A filter is shaped `(*window, channels / groups, output channels)`. One group is a
matrix product; one channel to a group is a depthwise convolution.
"""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.buffer_pool import aligned_empty
from opwright.runtime.compute.matmul import matmul
from opwright.runtime.compute.precision import widened
from opwright.runtime.compute.sums import accumulator
from opwright.runtime.jit.sizes import bounds, is_static, typical
from opwright.runtime.jit.tensors import (
    Lazy,
    Leaf,
    Matmul,
    Stencil,
    StencilAxis,
    Unsupported,
    WinogradConvolution,
)
from opwright.runtime.kernels.common.windows import Sizes, Sliding, Windows
from opwright.runtime.kernels.nn import _depthwise

# Patches are copied this many elements at a time, so a large batch needs little memory.
BLOCK = 2**21
# Beyond this growth, the plain path checks that the padded input fits in memory.
_MOST_PADDING = 64
# With fewer channels Winograd's transforms cost what it saves, and with fewer pixels
# its larger weights do.
WINOGRAD_CHANNELS, WINOGRAD_PIXELS = 32, 144
_LARGE_FILTER = 2**16  # input channels times output channels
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
    *taps, depth, channels = map(int, filter.shape)
    axes = sliding.stencil_axes(x.shape, (1, *taps, 1))[1:-1]
    groups, lengths = int(x.shape[-1]) // depth, tuple(axis.length for axis in axes)
    if groups > 1 and depth == 1:
        each = x.reshape((*x.shape, 1)).broadcast((*x.shape, channels // groups))
        x = x if channels == groups else each.reshape((*x.shape[:-1], channels))
        return Stencil(x, "weigh", axes, 0, filter)
    if groups == 1 and _suits_winograd(x.shape[0], axes, filter):
        return WinogradConvolution(x, filter, tuple(a.before for a in axes), lengths)
    patches = _lowered_patches(x, taps, sliding)
    if groups == 1:
        return Matmul(patches, filter, 0, len(taps) + 1)
    patches = patches.reshape((*patches.shape[:-1], groups, depth))
    filter = filter.reshape((*taps, depth, groups, channels // groups))
    sums = Matmul(_groups_first(patches), _groups_first(filter), 1, len(taps) + 1)
    together = sums.transpose((*range(1, sums.ndim - 1), 0, -1))
    return together.reshape((x.shape[0], *lengths, channels))


def _suits_winograd(images: int, axes: Sequence[StencilAxis], filter: Lazy) -> bool:
    sides, (*taps, depth, channels) = [axis.length for axis in axes], filter.shape
    if taps != [3, 3] or any(axis.stride > 1 or axis.dilation > 1 for axis in axes):
        return False
    # Only large filters lose much on small images, so only they are worth a guard.
    pixels, source = images * math.prod(sides), filter.base
    if depth * channels < _LARGE_FILTER:
        pixels = typical(pixels, WINOGRAD_PIXELS)
    return (
        min(depth, channels) >= WINOGRAD_CHANNELS
        and all(typical(side, 4) >= 4 for side in sides)
        and pixels >= WINOGRAD_PIXELS
        and isinstance(source, Leaf)
        and source.shape in (filter.shape, (3, 3, channels, depth))
        and source.satisfies(_is_safe_for_winograd)
    )


def _is_safe_for_winograd(filter: Array) -> bool:
    """Whether the filter has no zeros and mixed signs, so that rounding is harmless.

    The transform mixes the pixels of a window, so one whose weight is 0 would still add
    rounding error. That could also turn a sum of positive terms negative.
    """
    taps = widened(filter).reshape(9, *filter.shape[2:])
    if not taps.all():
        return False
    is_mixed = (taps.min(0) < 0) & (taps.max(0) > 0)
    # Along both axes, since the gradient uses the filter transposed.
    return bool(is_mixed.any(0).all() and is_mixed.any(1).all())


def _lowered_patches(x: Lazy, taps: Sequence[int], sliding: Sliding) -> Lazy:
    window = 1, *taps, 1
    axes = sliding.stencil_axes(x.shape, window)[1:-1]
    amounts = list(map(sliding.padding_of, range(x.ndim), x.shape, window))
    # With a stride, the padding depends on the size. The most that it can be is added.
    most = tuple((int(bounds(a)[1]), int(bounds(b)[1])) for a, b in amounts)
    padded, lengths = x.pad(most), tuple(axis.length for axis in axes)
    outputs = x.shape[0] * math.prod(lengths) * x.shape[-1]
    if max(map(sum, most)) > 6 and padded.size > _MOST_PADDING * (x.size + outputs):
        raise Unsupported("it is mostly padding")
    for axis, (before, after) in enumerate(amounts):
        if not is_static(before):
            start = most[axis][0] - before
            padded = padded.sliced(axis, start, before + x.shape[axis] + after)
    _, strides, gaps, *_ = zip(*axes, strict=True)
    return padded.windows(lengths, tuple(taps), strides, gaps)


def _largest_divisor(size: int, most: int) -> int:
    return next((n for n in range(min(size, most), 0, -1) if size % n == 0), 1)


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
        raise Unsupported("it has groups, or its strides skip pixels")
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
        raise Unsupported("it has more padding than its filter reaches")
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
    shape = tuple(map(int, shape))
    if x.shape[-1] != shape[-2]:
        raise Unsupported("it has groups")
    patches, pixel_axes = _lowered_patches(x, shape[:-2], sliding), x.ndim - 1
    # A part has about as many pixels as the filter has rows, or more. All the parts'
    # products are then no larger than `grad`.
    most = max(_CACHED_PIXELS, math.prod(shape[:-1]))
    cut = next(
        a for a in range(pixel_axes) if math.prod(grad.shape[a + 1 : -1]) <= most
    )
    size, inner = int(grad.shape[cut]), int(math.prod(grad.shape[cut + 1 : -1]))
    together = _largest_divisor(size, most // inner)
    if 4 * together < min(size, most // inner):
        raise Unsupported("its pixels do not divide into parts that fit the cache")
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
    return windows, int(shape[-1]) // int(filter_shape[-2])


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
