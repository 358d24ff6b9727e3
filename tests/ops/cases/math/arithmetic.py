import numpy as np
from numpy import inf, nan

import opwright as ow
from tests.ops.table import Case, Refused, distinct, normal

C = np.complex128
ROWS = (np.array([0, 1, 3]),)
BROADCASTING = {
    "Add": lambda x, y: x + y,
    "AddV2": lambda x, y: x + y,
    "Sub": lambda x, y: x - y,
    "Mul": lambda x, y: x * y,
    "MulNoNan": lambda x, y: x * y,
    "SquaredDifference": lambda x, y: abs(x - y) ** 2,
    "Maximum": lambda x, y: np.where(x > y, x, y),
    "Minimum": lambda x, y: np.where(x < y, x, y),
}
UNARY = {"Neg": lambda x: -x, "Square": lambda x: x * x, "Sign": lambda x: x / abs(x)}
NO_CONJUGATE = "its gradient is wrong for complex inputs"

CASES = [
    *(Case(op, normal(2, 1), normal(3), expect=f) for op, f in BROADCASTING.items()),
    *(Refused(op, normal(2), normal(3), match="must broadcast") for op in BROADCASTING),
    *(Case(op, distinct(2, 3), expect=f) for op, f in UNARY.items()),
    Case("Abs", distinct(2, 3), expect=abs),
    Case("Abs", np.int8([-128, -5]), expect=[-128, 5]),
    Case("Add", ["a", "b"], "c", expect=[b"ac", b"bc"]),
    Case("Add", "a", "b", expect=b"ab"),
    Case("AddV2", normal(0, 3), normal(1), expect=np.zeros((0, 3))),
    Case("AddV2", np.uint8(200), np.uint8(100), expect=44),
    Case("Sub", normal(), normal(2), expect=np.subtract),
    Case("Mul", normal(2, dtype=C), normal(2, 1, dtype=C), expect=np.multiply),
    Case("MulNoNan", [nan, inf, 0.0], [0.0, 0.0, inf], expect=[0, 0, nan], order=0),
    Case("Square", normal(2, dtype=C), expect=UNARY["Square"]),
    *(
        Case(
            op,
            normal(2, dtype=C),
            normal(dtype=C),
            expect=BROADCASTING[op],
            differs=NO_CONJUGATE,
        )
        for op in ("MulNoNan", "SquaredDifference")
    ),
    Case("Sign", [-2.0, 0.0, nan], expect=[-1, 0, nan], order=0),
    Case("Sign", normal(3, dtype=C), expect=UNARY["Sign"], differs=NO_CONJUGATE),
    Case("Maximum", [1.0, nan, 2.0], [nan, 1.0, 2.0], expect=[nan, nan, 2], order=0),
    Case("Minimum", [1.0, nan, 2.0], [nan, 1.0, 2.0], expect=[nan, nan, 2], order=0),
    Case("AddN", [normal(2, 2), normal(2, 2), normal(2, 2)], expect=sum),
    Case("AddN", [normal()], expect=sum),
    Case("AddN", [normal(), normal(), normal()], expect=sum),
    Case(
        "AddN",
        [ow.RaggedValue(np.full(3, value), ROWS) for value in (1.0, 2.0, 4.0)],
        expect=ow.RaggedValue(np.full(3, 7.0), ROWS),
    ),
    Refused("AddN", [normal(2), normal(1)], match="must have the shape of inputs"),
    Case("ClipByValue", distinct(2, 4), -1.0, 1.0, expect=np.clip),
    Case("ClipByValue", np.float64([0, 2, 9]), [1, 1, 1], [5, 4, 3], expect=[1, 2, 3]),
    Case(
        "ClipByValue",
        np.float64([0, 2, 5]),
        3,
        1,
        expect=[3, 3, 3],
        differs="where the bounds cross, its gradient goes to both",
    ),
    Case("ClipByValue", C([9j, 5 - 2j]), 1 + 1j, 3 + 3j, expect=[1 + 3j, 3 + 1j]),
    Case("ClipByValue", [1.0], nan, 3, expect=[nan], order=0, differs="it skips NaN"),
    Refused("ClipByValue", normal(3), [0.0], 1.0, match="clip_value_min must be a sc"),
]
