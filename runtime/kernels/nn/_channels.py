"""The channel axis: second in a layout that starts with "NC", and otherwise last."""

import math
from typing import Any, TypeVar

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute import sums
from opwright.runtime.jit.tensors import Lazy, Reducer

Item = TypeVar("Item")
Images = TypeVar("Images", Array, Lazy)

# NumPy starts its inner loop anew for each row, so shorter rows are joined.
_SHORT_ROW = 256
_JOINED_FROM = 16_384


def channel_axis(layout: str) -> int:
    """The channel axis of a layout: 1 or -1."""
    return 1 if layout.startswith("NC") else -1


def to_last(items: tuple[Item, ...], layout: str, each: int = 1) -> tuple[Item, ...]:
    """Reorders `each` items per axis from `layout` to channels last."""
    if channel_axis(layout) == -1:
        return items
    return items[:each] + items[2 * each :] + items[each : 2 * each]


def from_last(items: tuple[Item, ...], layout: str) -> tuple[Item, ...]:
    """Undoes `to_last`."""
    return items if channel_axis(layout) == -1 else (items[0], items[-1], *items[1:-1])


def channels_last(x: Images, layout: str) -> Images:
    """A view of `x`, which is in `layout`, with the channels last."""
    return x if channel_axis(layout) == -1 else x.transpose((0, *range(2, x.ndim), 1))


def in_layout(x: Images, layout: str) -> Images:
    """Undoes `channels_last`."""
    return (
        x if channel_axis(layout) == -1 else x.transpose((0, -1, *range(1, x.ndim - 1)))
    )


def by_channel(
    ufunc: np.ufunc, x: Array, vector: Array, layout: str, overwrite: bool = False
) -> Array:
    """Combines each element of `x` with the element of `vector` for its channel."""
    shape, channels = x.shape, len(vector)
    if channel_axis(layout) == 1:
        vector = vector.reshape(channels, *[1] * (x.ndim - 2))
    elif channels < _SHORT_ROW and x.size >= _JOINED_FROM and x.flags.c_contiguous:
        joined = math.gcd(x.size // channels, 64)
        x, vector = x.reshape(-1, joined * channels), np.tile(vector, joined)
    result: Array = ufunc(x, vector, out=x if overwrite else None)
    return result.reshape(shape)


def _other_axes(x: Array, layout: str) -> sums.Axes:
    return tuple(
        axis for axis in range(x.ndim) if axis != channel_axis(layout) % x.ndim
    )


def channel_sums(x: Array, layout: str) -> Any:
    """The sum of each channel's elements."""
    axes = _other_axes(x, layout)
    return sums.without_overflow(lambda x: sums.total(x, axes), x, x.size)


def channel_means(x: Array, layout: str) -> Any:
    """The mean of each channel's elements."""
    return sums.mean(x, _other_axes(x, layout))


def along_channels(vector: Lazy, rank: int, layout: str) -> Lazy:
    """`vector`, shaped to broadcast with a tensor of `rank` in `layout`."""
    after = rank - 2 if channel_axis(layout) == 1 else 0
    return vector.reshape((*vector.shape, *[1] * after))


def lowered_sums(x: Lazy, layout: str, function: Reducer = "sum") -> Lazy:
    """Each channel's sum or mean, shaped to broadcast with `x`."""
    return x.reduce(function, set(range(x.ndim)) - {channel_axis(layout) % x.ndim})
