"""The circular and hyperbolic functions, and their inverses."""

import numpy as np

from opwright.authoring import Array, Ops, Tensor, elementwise
from opwright.runtime.jit.tensors import Lazy, apply, applying, number
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.kernels.math._grad_ops import bounded_grad_op
from opwright.runtime.values import dtypes

# atan(t) / t as a polynomial in t², the highest power first: a least-squares fit.
_ATAN = (0.080443762, -0.13874423, 0.19977358, -0.33332938, 1.0)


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


def _lowered_atan(x: Lazy) -> Lazy:
    """The angle is reduced to within π / 8 of 0, π / 4 or π / 2."""
    size = apply("abs", x)
    is_far, is_middle = apply("less", 1 + 2**0.5, size), apply("less", 2**0.5 - 1, size)

    def by_range(far: Lazy | float, middle: Lazy | float, near: Lazy | float) -> Lazy:
        return apply("select", is_far, far, apply("select", is_middle, middle, near))

    t = by_range(-1, size - 1, size) / by_range(size, size + 1, 1)
    square, series = t * t, number(_ATAN[0])
    for coefficient in _ATAN[1:]:
        series = series * square + coefficient
    return apply("copysign", by_range(np.pi / 2, np.pi / 4, 0) + t * series, x)


elementwise("Sin", np.sin, lambda ops, x, y: ops.math.cos(x))
elementwise("Cos", np.cos, lambda ops, x, y: -ops.math.sin(x))
elementwise("Tan", np.tan, lambda ops, x, y: 1 + y * y)
lowering("Tan", threshold=100_000)(applying("tan"))
elementwise("Asin", np.arcsin, lambda ops, x, y: ops.math.rsqrt((1 - x) * (1 + x)))
elementwise("Acos", np.arccos, lambda ops, x, y: -ops.math.rsqrt((1 - x) * (1 + x)))
elementwise("Atan", np.arctan, lambda ops, x, y: 1 / (1 + x * x))
lowering("Atan", threshold=100_000)(_lowered_atan)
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
