"""The error function, its relatives, and other functions defined by an integral."""

from math import pi, prod, sqrt
from typing import Any

import numpy as np

from opwright.authoring import Array, Ops, Tensor, elementwise, traits
from opwright.runtime.compute.splitting import also_natively
from opwright.runtime.jit.eager import natively
from opwright.runtime.jit.tensors import applying
from opwright.runtime.kernels.math._special import (
    from_scipy,
    power_series,
    quotient,
    special,
    special_function,
    with_tail,
)

_ERF_SLOPE = 2 / sqrt(pi)

# Elements from which Erf, the heart of GELU, is compiled; see docs/speed.md.
COMPILED_FROM = 100_000
_LOWERED_ERF = applying("erf")


def _erf(x: Array) -> Any:
    if x.size >= COMPILED_FROM and (y := natively(_LOWERED_ERF, x)) is not None:
        return y
    return special().erf(x)


def _dawson_slope(ops: Ops, x: Tensor, y: Tensor) -> Tensor:
    double_factorials = [0, *(-prod(range(1, 2 * k, 2)) for k in range(1, 13))]

    def tail(far: Tensor) -> Tensor:
        return power_series(double_factorials, 0.5 / far / far)

    return with_tail(ops, x, 1 - 2 * x * y, 12, tail)


def _fresnel(x: Array) -> Any:
    """Both integrals reach their limits long before SciPy's square of `x` overflows."""
    return special().fresnel(x.clip(-1e30, 1e30))


def _expint(x: Array) -> Any:
    """SciPy's is infinite as soon as `exp(x)` is, a little before the integral."""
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
    also_natively(_erf, _LOWERED_ERF),
    lambda ops, x, y: _ERF_SLOPE * ops.math.exp(-x * x),
)
elementwise(
    "Erfc",
    also_natively(from_scipy("erfc"), applying("erfc")),
    lambda ops, x, y: -_ERF_SLOPE * ops.math.exp(-x * x),
)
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


traits("Erf", native=_LOWERED_ERF)
traits("Erfc", native=applying("erfc"))
