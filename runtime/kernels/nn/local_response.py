"""Local response normalisation: each channel is damped by its neighbours."""

from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import size_of
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.kernels.nn._gradients import attrs_of
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import merge, same_shape

_LARGEST_SQUARED = 1e16


@shape_rule("LRN", "LRNGrad")
def _shape(*images: Spec, depth_radius: int) -> Shape:
    require(depth_radius >= 0, f"depth_radius must not be negative, got {depth_radius}")
    dims = [image.with_rank(4) for image in images]
    return merge(dims[0], same_shape(*images))


def _nearby_sums(x: Array, radius: int) -> Array:
    """For each channel, the sum over the channels up to `radius` away."""
    if not x.size:
        return x
    channels = x.shape[-1]
    gap = min(radius, channels - 1)
    # With zeros between the pixels, one moving sum serves them all.
    spaced = np.pad(x.reshape(-1, channels), [(0, 0), (0, gap)])
    sums = np.convolve(spaced.ravel(), np.ones(2 * gap + 1, x.dtype), "same")
    return sums.reshape(spaced.shape)[:, :channels].reshape(x.shape)


def _squarable(x: Array) -> Array:
    """`x`, as float64 if the sums of its squares might not fit in float32."""
    return x.astype(np.float64) if abs(x).max(initial=0) > _LARGEST_SQUARED else x


@kernel("LRN")
@in_float32
def _normalize(
    input: Array, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> Any:
    input = _squarable(input)
    return input * (bias + alpha * _nearby_sums(input * input, depth_radius)) ** -beta


@kernel("LRNGrad")
@in_float32
def _backprop(
    grad: Array,
    x: Array,
    y: Array,
    *,
    depth_radius: int,
    bias: float,
    alpha: float,
    beta: float,
) -> Any:
    x = _squarable(x)
    norm = bias + alpha * _nearby_sums(x * x, depth_radius)
    damping = _nearby_sums(grad * y / norm, depth_radius)
    return grad * norm**-beta - 2 * alpha * beta * x * damping


@register_gradient("LRN")
@in_wider_dtype
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    attrs = attrs_of(op, "depth_radius", "bias", "alpha", "beta")
    return [ops.nn.lrn_grad(grad, op.inputs[0], op.outputs[0], **attrs)]


@register_gradient("LRNGrad")
@in_wider_dtype
def _grad_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    dy, x, y = op.inputs
    bias, alpha, beta = (op.attrs[name] for name in ("bias", "alpha", "beta"))
    channels = ops.math.cast(ops.math.range(0, size_of(ops, x, 3), 1), np.int64)
    is_near = abs(channels[:, None] - channels) <= op.attrs["depth_radius"]
    nearby = ops.math.cast(is_near, x.dtype)
    norm = bias + alpha * ((x * x) @ nearby)
    direct = grad * norm**-beta
    damped = -2 * alpha * beta * ((grad * x) @ nearby) / norm

    def of_x() -> Tensor:
        of_norm = -dy * (beta * direct + damped * y) / norm
        damping = (dy * y / norm) @ nearby
        result: Tensor = 2 * alpha * (x * (of_norm @ nearby) - beta * grad * damping)
        return result

    return lambda: direct + damped * y, of_x, lambda: damped * dy
