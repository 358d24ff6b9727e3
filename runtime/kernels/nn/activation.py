"""Activation functions, each with the Grad op that backpropagates through it.

The kernels add clipped parts where a formula has cases: `np.where` is many times
slower when signs are mixed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from opwright.authoring import Array, Ops, Tensor, elementwise
from opwright.runtime.authoring.elementwise import VJP, zero_unless
from opwright.runtime.jit.tensors import Lazy, apply
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.kernels.nn._gradients import attrs_of

_SELU_SCALE = 1.0507009873554805
_SELU_FLOOR = 1.7580993408473768  # the scale times alpha


def _activation(
    name: str,
    method: str,
    compute: Callable[..., Any],
    lowered: Callable[..., Lazy],
    backprop: Callable[..., Any],
    curvature: Callable[..., Tensor] | None = None,
    derivative: Callable[..., Tensor] | None = None,
) -> None:
    """Registers `name` and its Grad op, which `ops.nn` has as `method`.

    `curvature(ops, gradients, at, backprops)` is the derivative of `backprop` for its
    second input: the features, or the activations. Those have lost a small slope to
    rounding, so such an op has a `derivative(ops, x, y)` that does without its Grad op.
    """

    def apply_slope(ops: Ops, grad: Tensor, at: Tensor, output: Tensor) -> Tensor:
        attrs = attrs_of(output.op(), "alpha")
        result: Tensor = getattr(ops.nn, method)(grad, at, **attrs)
        return result

    forward = derivative or VJP(apply_slope)
    if name in ("Relu", "Relu6"):  # the output tells the slope, so x need not be kept
        forward = VJP(lambda ops, g, _, y: apply_slope(ops, g, y, y), True)
    again = VJP(lambda ops, g, _, at, output: apply_slope(ops, g, at, output))
    elementwise(name, compute, forward)
    lowering(name)(lowered)
    elementwise(f"{name}Grad", backprop, again, curvature, broadcasts=False)


def _positive_part(x: Array, out: Array | None = None) -> Any:
    return x.clip(0, np.inf if x.dtype.kind == "f" else None, out)


def _negative_part(x: Array) -> Any:
    return x.clip(-np.inf, 0)


def _either(condition: Array, if_true: float, if_false: float, like: Array) -> Any:
    number = like.dtype.type
    return condition * number(if_true) + ~condition * number(if_false)


def _leaky_relu(x: Array, *, alpha: float) -> Any:
    if 0 < alpha <= 1:
        return np.maximum(x, x * alpha)
    return _positive_part(x) + _negative_part(x) * alpha


def _selu(x: Array) -> Any:
    return _positive_part(x) * _SELU_SCALE + np.expm1(_negative_part(x)) * _SELU_FLOOR


def _selu_backprop(grad: Array, y: Array) -> Any:
    return grad * (_negative_part(y) + _either(y < 0, _SELU_FLOOR, _SELU_SCALE, y))


def _elu_slope(ops: Ops, x: Tensor, _: Tensor) -> Tensor:
    return ops.math.exp(ops.math.minimum(0, x))


def _selu_slope(ops: Ops, x: Tensor, y: Tensor) -> Tensor:
    return ops.math.select(x >= 0, _SELU_SCALE, _SELU_FLOOR * _elu_slope(ops, x, y))


def _exponential_curvature(ops: Ops, grad: Tensor, y: Tensor, _: Tensor) -> Tensor:
    return zero_unless(ops, y < 0, grad)


def _lowered_relu(x: Lazy) -> Lazy:
    return apply("at_least", x, 0)


def _lowered_leaky_relu(x: Lazy, *, alpha: float) -> Lazy:
    if 0 < alpha <= 1:
        return apply("maximum", x, x * alpha)
    return apply("at_least", x, 0) + apply("at_most", x, 0) * alpha


def _lowered_elu(x: Lazy, scale: float = 1, floor: float = 1) -> Lazy:
    below = apply("expm1", apply("at_most", x, 0))
    return apply("at_least", x, 0) * scale + below * floor


def _lowered_softplus(x: Lazy) -> Lazy:
    return apply("at_least", x, 0) + apply("log1p", apply("exp", 0 - apply("abs", x)))


_activation(
    "Relu",
    "relu_grad",
    _positive_part,
    _lowered_relu,
    lambda grad, x: grad * (x > 0),
)
_activation(
    "Relu6",
    "relu6_grad",
    lambda x, out=None: x.clip(0, 6, out),
    lambda x: apply("at_most", _lowered_relu(x), 6),
    lambda grad, x: grad * ((x > 0) & (x < 6)),
)
_activation(
    "LeakyRelu",
    "leaky_relu_grad",
    _leaky_relu,
    _lowered_leaky_relu,
    lambda grad, x, *, alpha: grad * _either(x > 0, 1, alpha, x),
)
_activation(
    "Elu",
    "elu_grad",
    lambda x: _positive_part(x) + np.expm1(_negative_part(x)),
    lambda x: _lowered_elu(x),
    lambda grad, y: grad * (_negative_part(y) + 1),
    _exponential_curvature,
    _elu_slope,
)
_activation(
    "Selu",
    "selu_grad",
    _selu,
    lambda x: _lowered_elu(x, _SELU_SCALE, _SELU_FLOOR),
    _selu_backprop,
    _exponential_curvature,
    _selu_slope,
)
_activation(
    "Softplus",
    "softplus_grad",
    lambda x: _positive_part(x) + np.log1p(np.exp(-abs(x))),
    _lowered_softplus,
    lambda grad, x: grad / (1 + np.exp(-x)),
    lambda ops, grad, x, backprops: backprops * ops.math.sigmoid(-x),
)
_activation(
    "Softsign",
    "softsign_grad",
    lambda x: x / (1 + abs(x)),
    lambda x: x / (1 + apply("abs", x)),
    lambda grad, x: grad / (1 + abs(x)) / (1 + abs(x)),
    lambda ops, grad, x, backprops: -2 * backprops * ops.math.sign(x) / (1 + abs(x)),
)

lowering("ReluGrad")(lambda grad, x: grad * apply("less", 0, x))
lowering("Relu6Grad")(
    lambda grad, x: grad * (apply("less", 0, x) * apply("less", x, 6))
)
lowering("LeakyReluGrad")(lambda grad, x, *, alpha: grad * apply("select", x, 1, alpha))
lowering("EluGrad")(lambda grad, y: grad * (apply("at_most", y, 0) + 1))
lowering("SeluGrad")(
    lambda grad, y: grad
    * (apply("at_most", y, 0) + apply("select", 0 - y, _SELU_FLOOR, _SELU_SCALE))
)
lowering("SoftplusGrad")(lambda grad, x: grad / (1 + apply("exp", 0 - x)))
