"""The error function, its relatives, and other functions defined by an integral."""

from math import pi, sqrt

import numpy as np

from opwright.runtime.kernels.common.elementwise import elementwise
from opwright.runtime.kernels.math._special import from_scipy, quotient, special

_ERF_SLOPE = 2 / sqrt(pi)

elementwise(
    "Erf", from_scipy("erf"), lambda ops, x, y: _ERF_SLOPE * ops.math.exp(-x * x)
)
elementwise(
    "Erfc", from_scipy("erfc"), lambda ops, x, y: -_ERF_SLOPE * ops.math.exp(-x * x)
)
elementwise(
    "Erfinv", from_scipy("erfinv"), lambda ops, x, y: ops.math.exp(y * y) / _ERF_SLOPE
)
elementwise(
    "Ndtri",
    from_scipy("ndtri"),
    lambda ops, x, y: sqrt(2 * pi) * ops.math.exp(y * y / 2),
)
elementwise("Dawsn", from_scipy("dawsn"), lambda ops, x, y: 1 - 2 * x * y)
elementwise(
    "Expint",
    lambda x: np.where((x >= 0) & (x < np.inf), special().expi(x), np.nan),
    lambda ops, x, y: ops.math.exp(x) / x,
)
elementwise(
    "FresnelSin",
    lambda x: special().fresnel(x)[0],
    lambda ops, x, y: ops.math.sin(pi / 2 * x * x),
)
elementwise(
    "FresnelCos",
    lambda x: special().fresnel(x)[1],
    lambda ops, x, y: ops.math.cos(pi / 2 * x * x),
)
elementwise(
    "Spence",
    from_scipy("spence"),
    # The limit is the tangent at 1, which makes the second derivative right there too.
    lambda ops, x, y: quotient(ops, ops.math.log(x), 1 - x, limit=(x - 3) / 2),
)
