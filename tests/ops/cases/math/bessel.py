"""The answers come from the functions' integral forms."""

import numpy as np
from numpy import cos, cosh, exp, pi, sin, sinh

from tests.ops.quadrature import integral
from tests.ops.table import Case

SIGNED, POSITIVE = np.array([-2.5, 0.4, 1.3, 6.0]), np.array([0.4, 1.3, 6.0])


def j(order, x):
    return integral(lambda t: cos(order * t - x * sin(t)), 0, pi) / pi


def y(order, x):
    wave = integral(lambda t: sin(x * sin(t) - order * t), 0, pi)
    tail = integral(lambda t: 2 * (sinh(t) if order else 1) * exp(-x * sinh(t)), 0, 8)
    return (wave - tail) / pi


def i(order, x):
    return integral(lambda t: exp(x * cos(t)) * cos(order * t), 0, pi) / pi


def k(order, x):
    return integral(lambda t: exp(-x * cosh(t)) * cosh(order * t), 0, 8)


def cases(n):
    return [
        Case(f"BesselJ{n}", SIGNED, expect=j(n, SIGNED)),
        Case(f"BesselY{n}", POSITIVE, expect=y(n, POSITIVE)),
        Case(f"BesselI{n}", SIGNED, expect=i(n, SIGNED)),
        Case(f"BesselK{n}", POSITIVE, expect=k(n, POSITIVE)),
        Case(f"BesselI{n}e", SIGNED, expect=i(n, SIGNED) / exp(abs(SIGNED))),
        Case(f"BesselK{n}e", POSITIVE, expect=k(n, POSITIVE) * exp(POSITIVE)),
        Case(f"BesselJ{n}", np.float64(0), expect=1 - n),
        Case(f"BesselI{n}", np.float64(0), expect=1 - n),
        Case(f"BesselY{n}", np.array([-1.0, 0]), expect=[-np.inf] * 2, order=0),
        Case(f"BesselK{n}", np.array([-1.0, 0]), expect=[np.inf] * 2, order=0),
    ]


CASES = [*cases(0), *cases(1), Case("BesselI1e", np.float64(0), expect=0, order=1)]
