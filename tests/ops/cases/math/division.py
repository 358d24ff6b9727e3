import numpy as np
from numpy import inf, nan

from tests.ops.table import Case, Refused, distinct, normal, uniform

C = np.complex128
SIGNS = [7, -7, 7, -7], [2, 2, -2, -2]
QUOTIENTS = ("Div", "RealDiv", "DivNoNan", "Xdivy")
ROUNDED = {
    "FloorDiv": lambda x, y: x // y,
    "TruncateDiv": lambda x, y: np.trunc(x / y),
    "FloorMod": lambda x, y: x - y * np.floor(x / y),
    "Mod": lambda x, y: x - y * np.trunc(x / y),
    "TruncateMod": lambda x, y: x - y * np.trunc(x / y),
}
LOWEST = np.iinfo(np.int64).min

CASES = [
    *(Case(op, normal(2, 1), distinct(4), expect=np.divide) for op in QUOTIENTS),
    *(
        Case(op, normal(2, dtype=C), normal(dtype=C), expect=np.divide, differs=reason)
        for op, reason in (
            ("RealDiv", None),
            ("DivNoNan", None),
            ("Xdivy", "it lacks a conj"),
        )
    ),
    *(
        Case(op, np.float64([[5.25], [-7.75]]), [1.5, -2.0], expect=f)
        for op, f in ROUNDED.items()
    ),
    *(Case(op, *SIGNS, expect=f) for op, f in ROUNDED.items()),
    *(Case(op, *SIGNS, expect=[3, -3, -3, 3]) for op in ("Div", "RealDiv")),
    *(
        Refused(op, [1, 2], [1, 0], match="y must hold no 0")
        for op in ("Div", "RealDiv", *ROUNDED)
    ),
    *(
        Refused(op, normal(2), normal(3), match="broadcast")
        for op in (*QUOTIENTS, *ROUNDED)
    ),
    Case("Div", np.zeros(0, np.int32), 0, expect=[]),
    Case("Div", [LOWEST, LOWEST + 1], [-1, 2], expect=[LOWEST, 1 - 2**62]),
    Case("Mod", [LOWEST], [-1], expect=[0]),
    Case("RealDiv", [1.0, -1.0, 0.0], 0.0, expect=[inf, -inf, nan], order=0),
    Case("DivNoNan", [1.0, nan, 1.0], [0.0, 0.0, 2.0], expect=[0, 0, 0.5], order=0),
    Case("Xdivy", [0.0, 1.0], [0.0, 2.0], expect=[0, 0.5], order=0),
    Case("Xdivy", np.zeros(2), distinct(2), expect=[0, 0], differs="no slope at x = 0"),
    Case("FloorDiv", [1.0, -1.0], [0.1, 0.0], expect=[10, -inf]),
    Case("FloorDiv", np.float16(7), np.float16(0.7), expect=10),
    Case("FloorDiv", [7 - 7j], [2], expect=[3 - 4j]),
    Case("FloorMod", [1.0], [0.0], expect=[nan], order=0),
    *(
        row
        for op in ("Reciprocal", "Inv")
        for row in (
            Case(op, distinct(2, 3), expect=lambda x: 1 / x),
            Case(op, normal(2, dtype=C), expect=lambda x: 1 / x),
            Case(op, [1, -1, 2, -2], expect=[1, -1, 0, 0]),
            Refused(op, [1, 0], match="x must hold no 0"),
        )
    ),
    *(
        row
        for op in ("ReciprocalGrad", "InvGrad")
        for row in (
            Case(op, uniform(1, 2, 3), normal(3), expect=lambda y, dy: -dy * y**2),
            Case(
                op,
                [inf, 2.0],
                [0.0, 1.0],
                expect=[0, -4],
                order=0,
                differs="its gradient is NaN",
            ),
            Refused(op, normal(2), normal(1), match="must have the shape of y"),
        )
    ),
    Case(
        "ReciprocalGrad",
        normal(2, dtype=C),
        normal(2, dtype=C),
        expect=lambda y, dy: -dy * y.conj() ** 2,
    ),
]
