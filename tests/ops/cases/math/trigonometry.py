import cmath
import math

import numpy as np

from tests.ops.table import Case, Refused, distinct, normal, uniform

C = np.complex128
DOMAINS = {
    **dict.fromkeys(["Sin", "Cos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh"], (-2, 2)),
    **dict.fromkeys(["Tan", "Asin", "Acos", "Atanh"], (-0.9, 0.9)),
    "Acosh": (1.2, 3),
}


def from_module(module, op):
    return np.vectorize(getattr(module, op.lower()))


CASES = [
    *(
        Case(op, uniform(*domain, 2, 3), expect=from_module(math, op))
        for op, domain in DOMAINS.items()
    ),
    *(Case(op, normal(4, dtype=C), expect=from_module(cmath, op)) for op in DOMAINS),
    Case("Asin", [2.0], expect=[np.nan], order=0),
    Case("Atanh", [-1.0, 1.0], expect=[-np.inf, np.inf], order=0),
    Case("Atan2", distinct(2, 1), distinct(4), expect=np.vectorize(math.atan2)),
    Case("Atan2", [0.0, -0.0], -1.0, expect=[math.pi, -math.pi], order=0),
    Refused("Atan2", normal(2), normal(3), match="y and x must broadcast"),
    Case("TanhGrad", normal(3), normal(3), expect=lambda y, dy: dy - dy * y**2),
    Case(
        "TanhGrad",
        normal(2, dtype=C),
        normal(2, dtype=C),
        expect=lambda y, dy: dy - dy * y**2,
    ),
    Refused("TanhGrad", normal(2), normal(1), match="must have the shape of y"),
]
