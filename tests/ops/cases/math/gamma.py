import math

import numpy as np
from numpy import euler_gamma, exp, inf, log, nan, pi

from tests.ops.quadrature import integral
from tests.ops.table import Case, Refused

X, P = np.array([0.5, 1.0, 4.0]), np.array([0.1, 0.5, 0.8])
A, TWO, THREE = np.array([[0.3], [2.5], [40.0]]), np.float64(2), np.float64(3)
APERY = 1.2020569031595942
BROADCASTING = ("Polygamma", "Zeta", "Igamma", "Igammac", "IgammaGradA")


def slope_at_two(x):
    """With t = u**4, which smooths the logarithm at zero."""
    weighted = integral(lambda u: 16 * u**7 * log(u) * exp(-(u**4)), 0, x**0.25)
    return weighted - (1 - euler_gamma) * (1 - (1 + x) * exp(-x))


CASES = [
    Case("Lgamma", np.array([0.5, 3.0, 7.2]), expect=np.vectorize(math.lgamma)),
    Case("Lgamma", np.float64(-1.5), expect=math.lgamma),
    Case("Lgamma", [0.0, -2.0, -inf], expect=[inf] * 3, order=0),
    Case("Digamma", X, expect=np.array([-2 * log(2), 0, 11 / 6]) - euler_gamma),
    Case("Digamma", [0.0, -2.0], expect=[-inf, nan], order=0),
    Case(
        "Polygamma",
        np.array([0.0, 1, 2]),
        np.float64(1),
        expect=[-euler_gamma, pi**2 / 6, -2 * APERY],
        wrt=["x"],
    ),
    Case("Polygamma", [-1.0, 0.5], 1.0, expect=[nan, nan], order=0, wrt=["x"]),
    Case("Zeta", TWO, X[:2], expect=[pi**2 / 2, pi**2 / 6], wrt=["q"]),
    Case("Zeta", [0.5, 1, 2, 3], -1.0, expect=[nan, inf, inf, nan], order=0, wrt=["q"]),
    Case("Igamma", TWO, X, expect=1 - (1 + X) * exp(-X), wrt=["x"]),
    Case("Igammac", TWO, X, expect=(1 + X) * exp(-X), wrt=["x"]),
    Case("IgammaGradA", TWO, X, expect=slope_at_two(X), wrt=["x"]),
    *(Case(op, A, np.array([0.2, 3, 45]), order=1) for op in ("Igamma", "Igammac")),
    Case("Igamma", [0, 0, 1.0], [0, 1, -1.0], expect=[0, nan, nan], order=0, wrt=[]),
    Case("Igammac", [0, 1.0], [1, 0.0], expect=[nan, 1], order=0, wrt=[]),
    Case("IgammaGradA", [1, 1, -1.0], [0, 1e4, 1], expect=[0, 0, nan], order=0),
    Case("Betainc", TWO, THREE, P, expect=6 * P**2 - 8 * P**3 + 3 * P**4, wrt=["x"]),
    Case("Betainc", X, np.ones(3), P[1], expect=0.5**X, wrt=["x"]),
    Case(
        "Betainc", [0, 1, -1.0], [1, 0, 1.0], 0.5, expect=[1, 0, nan], order=0, wrt=[]
    ),
    *(Refused(op, X, X[:2], match="must broadcast") for op in BROADCASTING),
    Refused("Betainc", X, X[:1], P, match="b must have the shape of a"),
]
