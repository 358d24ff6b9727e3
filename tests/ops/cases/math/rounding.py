import numpy as np

from tests.ops.table import Case, Refused, normal

X = np.array([-1.5, -0.25, 0.5, 1.5, 2.5, 2.75])

CASES = [
    Case("Ceil", X, expect=[-1, 0, 1, 2, 3, 3]),
    Case("Floor", X, expect=[-2, -1, 0, 1, 2, 2]),
    *(Case(op, X, expect=[-2, 0, 0, 2, 2, 3]) for op in ("Rint", "Round")),
    Case("Round", [2**62 + 1], expect=[2**62 + 1]),
    Case("Round", [1.5 + 2.5j], expect=[2 + 2j]),
    Case("NextAfter", normal(2, 1), [-9.0, 9.0], expect=np.nextafter),
    Case("NextAfter", np.float64(0), [-1, 0, 1], expect=[-5e-324, 0, 5e-324], order=0),
    Refused("NextAfter", normal(2), normal(3), match="must broadcast"),
]
