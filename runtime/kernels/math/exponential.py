"""Exponentials, logarithms, powers and roots."""

import numpy as np

from opwright import InvalidArgumentError
from opwright.authoring import Array, Ops, Tensor, elementwise
from opwright.runtime.authoring.elementwise import VJP, zeroed
from opwright.runtime.authoring.symbolic import conjugate
from opwright.runtime.jit.tensors import Lazy, Unsupported, apply, applying
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.kernels.math._grad_ops import bounded_grad_op, unbounded_grad_op
from opwright.runtime.kernels.math._parts import from_parts
from opwright.runtime.values import dtypes


def _log1p(x: Array) -> Array:
    """log1p. NumPy's adds 1 to a complex `x` first, which loses a small real part."""
    result: Array = np.log1p(x)
    if x.dtype.kind != "c":
        return result
    near_zero = np.log1p(x.real * (2 + x.real) + np.square(x.imag)) / 2
    return from_parts(np.where(abs(x) < 0.5, near_zero, result.real), result.imag)


def _power(x: Array, y: Array) -> Array:
    if y.dtype.kind == "i" and x.size and y.min(initial=0) < 0:
        raise InvalidArgumentError(
            f"y must not be negative for integers, got {y.min()}; Cast both to a float"
        )
    # Cubes are common, and NumPy's general power is very slow for a negative base.
    power: Array = x * x * x if y.ndim == 0 and y == 3 else np.power(x, y)
    return power


def _power_by_base(ops: Ops, grad: Tensor, x: Tensor, y: Tensor, _: Tensor) -> Tensor:
    """The derivative for the base, which is 0 for `x ** 0` even where `x` is 0."""
    slope = ops.math.mul_no_nan(x ** (y - 1), y)
    return ops.math.mul_no_nan(conjugate(ops, slope), grad)


def _power_by_exponent(ops: Ops, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    """The derivative for the exponent: `z * log(x)`, or 0 where that is undefined."""
    has_log = ops.math.not_equal(x, 0) if dtypes.is_complex(x.dtype) else x > 0
    return z * ops.math.log(ops.math.select(has_log, x, 1))


elementwise("Exp", np.exp, lambda ops, x, y: y)
lowering("Exp")(applying("exp"))
elementwise("Expm1", np.expm1, lambda ops, x, y: ops.math.exp(x))
lowering("Expm1")(applying("expm1"))
elementwise("Log", np.log, VJP(lambda ops, g, x, y: g / conjugate(ops, x)))
lowering("Log")(applying("log"))
elementwise(
    "Log1p",
    _log1p,
    VJP(lambda ops, g, x, y: g / conjugate(ops, 1 + x)),
)
lowering("Log1p")(applying("log1p"))
elementwise(
    "Xlogy",
    lambda x, y: zeroed(x == 0, x * np.log(y)),
    lambda ops, x, y, z: ops.math.log(y),
    lambda ops, x, y, z: ops.math.xdivy(x, y),
)
elementwise(
    "Xlog1py",
    lambda x, y: zeroed(x == 0, x * _log1p(y)),
    lambda ops, x, y, z: ops.math.log1p(y),
    lambda ops, x, y, z: ops.math.xdivy(x, 1 + y),
)
elementwise("Pow", _power, VJP(_power_by_base), _power_by_exponent)
elementwise(
    "Sqrt",
    np.sqrt,
    unbounded_grad_op(
        "SqrtGrad", lambda dy, y: 0.5 * dy / y, lambda dy, y: -0.5 * dy / y / y
    ),
)
lowering("Sqrt")(applying("sqrt"))
elementwise(
    "Rsqrt",
    lambda x: 1 / np.sqrt(x),
    unbounded_grad_op(
        "RsqrtGrad",
        lambda dy, y: -0.5 * dy * y * y * y,
        lambda dy, y: dy * y * y * -1.5,
    ),
)
lowering("Rsqrt")(lambda x: 1 / apply("sqrt", x))
elementwise(
    "Sigmoid",
    lambda x: 1 / (1 + np.exp(-x)),
    bounded_grad_op(
        "SigmoidGrad",
        lambda dy, y: dy * y * (1 - y),
        lambda dy, y: dy * (0.5 - y) * 2,
        lambda ops, g, x, y: ops.nn.softplus_grad(g * y, -x),
    ),
)
lowering("Sigmoid")(applying("sigmoid"))
lowering("SigmoidGrad")(lambda y, dy: dy * y * (1 - y))


@lowering("Pow", threshold=ONLY_FUSED)
def _lowered_power(x: Lazy, y: Lazy) -> Lazy:
    if y.value is None or y.ndim or not 0 < abs(exponent := float(y.value)) <= 32:
        raise Unsupported("the exponent is not a constant scalar, from -32 to 32")
    if exponent in (1, 2, 3):
        return x if exponent == 1 else x * x if exponent == 2 else x * x * x
    if exponent == 0.5:  # as in NumPy, which differs from pow() at -0 and -inf
        return apply("sqrt", x)
    size = apply("power", x, y)
    if exponent.is_integer():
        return apply("copysign", size, x) if exponent % 2 else size
    has_no_root = apply("less", x, 0) * apply("less", -np.inf, x)
    return apply("select", has_no_root, np.nan, size)
