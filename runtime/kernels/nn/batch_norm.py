"""Batch normalisation, by the batch's own statistics or by stored ones."""

from functools import partial
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import cast_to, size_of
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.jit.sizes import maximum
from opwright.runtime.jit.tensors import Lazy, apply, number
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.kernels.nn._channels import (
    along_channels,
    by_channel,
    channel_axis,
    channel_means,
    channel_sums,
    lowered_sums,
)
from opwright.runtime.kernels.nn._gradients import attrs_of, is_used
from opwright.runtime.values.shapes import Dims, same_shape, same_size

_GRAD_OPS = ("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")


def _dims(x: Spec, layout: str, *vectors: Spec) -> tuple[Dims, Dims]:
    """The shape of `x`, and that of a vector with an element for each channel."""
    dims, axis = list(x.with_rank(len(x.shape or layout))), channel_axis(layout)
    if len(dims) not in (4, 5):
        x.refuse("have rank 4 or 5")
    for vector in vectors:
        what = f"the length of {vector.name} and the channels of x"
        dims[axis] = same_size(what, *vector.with_rank(1), dims[axis])
    return tuple(dims), (dims[axis],)


@shape_rule("FusedBatchNorm", "FusedBatchNormV2")
def _shape(
    x: Spec, scale: Spec, offset: Spec, mean: Spec, variance: Spec, **attrs: Any
) -> tuple[Dims, ...]:
    mean.with_rank(1)
    variance.with_rank(1)
    is_fresh = attrs["is_training"] and attrs["exponential_avg_factor"] == 1
    stored = () if is_fresh else (mean, variance)
    dims, vector = _dims(x, attrs["data_format"], scale, offset, *stored)
    return dims, vector, vector, vector, vector


@kernel("FusedBatchNorm", "FusedBatchNormV2")
@in_float32
def _normalize(
    x: Array,
    scale: Array,
    offset: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float,
    exponential_avg_factor: float,
    data_format: str,
    is_training: bool,
    **_: Any,
) -> tuple[Array, ...]:
    if not x.size:
        return x, *np.full((2, len(scale)), np.nan), *np.zeros((2, len(scale)))
    count = x.size // len(scale)
    centre = channel_means(x, data_format) if is_training else mean
    y = by_channel(np.subtract, x, centre, data_format)
    spread = channel_means(y * y, data_format) if is_training else variance
    if is_training and x.dtype == np.float32 and np.isinf(spread).any():
        # The variance overflows, where the normalised values do not.
        wide = (each.astype(np.float64) for each in (x, scale, offset, mean, variance))
        return _normalize(
            *wide,
            epsilon=epsilon,
            exponential_avg_factor=exponential_avg_factor,
            data_format=data_format,
            is_training=True,
        )
    gain = scale / np.sqrt(spread + epsilon)
    y = by_channel(np.multiply, y, gain, data_format, overwrite=True)
    y = by_channel(np.add, y, offset, data_format, overwrite=True)
    if not is_training:
        return y, mean.copy(), variance.copy(), np.zeros_like(mean), np.zeros_like(mean)

    def moved(old: Array, new: Array) -> Array:
        share = exponential_avg_factor
        return new.copy() if share == 1 else (1 - share) * old + share * new

    unbiased = spread * (count / max(count - 1, 1))
    return y, moved(mean, centre), moved(variance, unbiased), centre, spread


@shape_rule("FusedBatchNormV3")
def _shape_v3(*inputs: Spec, **attrs: Any) -> tuple[Dims, ...]:
    return *_shape(*inputs, **attrs), ()


@kernel("FusedBatchNormV3")
def _normalize_v3(*inputs: Array, **attrs: Any) -> tuple[Array, ...]:
    return *_normalize(*inputs, **attrs), np.zeros(())


@shape_rule(*_GRAD_OPS)
def _grad_shape(
    y_backprop: Spec, x: Spec, *vectors: Spec, data_format: str
) -> tuple[Dims, ...]:
    both = Spec(x.dtype, same_shape(x, y_backprop), name=x.name)
    dims, vector = _dims(both, data_format, *vectors[:3])
    return dims, vector, vector, (0,), (0,)


