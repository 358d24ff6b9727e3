"""Registers a convolution op together with the two ops that are its gradients."""

import functools
import math
from collections.abc import Callable
from typing import Any

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import shape_of
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.jit.tensors import Lazy
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.kernels.common.windows import (
    Sizes,
    Sliding,
    described,
    paddings,
    spatial,
)
from opwright.runtime.kernels.nn import _convolve
from opwright.runtime.kernels.nn._channels import (
    Images,
    channels_last,
    from_last,
    in_layout,
    to_last,
)
from opwright.runtime.kernels.nn._gradients import attrs_of
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim, Dims, show

THRESHOLD = 200_000  # of `work`

_ATTRS = ("strides", "padding", "explicit_paddings", "data_format", "dilations")


class Convolution:
    """Three ops, each linear in both its tensors, so that each differentiates the rest.

    `method` is the name of the first in `ops.nn`.
    """

    def __init__(self, method: str) -> None:
        self._method = method

    def register(self, forward: str, backprop_input: str, backprop_filter: str) -> None:
        """Gives the three ops their shape rules, kernels and gradients."""
        shape_rule(forward)(self._shape)
        shape_rule(backprop_input)(self._input_shape)
        shape_rule(backprop_filter)(self._filter_shape)
        kernel(forward)(in_float32(self.convolve))
        lowering(forward, threshold=THRESHOLD, work=work)(self.lowered)
        lowering(backprop_input, threshold=THRESHOLD, work=_input_work)(
            self._lowered_input
        )
        lowering(backprop_filter, threshold=THRESHOLD, work=_filter_work)(
            self._lowered_filter
        )
        kernel(backprop_input)(in_float32(self._backprop_input))
        kernel(backprop_filter)(in_float32(self._backprop_filter))
        register_gradient(forward)(self._gradient)
        register_gradient(backprop_input)(self._backprop_input_gradient)
        register_gradient(backprop_filter)(self._backprop_filter_gradient)

    def output_channels(self, channels: Dim, filter: Dims) -> Dim:
        """Checks the input's channels against the last two sizes of the filter."""
        depth, outputs = filter[-2:]
        require(depth != 0, f"filter must take a channel or more, got {show(filter)}")
        if channels and depth:
            require(
                channels % depth == 0,
                f"the input's channels must be a multiple of the {depth} that the "
                f"filter takes, got {channels}",
            )
            require(
                (outputs or 0) % (channels // depth) == 0,
                f"the filter's output channels must be a multiple of the "
                f"{channels // depth} groups, got {outputs}",
            )
        return outputs

    def grouped(self, filter: Sizes) -> Sizes:
        """The shape of a filter as `(*window, channels / groups, output channels)`."""
        return filter

    def output_dims(self, input: Dims, filter: Dims, attrs: dict[str, Any]) -> Dims:
        """The shape of the forward result."""
        sliding, layout = _sliding(**attrs), attrs["data_format"]
        dims, window = to_last(input, layout), filter[:-2]
        require(0 not in window, f"filter must not be empty, got shape {show(filter)}")
        lengths = sliding.output_dims(dims, (1, *window, 1))
        channels = self.output_channels(dims[-1], filter)
        return from_last((*lengths[:-1], channels), layout)

    def _shape(self, input: Spec, filter: Spec, **attrs: Any) -> Dims:
        rank = len(attrs["data_format"])
        return self.output_dims(input.with_rank(rank), filter.with_rank(rank), attrs)

    def _input_shape(self, sizes: Spec, filter: Spec, grad: Spec, **attrs: Any) -> Dims:
        layout = attrs["data_format"]
        weights, batch = filter.with_rank(len(layout)), grad.with_rank(len(layout))[0]
        if sizes.shape == (2,) and len(layout) == 4:
            dims = from_last((batch, *sizes.as_shape(), weights[-2]), layout)
        else:
            dims = described(sizes, len(layout))
        batch = grad.with_shape(self.output_dims(dims, weights, attrs))[0]
        return (batch, *dims[1:])

    def _filter_shape(self, input: Spec, sizes: Spec, grad: Spec, **attrs: Any) -> Dims:
        rank = len(attrs["data_format"])
        dims = described(sizes, rank)
        grad.with_shape(self.output_dims(input.with_rank(rank), dims, attrs))
        return dims

    def lowered(self, input: Lazy, filter: Lazy, **attrs: Any) -> Lazy:
        """The forward lowering."""
        layout, sliding = attrs["data_format"], _sliding(**attrs)
        x, weights = channels_last(input, layout), self._weights(filter)
        return in_layout(_convolve.lowered(x, weights, sliding), layout)

    def _lowered_input(
        self, sizes: Array, filter: Lazy, grad: Lazy, **attrs: Any
    ) -> Lazy:
        layout, sliding = attrs["data_format"], _sliding(**attrs)
        shape = _input_sizes(tuple(sizes.tolist()), filter.shape, grad.shape, layout)
        inputs = self._weights(filter), channels_last(grad, layout)
        result = _convolve.lowered_backprop_input(shape, *inputs, sliding)
        return in_layout(result, layout)

    def _lowered_filter(
        self, input: Lazy, sizes: Array, grad: Lazy, **attrs: Any
    ) -> Lazy:
        layout, sliding = attrs["data_format"], _sliding(**attrs)
        x, grad = channels_last(input, layout), channels_last(grad, layout)
        shape = tuple(sizes.tolist())
        result = _convolve.lowered_backprop_filter(
            x, self.grouped(shape), grad, sliding
        )
        return result.reshape(shape)

    def _weights(self, filter: Images) -> Images:
        return filter.reshape(self.grouped(filter.shape))

    def convolve(self, input: Array, filter: Array, **attrs: Any) -> Array:
        """The forward kernel."""
        layout, weights = attrs["data_format"], self._weights(filter)
        x = channels_last(input, layout)
        return in_layout(_convolve.convolve(x, weights, _sliding(**attrs)), layout)

    def _backprop_input(
        self, sizes: Array, filter: Array, grad: Array, **attrs: Any
    ) -> Array:
        layout, given = attrs["data_format"], tuple(sizes.tolist())
        shape = _input_sizes(given, filter.shape, grad.shape, layout)
        weights, grad = self._weights(filter), channels_last(grad, layout)
        result = _convolve.backprop_input(shape, weights, grad, _sliding(**attrs))
        return in_layout(result, layout)

    def _backprop_filter(
        self, input: Array, sizes: Array, grad: Array, **attrs: Any
    ) -> Array:
        layout, shape = attrs["data_format"], tuple(sizes.tolist())
        x, grad = channels_last(input, layout), channels_last(grad, layout)
        sliding = _sliding(**attrs)
        result = _convolve.backprop_filter(x, self.grouped(shape), grad, sliding)
        return result.reshape(shape)

    def _related(self, ops: Ops, op: Operation) -> list[Callable[..., Tensor]]:
        """The three ops, with the attrs of `op`."""
        attrs = attrs_of(op, *_ATTRS)
        return [
            functools.partial(getattr(ops.nn, self._method + suffix), **attrs)
            for suffix in ("", "_backprop_input", "_backprop_filter")
        ]

    def _gradient(self, ops: Ops, op: Operation, grad: Tensor) -> Gradients:
        _, backprop_input, backprop_filter = self._related(ops, op)
        x, filter = op.inputs
        return (
            lambda: backprop_input(shape_of(ops, x), filter, grad),
            lambda: backprop_filter(x, shape_of(ops, filter), grad),
        )

    def _backprop_input_gradient(
        self, ops: Ops, op: Operation, grad: Tensor
    ) -> Gradients:
        convolve, _, backprop_filter = self._related(ops, op)
        _, filter, out_backprop = op.inputs
        return (
            None,
            lambda: backprop_filter(grad, shape_of(ops, filter), out_backprop),
            lambda: convolve(grad, filter),
        )

    def _backprop_filter_gradient(
        self, ops: Ops, op: Operation, grad: Tensor
    ) -> Gradients:
        convolve, backprop_input, _ = self._related(ops, op)
        x, _, out_backprop = op.inputs
        return (
            lambda: backprop_input(shape_of(ops, x), grad, out_backprop),
            None,
            lambda: convolve(x, grad),
        )


def work(input: Array, filter: Array) -> int:
    """A measure of a convolution's cost, to compare with its threshold."""
    return _work(input.size, filter.shape)


def _input_work(sizes: Array, filter: Array, grad: Array) -> int:
    return _work(math.prod(sizes.tolist()), filter.shape)


def _filter_work(input: Array, sizes: Array, grad: Array) -> int:
    return _work(input.size, tuple(sizes.tolist()))


def _work(inputs: int, filter: Sizes) -> int:
    return inputs * math.prod(filter[:-2]) * -(-filter[-1] // 8)


def _input_sizes(given: Sizes, filter: Sizes, grad: Sizes, layout: str) -> Sizes:
    """The input's shape, channels last. `given` may hold only height and width."""
    if len(given) == len(grad):
        return to_last(given, layout)
    return (grad[0], *given, filter[-2])


@functools.lru_cache(maxsize=128)
def _sliding(
    strides: Sizes,
    dilations: Sizes,
    padding: str,
    data_format: str,
    explicit_paddings: Sizes = (),
    **_: Any,
) -> Sliding:
    """How the filter moves over an input whose channels are last."""
    return Sliding(
        to_last(spatial("strides", strides, data_format), data_format),
        to_last(spatial("dilations", dilations, data_format), data_format),
        padding,
        to_last(paddings(padding, explicit_paddings, data_format), data_format, each=2),
    )
