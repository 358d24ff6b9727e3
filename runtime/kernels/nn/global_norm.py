"""The batch normalization of early graphs, whose statistics are all inputs."""

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import require

_OP = "BatchNormWithGlobalNormalization"


@shape_rule(_OP)
def _shape(t: Spec, *vectors: Spec) -> Shape:
    name = dtypes.name_of(t.dtype)
    require(dtypes.is_floating(t.dtype), f"t must hold real floats, got {name}")
    *leading, channels = t.with_rank(4)
    for vector in vectors:
        (channels,) = vector.with_shape((channels,))
    return *leading, channels


@kernel(_OP)
@in_float32
def _normalize(
    t: Array,
    m: Array,
    v: Array,
    beta: Array,
    gamma: Array,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> Array:
    scale = (gamma if scale_after_normalization else 1) / np.sqrt(v + variance_epsilon)
    return np.asarray((t - m) * scale + beta)


@register_gradient(_OP)
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    t, m, v, _, gamma = op.inputs
    is_scaled = op.attrs["scale_after_normalization"]
    inverse = ops.math.rsqrt(v + op.attrs["variance_epsilon"])
    scale = inverse * gamma if is_scaled else inverse
    of_beta, of_scale = (ops.math.sum(x, [0, 1, 2]) for x in (grad, grad * (t - m)))
    of_v = -0.5 * of_scale * scale * inverse * inverse
    of_gamma = of_scale * inverse if is_scaled else ops.array.zeros_like(gamma)
    return grad * scale, -of_beta * scale, of_v, of_beta, of_gamma
