"""Windows from the attrs of pooling ops, and the reductions over them.

Pooling treats all axes alike, so a layout only names them. The Numba loop reads
within `Axis.bounds`, which are clipped to the input.
"""

import functools
import math
import operator
from typing import Any, Literal

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.compiled import can_compile, compiled
from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.jit.sizes import same, typical
from opwright.runtime.jit.tensors import (
    Amounts,
    Lazy,
    Stencil,
    Unsupported,
)
from opwright.runtime.kernels.common.windows import (
    Axis,
    Sizes,
    Sliding,
    Windows,
    paddings,
    per_axis,
)
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims

ATTRS = ("ksize", "strides", "padding", "explicit_paddings", "data_format")

# Input elements from which Numba searches the windows; see docs/compiler.md.
COMPILED_FROM = 500_000
_FEWEST_CHANNELS = 4  # for a compiled gradient, which works on a pixel at a time


def rank_of(attrs: dict[str, Any]) -> int:
    """The rank of the tensors in an op's layout."""
    layout = attrs.get("data_format", "NHWC")
    return 5 if layout == "NCHW_VECT_C" else len(layout)


def pooled(dims: Dims, attrs: dict[str, Any]) -> Dims:
    """The shape that pooling gives."""
    if None in attrs["ksize"] or None in attrs["strides"]:
        return (None,) * len(dims)
    sliding, window = _sliding(**attrs)
    return sliding.output_dims(dims, window)


def windows_over(shape: Sizes, attrs: dict[str, Any]) -> Windows:
    """The windows over a tensor that `pooled` has accepted."""
    sliding, window = _sliding(**attrs)
    return sliding.over(shape, window)


@functools.lru_cache(maxsize=128)
def _sliding(
    ksize: Sizes,
    strides: Sizes,
    padding: str,
    explicit_paddings: Sizes = (),
    data_format: str = "NHWC",
    **_: Any,
) -> tuple[Sliding, Sizes]:
    layout = data_format.removesuffix("_VECT_C")
    lanes = () if layout == data_format else (1,)
    window = per_axis("ksize", ksize, layout) + lanes
    steps = per_axis("strides", strides, layout) + lanes
    amounts = paddings(padding, explicit_paddings, layout)
    require(
        all(amount < window[place // 2] for place, amount in enumerate(amounts)),
        f"explicit_paddings must be less than ksize, {list(ksize)}, so that no window "
        f"holds only padding, got {list(amounts)}",
    )
    return Sliding(steps, (1,) * len(steps), padding, amounts), window


def lowered(x: Lazy, combining: Literal["mean", "max"], attrs: dict[str, Any]) -> Lazy:
    """Pools a lazy tensor."""
    sliding, window = _sliding(**attrs)
    axes = sliding.stencil_axes(x.shape, window)
    if any(axis.window * axis.stride > 1 for axis in (axes[0], axes[-1])):
        raise Unsupported("it pools over the first axis or the last")
    if typical(x.shape[-1], 3) < 3:
        raise Unsupported("NumPy is faster for so few channels")
    amounts = map(sliding.padding_of, range(x.ndim), x.shape, window)
    is_padded = not all(same(n, 0) for both in amounts for n in both)
    if combining == "max":
        return Stencil(x, "max", axes[1:-1], -math.inf if is_padded else None)
    if is_padded:
        return Stencil(x, "mean", axes[1:-1], 0)
    return Stencil(x, "sum", axes[1:-1], None) / math.prod(window)


def tiling(windows: Windows) -> tuple[Sizes, Amounts]:
    """For windows that do not overlap: the shape that splits them, and the remainder.

    The shape has the windows and then their elements, for each axis in turn.
    """
    if windows.is_padded or any(a.stride != a.window for a in windows.axes):
        raise Unsupported("its windows overlap, or are padded")
    if windows.shape[-1] < _FEWEST_CHANNELS:
        raise Unsupported(f"it has under {_FEWEST_CHANNELS} channels")
    shape = tuple(size for a in windows.axes for size in (a.length, a.window))
    return shape, tuple((0, a.size - a.length * a.window) for a in windows.axes)


def untiled(x: Lazy, left_out: Amounts) -> Lazy:
    """Undoes the shape of a `tiling`, with zeros for what that leaves out."""
    return x.reshape(list(map(operator.mul, x.shape[::2], x.shape[1::2]))).pad(left_out)


def reduce_windows(ufunc: np.ufunc, x: Array, windows: Windows, initial: Any) -> Array:
    """Reduces each window with `np.add` or `np.fmax`, starting from `initial`."""
    moving = [place for place, axis in enumerate(windows.axes) if not axis.is_identity]
    for place in moving or [0]:  # a box is reduced one axis at a time
        x = _reduce_along(ufunc, x, place, windows.axes[place], initial)
    return x


def _reduce_along(
    ufunc: np.ufunc, x: Array, place: int, axis: Axis, first: Any
) -> Array:
    result = np.full(
        (*x.shape[:place], axis.length, *x.shape[place + 1 :]), first, x.dtype
    )
    source, target = x.swapaxes(0, place), result.swapaxes(0, place)
    if axis.length < axis.window:  # few large windows, as in global pooling
        for window, (start, stop) in enumerate(axis.bounds().T):
            ufunc.reduce(source[start:stop], out=target[window], initial=first)
    else:
        for _, outputs, inputs in axis.taps():
            ufunc(target[outputs], source[inputs], out=target[outputs])
    return result


def spread(grad: Array, windows: Windows) -> Array:
    """For each input element, the sum of `grad` over the windows that hold it."""
    for place, axis in reversed(list(enumerate(windows.axes))):
        if not axis.is_identity:
            shape = (*grad.shape[:place], axis.size, *grad.shape[place + 1 :])
            source, grad = grad.swapaxes(0, place), np.zeros(shape, grad.dtype)
            for _, outputs, inputs in axis.taps():
                grad.swapaxes(0, place)[inputs] += source[outputs]
    return grad


def first_matches(x: Array, wanted: Array, windows: Windows) -> Array:
    """Where in `x.flat` each window first equals its element of `wanted`, or -1."""
    found = np.full(windows.shape, -1)
    if x.size >= COMPILED_FROM and windows.is_planar and can_compile(x):
        arrays = map(np.ascontiguousarray, (x, wanted))
        in_parallel(_match_rows, found.shape[1], *arrays, *_bounds(windows), found)
        return found
    places = np.arange(x.size).reshape(x.shape)
    for _, outputs, inputs in reversed(list(windows.taps())):
        np.copyto(found[outputs], places[inputs], where=x[inputs] == wanted[outputs])
    return found


def _bounds(windows: Windows) -> tuple[Array, Array]:
    return windows.axes[1].bounds(), windows.axes[2].bounds()


@compiled()
def _match_rows(
    start: int, stop: int, x: Array, wanted: Array, ys: Array, xs: Array, found: Array
) -> None:
    images, height, width, channels = x.shape
    for image in range(images):
        for row in range(start, stop):
            for column in range(found.shape[2]):
                places, goal = found[image, row, column], wanted[image, row, column]
                # Backwards, so that the first match is written last.
                for down in range(ys[1, row] - 1, ys[0, row] - 1, -1):
                    for across in range(xs[1, column] - 1, xs[0, column] - 1, -1):
                        pixel = ((image * height + down) * width + across) * channels
                        for c in range(channels):
                            matches = x[image, down, across, c] == goal[c]
                            places[c] = pixel + c if matches else places[c]
