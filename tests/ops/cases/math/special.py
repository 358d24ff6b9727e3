import math
from statistics import NormalDist

import numpy as np
from numpy import cos, exp, inf, log, nan, pi, sin

from tests.ops.quadrature import integral
from tests.ops.table import Case

X, P = np.array([-1.7, 0.0, 0.3, 2.2]), np.array([0.02, 0.4, 0.5, 0.9])
POSITIVE = np.array([0.2, 0.9, 3.0])
quantile = np.vectorize(NormalDist().inv_cdf)


def ei(x):
    return np.euler_gamma + log(x) + integral(lambda t: np.expm1(t) / t, 0, x)


CASES = [
    Case("Erf", X, expect=np.vectorize(math.erf)),
    Case("Erfc", X, expect=np.vectorize(math.erfc)),
    Case("Erfinv", 2 * P - 1, expect=quantile(P) / np.sqrt(2)),
    Case("Ndtri", P, expect=quantile),
    Case("Dawsn", X, expect=integral(lambda t: exp(t * t - X * X), 0, X)),
    Case("Expint", POSITIVE, expect=ei),
    Case("FresnelCos", X, expect=integral(lambda t: cos(pi * t * t / 2), 0, X)),
    Case("FresnelSin", X, expect=integral(lambda t: sin(pi * t * t / 2), 0, X)),
    Case("Spence", POSITIVE, expect=integral(lambda t: log(t) / (1 - t), 1, POSITIVE)),
    Case("Spence", np.float64(1), expect=0),
    Case("Erfc", np.float64(10), expect=math.erfc(10), order=0),
    Case("Erfinv", [-1.0, 1.0, 2.0], expect=[-inf, inf, nan], order=0),
    Case("Ndtri", [0.0, 1.0, -1.0], expect=[-inf, inf, nan], order=0),
    Case("Expint", [-1.0, 0.0, inf], expect=[nan, -inf, nan], order=0),
    Case("Spence", [-1.0, 0.0], expect=[nan, pi**2 / 6], order=0),
    Case(
        "Erf",
        np.array([-inf, inf]),
        expect=[-1, 1],
        order=0,
        differs="TensorFlow gives NaN in float64",
    ),
]
