"""Bessel functions of orders 0 and 1, whose derivatives are each other."""

from collections.abc import Callable
from math import inf, pi, sqrt
from typing import Any

import numpy as np

from opwright.authoring import Array, Ops, Tensor
from opwright.runtime.kernels.math._special import (
    from_scipy,
    power_series,
    quotient,
    special,
    special_function,
    with_tail,
)

# From here on, eight terms of Hankel's expansion fill a float64.
_FAR = 150
_TERMS = 8


def _growing(order: int) -> Callable[[Array], Any]:
    """The Bessel function I. SciPy's overflows with `exp(x)`, a little too early."""

    def compute(x: Array) -> Any:
        y = getattr(special(), f"i{order}")(x)
        if not np.isinf(y).any():
            return y
        root = np.exp(abs(x) / 2)
        late = getattr(special(), f"i{order}e")(x) * root * root
        return np.where(np.isinf(y) & np.isfinite(root), late, y)

    return compute


def _scaled(
    kind: str, order: int, near: Callable[[Ops, Tensor, Tensor], Tensor]
) -> Callable[[Ops, Tensor, Tensor], Tensor]:
    """The derivative of an exponentially scaled I or K. `near` serves small `x`."""
    term, turn = (1 / sqrt(2 * pi), -1) if kind == "I" else (sqrt(pi / 2), 1)
    series = []
    for k in range(_TERMS):
        series.append(-(k + 0.5) * term)
        term *= turn * (4 * order**2 - (2 * k + 1) ** 2) / (8 * (k + 1))

    def slope(ops: Ops, x: Tensor, y: Tensor) -> Tensor:
        def tail(far: Tensor) -> Tensor:
            value = power_series(series, 1 / far) / far * ops.math.rsqrt(far)
            if kind == "K":  # which has no slope below 0
                return ops.math.select(x > 0, value, np.nan)
            return value if order else value * ops.math.sign(x)

        return with_tail(ops, x, near(ops, x, y), _FAR, tail)

    return slope


special_function("BesselJ0", from_scipy("j0"), lambda ops, x, y: -ops.math.bessel_j1(x))
special_function(
    "BesselJ1",
    from_scipy("j1"),
    lambda ops, x, y: ops.math.bessel_j0(x) - quotient(ops, y, x, 0.5),
)
special_function(
    "BesselY0",
    from_scipy("y0", below_zero=-inf),
    lambda ops, x, y: -ops.math.bessel_y1(x),
)
special_function(
    "BesselY1",
    from_scipy("y1", below_zero=-inf),
    lambda ops, x, y: ops.math.bessel_y0(x) - y / x,
)

special_function("BesselI0", _growing(0), lambda ops, x, y: ops.math.bessel_i1(x))
special_function(
    "BesselI1",
    _growing(1),
    lambda ops, x, y: ops.math.bessel_i0(x) - quotient(ops, y, x, 0.5),
)
special_function(
    "BesselK0",
    from_scipy("k0", below_zero=inf),
    lambda ops, x, y: -ops.math.bessel_k1(x),
)
special_function(
    "BesselK1",
    from_scipy("k1", below_zero=inf),
    lambda ops, x, y: -ops.math.bessel_k0(x) - y / x,
)

special_function(
    "BesselI0e",
    from_scipy("i0e"),
    _scaled("I", 0, lambda ops, x, y: ops.math.bessel_i1e(x) - ops.math.sign(x) * y),
)
special_function(
    "BesselI1e",
    from_scipy("i1e"),
    _scaled(
        "I",
        1,
        lambda ops, x, y: (
            ops.math.bessel_i0e(x) - ops.math.sign(x) * y - quotient(ops, y, x, 0.5)
        ),
    ),
)
special_function(
    "BesselK0e",
    from_scipy("k0e", below_zero=inf),
    _scaled("K", 0, lambda ops, x, y: y - ops.math.bessel_k1e(x)),
)
special_function(
    "BesselK1e",
    from_scipy("k1e", below_zero=inf),
    _scaled("K", 1, lambda ops, x, y: y - ops.math.bessel_k0e(x) - y / x),
)
