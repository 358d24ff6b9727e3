"""Convolutions that add a step: several batch axes, or resizing and mirroring first."""

import math
from typing import Any

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.jit.lowering import Lowering
from opwright.runtime.kernels.nn._channels import channel_axis
from opwright.runtime.kernels.nn._convolution_ops import THRESHOLD, Convolution, work
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Dims

_PLAIN = Convolution("conv2d")
_LOWERING = Lowering(_PLAIN.lowered)

no_gradient("Conv", "FusedPadConv2D", "FusedResizeAndPadConv2D")


def _plain_attrs(
    rank: int,
    strides: tuple[int, ...],
    padding: str,
    data_format: str = "CHANNELS_LAST",
    dilations: tuple[int, ...] = (),
    explicit_paddings: tuple[int, ...] = (),
    **_: Any,
) -> dict[str, Any]:
    """The attrs of Conv2D or Conv3D for an input of `rank` with one batch axis."""
    axes = "DHW"[5 - rank :]
    return {
        "strides": strides,
        "padding": padding,
        "data_format": f"N{axes}C" if data_format == "CHANNELS_LAST" else f"NC{axes}",
        "dilations": dilations or (1,) * rank,
        "explicit_paddings": explicit_paddings,
    }


def _plain_convolution(x: Array, filter: Array, attrs: dict[str, Any]) -> Array:
    """What Conv2D or Conv3D would give."""
    is_large = x.dtype == np.float32 and work(x, filter) >= THRESHOLD
    output = _LOWERING.run([x, filter], attrs, np.float32) if is_large else None
    return _PLAIN.convolve(x, filter, **attrs) if output is None else output


def _centered(x: Array, filter: Array, attrs: dict[str, Any]) -> Array:
    """Convolves with `SAME` windows that skip half of what they would leave over."""
    if attrs["padding"] == "SAME":
        first = 2 if channel_axis(attrs["data_format"]) == 1 else 1
        for axis, window in enumerate(filter.shape[:-2], first):
            reach = (window - 1) * attrs["dilations"][axis] + 1
            spare = (x.shape[axis] - 1) % attrs["strides"][axis] + 1 - reach
            x = x[(*[slice(None)] * axis, slice(max(spare, 0) // 2, None))]
    return _plain_convolution(x, filter, attrs)


@shape_rule("Conv")
def _shape(
    input: Spec, filter: Spec, *, batch_dims: int, groups: int, **attrs: Any
) -> Shape:
    require(batch_dims >= 0, f"batch_dims must not be negative, got {batch_dims}")
    rank = input.rank - batch_dims + 1
    if rank not in (4, 5):
        input.refuse(f"have {batch_dims} batch axes, 2 or 3 spatial ones and channels")
    attrs, window = _plain_attrs(rank, **attrs), filter.with_rank(rank)
    dims = (None, *input.dims[batch_dims:])
    channels = dims[channel_axis(attrs["data_format"])]
    require(
        groups > 0
        and shapes.compatible((channels,), (shapes.product([groups, window[-2]]),)),
        f"the input's channels must be {groups} groups of the {window[-2]} that the "
        f"filter takes, got {channels}",
    )
    return *input.dims[:batch_dims], *_PLAIN.output_dims(dims, window, attrs)[1:]


@kernel("Conv")
@in_float32
def _convolve(input: Array, filter: Array, *, batch_dims: int, **attrs: Any) -> Array:
    batch = input.shape[:batch_dims]
    x = input.reshape(math.prod(batch), *input.shape[batch_dims:])
    plain = _plain_attrs(x.ndim, **attrs)
    output = (
        _centered(x, filter, plain)
        if x.ndim == 5
        else _plain_convolution(x, filter, plain)
    )
    return output.reshape(*batch, *output.shape[1:])


def _mirrored_shape(
    dims: Dims, paddings: Spec, filter: Spec, *, mode: str, **attrs: Any
) -> Shape:
    paddings.with_shape((4, 2))
    window, (batch, *sizes, channels) = filter.with_rank(4), dims
    shapes.same_size("the channels of input and filter", channels, window[2])
    padded: Dims = (None, None)
    if (margins := paddings.value) is not None:
        spare = [math.inf if n is None else n - (mode == "REFLECT") for n in sizes]
        require(
            margins.min() >= 0 and (margins.max(1) <= [0, *spare, 0]).all(),
            "paddings must be 0 for the batch and channels, and elsewhere from 0 to "
            f"what mode {mode} can mirror of {sizes}, got {margins.tolist()}",
        )
        padded = tuple(
            map(shapes.total, zip(sizes, *margins[1:3].T.tolist(), strict=True))
        )
    plain = _plain_attrs(4, **attrs)
    return _PLAIN.output_dims((batch, *padded, channels), window, plain)


@shape_rule("FusedPadConv2D")
def _padded_shape(input: Spec, paddings: Spec, filter: Spec, **attrs: Any) -> Shape:
    return _mirrored_shape(input.with_rank(4), paddings, filter, **attrs)


@shape_rule("FusedResizeAndPadConv2D")
def _resized_shape(input: Spec, size: Spec, *rest: Spec, **attrs: Any) -> Shape:
    batch, *old, channels = input.with_rank(4)
    size.with_shape((2,))
    new = (None, None) if size.size is None else size.as_shape()
    require(
        0 not in (*old, *new),
        f"the height and width must be positive, got {old} and size {list(new)}",
    )
    return _mirrored_shape((batch, *new, channels), *rest, **attrs)


@kernel("FusedPadConv2D")
@in_float32
def _pad_and_convolve(
    input: Array, paddings: Array, filter: Array, *, mode: str, **attrs: Any
) -> Array:
    padded = np.pad(input, paddings, "reflect" if mode == "REFLECT" else "symmetric")
    return _centered(padded, filter, _plain_attrs(4, **attrs))


@kernel("FusedResizeAndPadConv2D")
@in_float32
def _resize_and_convolve(
    input: Array, size: Array, *rest: Array, resize_align_corners: bool, **attrs: Any
) -> Array:
    for axis, new in enumerate(size.tolist(), start=1):
        old, gap = input.shape[axis], resize_align_corners and new > 1
        require_fits((max(input.size // old, 1), new, 4), input.dtype)
        at = np.arange(new, dtype=np.float32) * np.float32((old - gap) / (new - gap))
        before, after = (
            input.take(whole(at).astype(np.intp), axis, mode="clip")
            for whole in (np.floor, np.ceil)
        )
        input = before + (after - before) * (at % 1).reshape(-1, *[1] * (3 - axis))
    return _pad_and_convolve(input, *rest, **attrs)
