"""Greyscale dilation: convolution with sums for products and maxima for sums."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import size_of
from opwright.runtime.compute.precision import widened
from opwright.runtime.compute.sums import total
from opwright.runtime.kernels.common.windows import (
    Sizes,
    Sliding,
    Tap,
    Windows,
    lowest,
    spatial,
)
from opwright.runtime.kernels.nn._gradients import attrs_of
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims, same_size


def _sliding(strides: Sizes, rates: Sizes, padding: str, **_: Any) -> Sliding:
    steps = spatial("strides", strides, "NHWC")
    return Sliding(steps, spatial("rates", rates, "NHWC"), padding)


def _windows(input: Array, filter: Array, attrs: dict[str, Any]) -> Windows:
    return _sliding(**attrs).over(input.shape, (1, *filter.shape[:2], 1))


@shape_rule("Dilation2D")
def _shape(input: Spec, filter: Spec, **attrs: Any) -> Dims:
    dims, (*window, depth) = input.with_rank(4), filter.with_rank(3)
    require(0 not in window, f"filter must not be empty, got shape {filter.shape}")
    channels = same_size("the channels of input and filter", dims[3], depth)
    return (*_sliding(**attrs).output_dims(dims, (1, *window, 1))[:3], channels)


@kernel("Dilation2D")
def _dilate(input: Array, filter: Array, **attrs: Any) -> Array:
    windows = _windows(input, filter, attrs)
    output = widened(np.full(windows.shape, lowest(input.dtype), input.dtype))
    for tap, sums in _sums(input, filter, windows):
        np.fmax(output[tap.outputs], sums, out=output[tap.outputs])
    return output


def _sums(input: Array, filter: Array, windows: Windows) -> Iterator[tuple[Tap, Array]]:
    """The input plus the filter at each tap. Sums that are equal in its dtype tie."""
    for tap in windows.taps():
        yield tap, widened(input[tap.inputs] + filter[tap.offset[1:3]])


def _routed(
    input: Array, filter: Array, grad: Array, attrs: dict[str, Any]
) -> Iterator[tuple[Tap, Array]]:
    """Each tap, with `grad` for the windows that have their first maximum there."""
    windows, output = _windows(input, filter, attrs), _dilate(input, filter, **attrs)
    grad, unclaimed = widened(grad), np.ones(windows.shape, bool)
    for tap, sums in _sums(input, filter, windows):
        wins = (sums == output[tap.outputs]) & unclaimed[tap.outputs]
        unclaimed[tap.outputs] ^= wins
        yield tap, np.where(wins, grad[tap.outputs], 0)


@shape_rule("Dilation2DBackpropInput")
def _input_shape(input: Spec, filter: Spec, grad: Spec, **attrs: Any) -> Dims:
    grad.with_shape(_shape(input, filter, **attrs))
    return input.with_rank(4)


@kernel("Dilation2DBackpropInput")
def _backprop_input(input: Array, filter: Array, grad: Array, **attrs: Any) -> Array:
    result = widened(np.zeros_like(input))
    for tap, share in _routed(input, filter, grad, attrs):
        result[tap.inputs] += share
    return result


@shape_rule("Dilation2DBackpropFilter")
def _filter_shape(input: Spec, filter: Spec, grad: Spec, **attrs: Any) -> Dims:
    grad.with_shape(_shape(input, filter, **attrs))
    return filter.with_rank(3)


@kernel("Dilation2DBackpropFilter")
def _backprop_filter(input: Array, filter: Array, grad: Array, **attrs: Any) -> Array:
    result = widened(np.zeros_like(filter))
    for tap, share in _routed(input, filter, grad, attrs):
        result[tap.offset[1:3]] = total(widened(share), (0, 1, 2))
    return result


@register_gradient("Dilation2D")
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    (x, filter), attrs = op.inputs, attrs_of(op, "strides", "rates", "padding")
    return (
        lambda: ops.nn.dilation2d_backprop_input(x, filter, grad, **attrs),
        lambda: ops.nn.dilation2d_backprop_filter(x, filter, grad, **attrs),
    )


@register_gradient("Dilation2DBackpropInput", "Dilation2DBackpropFilter")
def _backprop_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    """Picks from `grad` the element to which each window sent its share."""
    x, filter, _ = op.inputs
    (rows, rows_inside), (columns, columns_inside) = (
        _reads(ops, op, a) for a in (1, 2)
    )

    def patches(image: Tensor) -> Tensor:  # (batch, row, i, column, j, channel)
        return ops.array.gather(ops.array.gather(image, columns, 2), rows, 1)

    inside = rows_inside[:, :, None, None, None] & columns_inside[:, :, None]
    sums = ops.math.select(inside, patches(x) + filter[:, None], -np.inf)
    # The first winner is in the first row of the window that holds the maximum.
    best_rows = ops.math.max(sums, 4, keep_dims=True)
    wins = inside & _first_max(ops, best_rows, 2) & _first_max(ops, sums, 4)
    offered = patches(grad) if op.type.endswith("Input") else grad[:, None]
    return None, None, ops.math.sum(ops.math.select(wins, offered, 0), [2, 4])


def _reads(ops: Ops, op: Operation, axis: int) -> tuple[Tensor, Tensor]:
    """Along an axis, the index for each window and tap, and whether it is inside."""
    x, filter, out_backprop = op.inputs
    size, length = size_of(ops, x, axis), size_of(ops, out_backprop, axis)
    starts = ops.math.range(0, length, 1) * op.attrs["strides"][axis]
    offsets = ops.math.range(0, size_of(ops, filter, axis - 1), 1)
    indices = starts[:, None] + offsets * op.attrs["rates"][axis]
    if op.attrs["padding"] == "SAME":
        end = ops.math.maximum(ops.math.max(indices, [0, 1]) + 1, size)
        indices -= (end - size) // 2
    inside = (indices >= 0) & (indices < size)
    return ops.math.select(inside, indices, 0), inside


def _first_max(ops: Ops, x: Tensor, axis: int) -> Tensor:
    """Marks the first of the largest elements along `axis`."""
    is_max = ops.math.equal(x, ops.math.max(x, axis, keep_dims=True))
    so_far = ops.math.cumsum(ops.math.cast(is_max, np.int32), axis)
    marks: Tensor = is_max & ops.math.equal(so_far, 1)
    return marks
