import cmath

import numpy as np

import opwright as ow
from tests.ops.table import Case, Refused, normal

C = np.complex128
PARTS = {
    "Real": lambda z: z.real,
    "Imag": lambda z: z.imag,
    "ComplexAbs": lambda z: np.hypot(z.real, z.imag),
    "Angle": np.vectorize(cmath.phase),
}

CASES = [
    Case("Complex", normal(2, 1), normal(3), Tout=C, expect=lambda a, b: a + 1j * b),
    Case("Complex", [1.0], np.inf, expect=[complex(1, np.inf)], order=0),
    Refused("Complex", normal(2), normal(3), match="real and imag must broadcast"),
    *(
        Case(op, normal(2, 3, dtype=C), Tout=np.float64, expect=part)
        for op, part in PARTS.items()
    ),
    *(Case(op, C([3 - 4j]), expect=part, order=1) for op, part in PARTS.items()),
    Case("ComplexAbs", [0j, 3e30 + 4e30j], expect=[0, 5e30], order=0),
    Case("Conj", normal(2, 3, dtype=C), expect=lambda z: z.real - 1j * z.imag),
    Refused(
        "Conj", ow.RaggedValue([1j]), match="no conjugate", error="UnimplementedError"
    ),
]
