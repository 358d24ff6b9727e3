"""Windows that slide over a tensor: convolution, pooling, dilation and patches.

`Sliding` is what an op's attrs say, and serves shape rules. Laid over a known shape it
gives `Windows`, with which kernels read and write. A tap is one position within the
window; taken in every window at once, it is a strided slice of the input.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array
from opwright.runtime.jit.sizes import maximum
from opwright.runtime.jit.tensors import StencilAxis
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Dim, Dims

Sizes: TypeAlias = tuple[int, ...]


class Tap(NamedTuple):
    """One filter position, `offset`, at which the windows `outputs` read `inputs`."""

    offset: Sizes
    outputs: tuple[slice, ...]
    inputs: tuple[slice, ...]


class Axis(NamedTuple):
    """The `length` windows along one axis. The first starts `before` elements early."""

    size: int
    window: int
    stride: int
    dilation: int
    before: int
    length: int

    @property
    def reach(self) -> int:
        """The effective size of a window, with its dilation."""
        return _reach(self.window, self.dilation)

    @property
    def after(self) -> int:
        """How far the last window runs past the end."""
        end = (self.length - 1) * self.stride + self.reach - self.before
        return max(end - self.size, 0)

    @property
    def is_identity(self) -> bool:
        """Whether each element is a window of its own."""
        return self.window == self.stride == 1 and self.length == self.size

    def bounds(self) -> Array:
        """The start and the stop of each window, clipped to the input: two rows."""
        starts = np.arange(self.length) * self.stride - self.before
        return np.clip([starts, starts + self.reach], 0, self.size)

    def reads(self) -> Array:
        """The index that each window (a row) reads at each offset; -1 for padding."""
        starts = np.arange(self.length)[:, None] * self.stride - self.before
        indices = starts + np.arange(self.window) * self.dilation
        return np.where((indices >= 0) & (indices < self.size), indices, -1)

    def taps(self) -> Iterator[tuple[int, slice, slice]]:
        """The parts of each `Tap`, without those that only ever read padding."""
        lowest = (self.before - (self.length - 1) * self.stride) // self.dilation
        highest = (self.before + self.size - 1) // self.dilation
        for offset in range(max(lowest, 0), min(highest + 1, self.window)):
            shift = offset * self.dilation - self.before
            first = max(-(shift // self.stride), 0)
            last = min((self.size - 1 - shift) // self.stride, self.length - 1)
            if first <= last:
                start, end = first * self.stride + shift, last * self.stride + shift
                yield offset, slice(first, last + 1), slice(start, end + 1, self.stride)


class Windows:
    """Windows over every axis of a tensor. `shape` holds their number along each."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = tuple(axes)
        self.shape = tuple(axis.length for axis in axes)
        self.is_padded = any(axis.before or axis.after for axis in axes)
        self.is_identity = all(axis.is_identity for axis in axes)
        self.is_planar = len(axes) == 4 and axes[0].is_identity and axes[3].is_identity
        """Whether they move only over the height and width of NHWC images."""

    @property
    def reads(self) -> tuple[Array, ...]:
        """`Axis.reads` for the spatial axes of a channels-last tensor."""
        return tuple(axis.reads() for axis in self.axes[1:-1])

    def taps(self) -> Iterator[Tap]:
        """The window's positions, in row-major order."""
        for parts in itertools.product(*(axis.taps() for axis in self.axes)):
            yield Tap(*zip(*parts, strict=True))

    def padded(self, x: Array) -> Array:
        """`x` with zeros wherever a window leaves it."""
        if not self.is_padded:
            return x
        shape = tuple(axis.before + axis.size + axis.after for axis in self.axes)
        require_fits(shape, x.dtype)
        padded = np.zeros(shape, x.dtype)
        padded[tuple(slice(a.before, a.before + a.size) for a in self.axes)] = x
        return padded

    def patches(self, x: Array) -> Array:
        """A view of channels-last `x` shaped `(batch, *windows, *window, channels)`."""
        spatial = self.axes[1:-1]
        if 0 in self.shape:
            window = [axis.window for axis in spatial]
            return np.zeros((*self.shape[:-1], *window, self.shape[-1]), x.dtype)
        everywhere = np.lib.stride_tricks.sliding_window_view(
            self.padded(x), [axis.reach for axis in self.axes]
        )
        starts = (slice(None, None, axis.stride) for axis in self.axes)
        within = (slice(None, None, axis.dilation) for axis in spatial)
        chosen: tuple[slice | int, ...] = (*starts, 0, *within, 0)
        return np.moveaxis(everywhere[chosen], x.ndim - 1, -1)


