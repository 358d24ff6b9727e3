import numpy as np

from tests.ops.table import Case, Refused, integers, normal

DENSE, SPARSE, RAGGED = (
    f"{kind}CountSparseOutput" for kind in ("Dense", "Sparse", "Ragged")
)
VALUES, WEIGHTS, NONE = [7, 7, 2], np.float64([1, 2, 4]), np.int32([])
AT = [[0, 0], [0, 2], [1, 1]]
SUMS = {"binary_output": False}
BY_ROW = [[0, 7], [1, 2]], [3, 4], [2, 8]

CASES = [
    Case(DENSE, VALUES, WEIGHTS, **SUMS, expect=([[2], [7]], [4, 3], [8])),
    Case(
        DENSE, VALUES, NONE, binary_output=True, minlength=9, expect=(..., [1, 1], [9])
    ),
    Case(DENSE, np.int64([2**60]), NONE, **SUMS, expect=([[2**60]], [1], [2**60 + 1])),
    *(
        Case(DENSE, integers(0, 6, 3, 5), normal(3, 5), **SUMS, maxlength=limit)
        for limit in (0, 4, 9)
    ),
    Case(DENSE, NONE, NONE, **SUMS),
    Case(SPARSE, AT, VALUES, [2, 3], WEIGHTS, **SUMS, expect=BY_ROW),
    Case(SPARSE, [[0], [1], [4]], VALUES, [5], NONE, **SUMS),
    Case(SPARSE, [[0, 0, 0], [0, 1, 0], [1, 1, 1]], VALUES, [3, 2, 2], NONE, **SUMS),
    Case(RAGGED, [0, 2, 3], VALUES, WEIGHTS, **SUMS, expect=BY_ROW),
    Case(RAGGED, [0, 3], VALUES, NONE, **SUMS, maxlength=3),
    Refused(DENSE, [-1], NONE, **SUMS, match="must not be negative"),
    Refused(DENSE, 1, NONE, **SUMS, match="be a vector"),
    Refused(DENSE, VALUES, WEIGHTS[:2], **SUMS, match="weights must be empty"),
    Refused(SPARSE, AT, VALUES, [1, 3], NONE, **SUMS, match="inside the shape"),
    Refused(RAGGED, [0, 2], VALUES, NONE, **SUMS, match="must end at 3"),
    Refused(RAGGED, [0], NONE, NONE, **SUMS, match="a row or more"),
]
