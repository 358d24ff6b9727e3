"""The circular and hyperbolic functions, and their inverses."""

import numpy as np

from opwright.authoring import Array, Ops, Tensor, elementwise
from opwright.runtime.jit.tensors import apply, applying
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.kernels.math._grad_ops import bounded_grad_op
from opwright.runtime.values import dtypes


def _over_squares(ops: Ops, x: Tensor, y: Tensor) -> Tensor:
    """`x / (x * x + y * y)`, on a scale where the squares stay in range."""
    larger = ops.math.maximum(abs(x), abs(y))
    scale = ops.array.stop_gradient(ops.math.minimum(larger, dtypes.finfo(x.dtype).max))
    x, y = x / scale, y / scale
    return x / (x * x + y * y) / scale


def _tanh_backprop(dy: Array, y: Array) -> Array:
    y = abs(y) if y.dtype.kind == "f" else y  # which puts the smaller factor first
    backprop: Array = dy * (1 - y) * (1 + y)
    return backprop


def _through_tanh(ops: Ops, grad: Tensor, x: Tensor, _: Tensor) -> Tensor:
    """The slope is `4 * sigmoid(2x) * sigmoid(-2x)`; SoftplusGrad applies a sigmoid."""
    twice = x + x
    return 4 * ops.nn.softplus_grad(ops.nn.softplus_grad(grad, twice), -twice)


elementwise("Sin", np.sin, lambda ops, x, y: ops.math.cos(x))
elementwise("Cos", np.cos, lambda ops, x, y: -ops.math.sin(x))
elementwise("Tan", np.tan, lambda ops, x, y: 1 + y * y)
elementwise("Asin", np.arcsin, lambda ops, x, y: ops.math.rsqrt((1 - x) * (1 + x)))
elementwise("Acos", np.arccos, lambda ops, x, y: -ops.math.rsqrt((1 - x) * (1 + x)))
elementwise("Atan", np.arctan, lambda ops, x, y: 1 / (1 + x * x))
elementwise(
    "Atan2",
    np.arctan2,
    lambda ops, y, x, z: _over_squares(ops, x, y),
    lambda ops, y, x, z: -_over_squares(ops, y, x),
)

elementwise("Sinh", np.sinh, lambda ops, x, y: ops.math.cosh(x))
elementwise("Cosh", np.cosh, lambda ops, x, y: ops.math.sinh(x))
elementwise(
    "Tanh",
    np.tanh,
    bounded_grad_op(
        "TanhGrad",
        _tanh_backprop,
        lambda dy, y: dy * y * -2,
        _through_tanh,
    ),
)
lowering("Tanh")(applying("tanh"))
lowering("TanhGrad")(lambda y, dy: dy * (1 - (size := apply("abs", y))) * (1 + size))
elementwise("Asinh", np.arcsinh, lambda ops, x, y: 1 / ops.math.cosh(y))
elementwise(
    "Acosh", np.arccosh, lambda ops, x, y: ops.math.rsqrt(x - 1) * ops.math.rsqrt(x + 1)
)
elementwise("Atanh", np.arctanh, lambda ops, x, y: 1 / ((1 - x) * (1 + x)))