@kernel(*_GRAD_OPS)
@in_float32
def _backprop(
    y_backprop: Array,
    x: Array,
    scale: Array,
    mean: Array,
    variance: Array,
    *_: Array,
    epsilon: float,
    data_format: str,
    is_training: bool,
) -> tuple[Array, ...]:
    each = partial(by_channel, layout=data_format)
    if is_training and np.isinf(variance).any():  # it overflowed as an output
        x, y_backprop = x.astype(np.float64), y_backprop.astype(np.float64)
        variance = channel_means(each(np.subtract, x, mean) ** 2, data_format)
    inverse = 1 / np.sqrt(variance + epsilon)
    centred = each(np.subtract, x, mean)
    of_scale = channel_sums(y_backprop * centred, data_format) * inverse
    of_offset = channel_sums(y_backprop, data_format)
    if is_training:  # x also moves the mean and the variance
        count = x.size // max(len(scale), 1)
        shift = each(np.multiply, centred, of_scale * inverse / count, overwrite=True)
        shift = each(np.add, shift, of_offset / count, overwrite=True)
        y_backprop = np.subtract(y_backprop, shift, out=shift)
    of_x = each(np.multiply, y_backprop, scale * inverse, overwrite=is_training)
    return of_x, of_scale, of_offset, np.zeros(0), np.zeros(0)


