"""The error function, its relatives, and other functions defined by an integral."""

from math import pi, prod, sqrt
from typing import Any

import numpy as np

from opwright.authoring import Array, Ops, Tensor, elementwise
from opwright.runtime.jit.tensors import applying
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.kernels.math._special import (
    from_scipy,
    power_series,
    quotient,
    special,
    special_function,
    with_tail,
)

_ERF_SLOPE = 2 / sqrt(pi)


def _dawson_slope(ops: Ops, x: Tensor, y: Tensor) -> Tensor:
    double_factorials = [0, *(-prod(range(1, 2 * k, 2)) for k in range(1, 13))]

    def tail(far: Tensor) -> Tensor:
        return power_series(double_factorials, 0.5 / far / far)

    return with_tail(ops, x, 1 - 2 * x * y, 12, tail)


def _fresnel(x: Array) -> Any:
    """A Fresnel integral, with `x` clipped so that SciPy's square cannot overflow."""
    return special().fresnel(x.clip(-1e30, 1e30))


def _expint(x: Array) -> Any:
    """The exponential integral. SciPy's overflows with `exp(x)`, a little too early."""
    y = np.where((x >= 0) & (x < np.inf), special().expi(x), np.nan)
    if x.dtype != np.float64 or not (y == np.inf).any():
        return y
    series = sum(prod(range(1, k + 1)) * (1 / x) ** k for k in range(8))
    return np.where(y == np.inf, np.exp(x / 2) / x * series * np.exp(x / 2), y)


def _expint_slope(ops: Ops, x: Tensor, _: Tensor) -> Tensor:
    root = ops.math.exp(x / 2)
    return root / x * root


elementwise(
    "Erf",
    from_scipy("erf"),
    lambda ops, x, y: _ERF_SLOPE * ops.math.exp(-x * x),
)
lowering("Erf", threshold=100_000)(applying("erf"))
elementwise(
    "Erfc",
    from_scipy("erfc"),
    lambda ops, x, y: -_ERF_SLOPE * ops.math.exp(-x * x),
)
lowering("Erfc", threshold=100_000)(applying("erfc"))
special_function(
    "Erfinv", from_scipy("erfinv"), lambda ops, x, y: ops.math.exp(y * y) / _ERF_SLOPE
)
special_function(
    "Ndtri",
    from_scipy("ndtri"),
    lambda ops, x, y: sqrt(2 * pi) * ops.math.exp(y * y / 2),
)
special_function("Dawsn", from_scipy("dawsn"), _dawson_slope)
special_function("Expint", _expint, _expint_slope)
special_function(
    "FresnelSin",
    lambda x: _fresnel(x)[0],
    lambda ops, x, y: ops.math.sin(pi / 2 * x * x),
)
special_function(
    "FresnelCos",
    lambda x: _fresnel(x)[1],
    lambda ops, x, y: ops.math.cos(pi / 2 * x * x),
)
elementwise(
    "Spence",
    from_scipy("spence"),
    # The limit is the tangent at 1, which makes the second derivative right there too.
    lambda ops, x, y: quotient(ops, ops.math.log(x), 1 - x, limit=(x - 3) / 2),
)
