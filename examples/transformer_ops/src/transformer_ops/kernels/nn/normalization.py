"""The code behind opdefs/nn/normalization.pbtxt."""

import math
from typing import Any

import numba
import numpy as np

import opwright as ow
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor


@ow.shape_rule("RMSNorm")
def rms_norm_shape(x: ow.Spec, gain: ow.Spec, *, epsilon: float) -> Shape:
    if not epsilon >= 0:
        raise ow.InvalidArgumentError(f"epsilon must not be negative, got {epsilon}")
    *batch, width = x.with_rank_at_least(1)
    return *batch, *gain.with_shape([width])


@ow.kernel("RMSNorm")
def rms_norm(x: Array, gain: Array, *, epsilon: float) -> Array:
    y = np.empty(x.shape, x.dtype)
    if y.size:
        _normalize(x.reshape(-1, len(gain)), gain, epsilon, y.reshape(-1, len(gain)))
    return y


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _normalize(rows: Array, gain: Array, epsilon: float, out: Array) -> None:
    """Checks no index: the shape rule has run before it."""
    count, width = rows.shape
    for row in range(count):
        squares = 0.0
        for column in range(width):
            squares += np.float64(rows[row, column]) ** 2
        factor = 1 / math.sqrt(squares / width + epsilon)
        for column in range(width):
            out[row, column] = rows[row, column] * factor * gain[column]


@ow.register_gradient("RMSNorm")
def rms_norm_gradient(ops: Ops, op: ow.Operation, grad: Tensor) -> Gradients:
    def mean(values: Tensor) -> Tensor:
        return ops.math.mean(values, -1, keep_dims=True)

    x, gain = op.inputs
    factor = ops.math.rsqrt(mean(x * x) + op.attrs["epsilon"])
    unit, weighted = x * factor, grad * gain
    batch_axes = ops.math.range(0, ops.array.rank(x) - 1, 1)
    return [
        (weighted - unit * mean(weighted * unit)) * factor,
        ops.math.sum(grad * unit, batch_axes),
    ]


@ow.composite("AddRMSNorm")
def add_rms_norm(
    ops: Any, x: Tensor, residual: Tensor, gain: Tensor, *, epsilon: float
) -> tuple[Tensor, Tensor]:
    total = x + residual
    return ops.nn.rms_norm(total, gain, epsilon=epsilon), total
