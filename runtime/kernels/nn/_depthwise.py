"""The arithmetic of depthwise convolution, with the channels last.

A filter is shaped `(*window, output channels)`. The compiled loops take every index
from `Windows.reads` or from an array's own shape, so none can be out of range.
"""

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.compiled import can_compile, compiled
from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.kernels.common.windows import Windows

# Output elements from which the gradients are compiled.
COMPILED_FROM = 25_000


def convolve(x: Array, filter: Array, windows: Windows) -> Array:
    """Each channel of `x`, filtered into one output channel or several."""
    x = _repeated(x, filter.shape[-1])
    output = np.zeros((*windows.shape[:-1], filter.shape[-1]), x.dtype)
    for offset, outputs, inputs in windows.taps():
        output[outputs[:-1]] += x[inputs[:-1]] * filter[offset[1:-1]]
    if windows.is_padded and not np.isfinite(filter).all():
        # As in any convolution, the padding is zeros, and 0 times infinity is NaN.
        ones = np.ones([axis.size for axis in windows.axes], bool)
        is_padding = ~windows.patches(ones)[:1, ..., :1]
        output += np.where(is_padding, 0 * filter, 0).sum((*range(-filter.ndim, -1),))
    return output


def backprop_input(filter: Array, grad: Array, windows: Windows) -> Array:
    """Spreads `grad` back over the windows."""
    *sizes, channels = (axis.size for axis in windows.axes)
    result = np.zeros((*sizes, grad.shape[-1]), grad.dtype)
    if _is_compiled(grad, windows):
        arrays = map(np.ascontiguousarray, (grad, filter))
        in_parallel(_spread_images, len(grad), *arrays, *windows.reads, result)
    else:
        for offset, outputs, inputs in windows.taps():
            result[inputs[:-1]] += grad[outputs[:-1]] * filter[offset[1:-1]]
    if channels == grad.shape[-1]:
        return result
    summed: Array = result.reshape(*sizes, channels, -1).sum(-1)
    return summed


def backprop_filter(x: Array, grad: Array, windows: Windows) -> Array:
    """For each tap and output channel, the sum of `grad` times what the tap read."""
    x = _repeated(x, grad.shape[-1])
    window = [axis.window for axis in windows.axes[1:-1]]
    result = np.zeros((*window, grad.shape[-1]), x.dtype)
    if _is_compiled(grad, windows):
        arrays = map(np.ascontiguousarray, (x, grad))
        in_parallel(_correlate_taps, window[0], *arrays, *windows.reads, result)
        return result
    for offset, outputs, inputs in windows.taps():
        products = x[inputs[:-1]] * grad[outputs[:-1]]
        result[offset[1:-1]] = products.sum(tuple(range(x.ndim - 1)))
    return result


def _repeated(x: Array, channels: int) -> Array:
    """`x` with each channel once for every output channel that it feeds."""
    return x if x.shape[-1] == channels else x.repeat(channels // x.shape[-1], -1)


def _is_compiled(output: Array, windows: Windows) -> bool:
    return output.size >= COMPILED_FROM and windows.is_planar and can_compile(output)


@compiled()
def _spread_images(
    start: int, stop: int, grad: Array, filter: Array, ys: Array, xs: Array, x: Array
) -> None:
    for image in range(start, stop):
        for row in range(len(ys)):
            for column in range(len(xs)):
                pixel = grad[image, row, column]
                for i in range(ys.shape[1]):
                    for j in range(xs.shape[1]):
                        down, across = ys[row, i], xs[column, j]
                        if down >= 0 and across >= 0:
                            for c in range(len(pixel)):
                                x[image, down, across, c] += pixel[c] * filter[i, j, c]


@compiled()
def _correlate_taps(
    start: int, stop: int, x: Array, grad: Array, ys: Array, xs: Array, filter: Array
) -> None:
    sums = np.empty_like(filter[0])  # a row at a time, so that long sums do not drift
    for image in range(len(grad)):
        for row in range(len(ys)):
            for i in range(start, stop):
                sums.fill(0)
                for column in range(len(xs)):
                    pixel = grad[image, row, column]
                    for j in range(xs.shape[1]):
                        down, across = ys[row, i], xs[column, j]
                        if down >= 0 and across >= 0:
                            for c in range(len(pixel)):
                                sums[j, c] += x[image, down, across, c] * pixel[c]
                for j in range(len(sums)):
                    for c in range(sums.shape[1]):
                        filter[i, j, c] += sums[j, c]