class _Channels:
    """Moves float32 operands between the shape of `x` and one number a channel."""

    def __init__(self, ops: Ops, op: Operation, x: Tensor) -> None:
        self._ops, self._x, layout = ops, x, op.attrs["data_format"]
        self._axis, self._rank = channel_axis(layout), len(x.shape or layout)

    def sum(self, value: Tensor) -> Tensor:
        first = self._axis == 1
        return self._ops.nn.bias_add_grad(
            value, data_format="NCHW" if first else "NHWC"
        )

    def spread(self, vector: Tensor) -> Tensor:
        return vector if self._axis == -1 else vector[:, *[None] * (self._rank - 2)]

    def count(self) -> Tensor:
        """The number of elements in a channel."""
        ops = self._ops
        channels = ops.math.maximum(size_of(ops, self._x, self._axis), 1)
        size = ops.array.size(self._x, out_type=np.int64)
        return ops.math.cast(size // ops.math.cast(channels, np.int64), np.float32)


def _in_float32(ops: Ops, *operands: Tensor) -> list[Tensor]:
    return [cast_to(ops, each, np.float32) for each in operands]


def _narrowed(ops: Ops, op: Operation, *grads: Any) -> Gradients:
    """Gives each function's result the dtype of the input that it is for."""

    def narrowed(grad: Any, x: Tensor) -> Tensor:
        return cast_to(ops, grad(), x.dtype)

    return [
        grad and partial(narrowed, grad, x)
        for grad, x in zip(grads, op.inputs, strict=True)
    ]


@register_gradient("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def _gradient(ops: Ops, op: Operation, grad: Tensor, *others: Tensor) -> Gradients:
    x, is_training = op.inputs[0], op.attrs["is_training"]
    statistics = op.outputs[3:5] if is_training else op.inputs[3:]
    scale, mean, variance = _in_float32(ops, op.inputs[1], *statistics)
    attrs = attrs_of(op, "epsilon", "data_format", "is_training")
    of_x, of_scale, of_offset, _, _ = ops.nn.fused_batch_norm_grad(
        grad, x, scale, mean, variance, mean, **attrs
    )
    moved_mean, moved_variance, saved_mean, saved_variance = _in_float32(
        ops, *others[:4]
    )
    share = op.attrs["exponential_avg_factor"]

    def with_statistics() -> Any:
        if not (is_training and any(map(is_used, others[:4]))):
            return of_x
        channels = _Channels(ops, op, x)
        spread, count = channels.spread, channels.count()
        correction = count / ops.math.maximum(count - 1, 1)
        of_mean = (saved_mean + share * moved_mean) / count
        of_variance = (saved_variance + share * correction * moved_variance) / count
        wide_x, direct = _in_float32(ops, x, of_x)
        centred = wide_x - spread(mean)
        indirect = spread(of_mean) + centred * spread(2 * of_variance)
        return direct + indirect

    def inverse() -> Tensor:
        return ops.math.rsqrt(variance + op.attrs["epsilon"])

    stored: tuple[Any, Any] = None, None
    if not is_training:
        stored = (
            lambda: moved_mean - of_offset * scale * inverse(),
            lambda: moved_variance - 0.5 * of_scale * scale * inverse() ** 2,
        )
    elif share != 1:
        stored = lambda: (1 - share) * moved_mean, lambda: (1 - share) * moved_variance
    return _narrowed(
        ops, op, with_statistics, lambda: of_scale, lambda: of_offset, *stored
    )


@register_gradient(*_GRAD_OPS)
def _grad_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    dy, x, scale, mean, variance = _in_float32(ops, *op.inputs[:5])
    of_dx, of_dscale, of_doffset = _in_float32(ops, *grads[:3])
    channels = _Channels(ops, op, x)
    total, spread = channels.sum, channels.spread
    inverse = ops.math.rsqrt(variance + op.attrs["epsilon"])
    centred, gain = x - spread(mean), scale * inverse
    # What the batch's own statistics take out of dx; stored ones take nothing.
    share: Any = 1 / channels.count() if op.attrs["is_training"] else 0.0
    level, tilt = share * total(of_dx), share * total(of_dx * centred) * inverse**2
    moment = total(dy * centred)
    of_gain = total(of_dx * dy) - level * total(dy) - tilt * moment
    of_moment = spread(of_dscale * inverse - gain * tilt)
    of_centred = of_moment * dy - of_dx * spread(gain * share * moment * inverse**2)
    of_inverse = scale * (of_gain - 2 * tilt * moment) + of_dscale * moment
    return _narrowed(
        ops,
        op,
        lambda: of_dx * spread(gain)
        + centred * of_moment
        + spread(of_doffset - gain * level),
        lambda: of_centred,
        lambda: of_gain * inverse,
        lambda: -total(of_centred),
        lambda: -0.5 * of_inverse * inverse**3,
        *[None] * (len(op.inputs) - 5),
    )


def _unless_infinite(root: Lazy, deviation: Lazy) -> Lazy:
    """The variance may overflow where the standard deviation does not."""
    return apply("select", apply("equal", root, np.inf), deviation, root)


@lowering("FusedBatchNorm", "FusedBatchNormV2", threshold=ONLY_FUSED)
def _lowered(
    x: Lazy,
    *vectors: Lazy,
    epsilon: float,
    exponential_avg_factor: float,
    data_format: str,
    is_training: bool,
    **_: Any,
) -> tuple[Lazy, ...]:
    scale, offset, centre, spread = (
        along_channels(v, x.ndim, data_format) for v in vectors
    )
    count, shape = x.size // scale.size, vectors[0].shape
    if is_training:
        centre = lowered_sums(x, data_format, "mean")
        deviation = lowered_sums(x - centre, data_format, "rms")
        spread = deviation * deviation
    root = apply("sqrt", spread + epsilon)
    if is_training:
        root = _unless_infinite(root, deviation)
    y = (x - centre) * (scale / root) + offset
    if not is_training:
        zeros = number(0).broadcast(shape)
        return y, *vectors[2:], zeros, zeros

    def moved(old: Lazy, new: Lazy) -> Lazy:
        share = exponential_avg_factor
        return new if share == 1 else (1 - share) * old + share * new

    centre, spread = centre.reshape(shape), spread.reshape(shape)
    unbiased = spread * (number(count) / maximum(count - 1, 1))
    return y, moved(vectors[2], centre), moved(vectors[3], unbiased), centre, spread


@lowering(*_GRAD_OPS, threshold=ONLY_FUSED)
def _lowered_backprop(
    grad: Lazy,
    x: Lazy,
    *vectors: Lazy,
    epsilon: float,
    data_format: str,
    is_training: bool,
) -> tuple[Lazy | Array, ...]:
    scale, mean, variance = (
        along_channels(v, x.ndim, data_format) for v in vectors[:3]
    )
    root, count = apply("sqrt", variance + epsilon), x.size // scale.size
    if is_training:
        root = _unless_infinite(root, lowered_sums(x - mean, data_format, "rms"))
    inverse = 1 / root
    of_scale = lowered_sums(grad * ((x - mean) * inverse), data_format)
    of_offset = lowered_sums(grad, data_format)
    if is_training:
        grad = grad - ((x - mean) * inverse * (of_scale / count) + of_offset / count)
    of_vectors = (each.reshape([scale.size]) for each in (of_scale, of_offset))
    return grad * (scale * inverse), *of_vectors, *np.zeros((2, 0), np.float32)


lowering("FusedBatchNormV3", threshold=ONLY_FUSED)(
    lambda *inputs, **attrs: (*_lowered(*inputs, **attrs), number(0))
)
