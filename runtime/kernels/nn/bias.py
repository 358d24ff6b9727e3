"""Adding a number to each channel."""

from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.jit.tensors import Lazy
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.kernels.nn._channels import (
    along_channels,
    by_channel,
    channel_axis,
    channel_sums,
    lowered_sums,
)
from opwright.runtime.kernels.nn._gradients import attrs_of
from opwright.runtime.values.shapes import Dims, same_size


@shape_rule("BiasAdd", "BiasAddV1")
def _shape(value: Spec, bias: Spec, *, data_format: str = "NHWC") -> Dims:
    (length,) = bias.with_rank(1)
    dims, axis = list(value.with_rank_at_least(2)), channel_axis(data_format)
    what = "the length of bias and the channels of value"
    dims[axis] = same_size(what, length, dims[axis])
    return tuple(dims)


@kernel("BiasAdd", "BiasAddV1")
def _add(value: Array, bias: Array, *, data_format: str = "NHWC") -> Array:
    return by_channel(np.add, value, bias, data_format)


@register_gradient("BiasAdd", "BiasAddV1")
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return grad, lambda: ops.nn.bias_add_grad(grad, **attrs_of(op, "data_format"))


@shape_rule("BiasAddGrad")
def _grad_shape(out_backprop: Spec, *, data_format: str) -> Dims:
    if out_backprop.shape is None:
        return (None,)
    return (out_backprop.with_rank_at_least(2)[channel_axis(data_format)],)


@kernel("BiasAddGrad")
@in_float32
def _sum(out_backprop: Array, *, data_format: str) -> Any:
    return channel_sums(out_backprop, data_format)


@register_gradient("BiasAddGrad")
def _grad_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    zeros = ops.array.zeros_like(op.inputs[0])
    return [ops.nn.bias_add(zeros, grad, **attrs_of(op, "data_format"))]


@lowering("BiasAdd", "BiasAddV1")
def _lowered(value: Lazy, bias: Lazy, *, data_format: str = "NHWC") -> Lazy:
    return value + along_channels(bias, value.ndim, data_format)


@lowering("BiasAddGrad", threshold=ONLY_FUSED)
def _lowered_sum(out_backprop: Lazy, *, data_format: str) -> Lazy:
    sums = lowered_sums(out_backprop, data_format)
    return sums.reshape([sums.size])