class Sliding(NamedTuple):
    """The strides, dilations and padding of each axis. `paddings` holds pairs."""

    strides: Sizes
    dilations: Sizes
    padding: str
    paddings: Sizes = ()

    def output_dims(self, dims: Dims, window: Dims) -> Dims:
        """The number of windows along each axis, as far as it is known."""
        return tuple(map(self._length, itertools.count(), dims, window))

    def over(self, shape: Sizes, window: Sizes) -> Windows:
        """The windows over a tensor whose shape `output_dims` has accepted."""
        return _windows(self, tuple(map(int, shape)), tuple(map(int, window)))

    def padding_of(self, axis: int, size: int, window: int) -> tuple[int, int]:
        """The zeros before and after an axis. `size` may be symbolic."""
        if self.padding != "SAME":
            before, after = self.paddings[2 * axis : 2 * axis + 2] or (0, 0)
            return before, after
        reach = _reach(window, self.dilations[axis])
        total = maximum(reach - 1 - (size - 1) % self.strides[axis], 0)
        return total // 2, (total + 1) // 2

    def stencil_axes(self, shape: Sizes, window: Sizes) -> list[StencilAxis]:
        """The windows along every axis of a lazy tensor."""
        return [
            StencilAxis(
                taps,
                self.strides[axis],
                self.dilations[axis],
                self.padding_of(axis, size, taps)[0],
                cast(int, self._length(axis, size, taps)),
            )
            for axis, (size, taps) in enumerate(zip(shape, window, strict=True))
        ]

    def _length(self, axis: int, size: Dim, window: Dim) -> Dim:
        stride = self.strides[axis]
        if size is not None and self.padding == "SAME":
            return -(-size // stride)
        if size is None or window is None:
            return None
        padded = size + sum(self.paddings[2 * axis : 2 * axis + 2])
        reach = _reach(window, self.dilations[axis])
        if reach - padded >= 2 * stride:  # a nearer miss gives no windows, not an error
            raise InvalidArgumentError(
                f"a window must fit in the padded input, but one that spans {reach} "
                f"elements meets an axis of {padded}"
            )
        return max((padded - reach) // stride + 1, 0)

    def _axis(self, axis: int, size: int, window: int) -> Axis:
        stride, reach = self.strides[axis], _reach(window, self.dilations[axis])
        require(reach < 2**63, f"a window must span under 2**63 elements, got {reach}")
        length = self._length(axis, size, window) or 0
        before, _ = self.padding_of(axis, size, window)
        return Axis(size, window, stride, self.dilations[axis], before, length)


@functools.lru_cache(maxsize=512)
def _windows(sliding: Sliding, shape: Sizes, window: Sizes) -> Windows:
    return Windows(list(map(sliding._axis, itertools.count(), shape, window)))


def _reach(window: int, dilation: int) -> int:
    return (window - 1) * dilation + 1


def per_axis(name: str, values: Sizes, layout: str) -> Sizes:
    """Checks an attr that has a positive entry for each axis of `layout`."""
    require(
        len(values) == len(layout) and min(values) > 0,
        f"{name} must hold {len(layout)} positive numbers, one for each axis of "
        f"{layout}, got {list(values)}",
    )
    return values


def spatial(name: str, values: Sizes, layout: str) -> Sizes:
    """As `per_axis`, for an attr that leaves the batch and the channels alone."""
    per_axis(name, values, layout)
    require(
        values[0] == values[layout.index("C")] == 1,
        f"{name} must be 1 for the batch and the channels of {layout}, "
        f"got {list(values)}",
    )
    return values


def paddings(padding: str, explicit_paddings: Sizes, layout: str) -> Sizes:
    """Checks `explicit_paddings`: the amounts before and after each axis."""
    got = f"got {list(explicit_paddings)}"
    if padding != "EXPLICIT":
        require(
            not explicit_paddings,
            f"explicit_paddings must be empty unless padding is EXPLICIT, {got}",
        )
        return ()
    require(
        len(explicit_paddings) == 2 * len(layout) and min(explicit_paddings) >= 0,
        f"explicit_paddings must hold {2 * len(layout)} numbers, none negative, {got}",
    )
    channels = 2 * layout.index("C")
    require(
        not any(explicit_paddings[:2] + explicit_paddings[channels : channels + 2]),
        f"explicit_paddings must be 0 for the batch and channels of {layout}, {got}",
    )
    return explicit_paddings


def described(sizes: Spec, rank: int) -> Dims:
    """The shape of this rank that the vector `sizes` describes."""
    sizes.with_shape((rank,))
    return (None,) * rank if sizes.size is None else sizes.as_shape()


def lowest(storage: np.dtype[Any]) -> Any:
    """The lowest finite number of a dtype, from which a window's maximum starts."""
    limits = np.iinfo(storage) if dtypes.is_integer(storage) else dtypes.finfo(storage)
    return limits.min
