import numpy as np

from tests.ops.table import Case, Refused, normal

OPS = ("InplaceAdd", "InplaceSub", "InplaceUpdate")
TABLE = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
ROWS = np.array([[10.0, 20.0], [30.0, 40.0], [50.0, 60.0]])

CASES = [
    Case("InplaceAdd", TABLE, [2, 0, -1], ROWS, expect=[[31, 42], [3, 4], [65, 86]]),
    Case("InplaceSub", TABLE, [1, 1, 0], ROWS, expect=[[-49, -58], [-37, -56], [5, 6]]),
    Case("InplaceUpdate", TABLE, [0, -3, 1], ROWS, expect=[[30, 40], [50, 60], [5, 6]]),
    Case("InplaceUpdate", ["a", "b"], [1], ["c"], expect=[b"a", b"c"]),
    *(Case(op, normal(4), [3, 1], normal(2)) for op in OPS),
    *(Case(op, TABLE, np.zeros(0, np.int32), ROWS[:0], expect=TABLE) for op in OPS),
    *(Refused(op, TABLE, [3], ROWS[:1], match=r"i must be in \[-3, 3\)") for op in OPS),
    *(Refused(op, TABLE, [0], ROWS, match=r"v must have shape \(1, 2\)") for op in OPS),
]
REFUSED_DTYPES = {"InplaceAdd": {"T": ["bool"]}, "InplaceSub": {"T": ["bool"]}}
