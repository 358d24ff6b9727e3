import numpy as np

from tests.ops.table import Case, Refused

V = np.array([7.0, 2.0, 7.0, 7.0, 4.0])
M = np.array([[5.0, 1.0, 5.0], [2.0, 2.0, 2.0]])
NONE = np.zeros(0, np.int64)
SORTED = np.array([[1.0, 3.0, 3.0, 8.0], [2.0, 4.0, 6.0, 7.0]])
SOUGHT = np.array([[3.0, 9.0, 1.0], [1.0, 5.0, 7.0]])
EXTREMES = np.array([2**63 - 1, -(2**63), 2**63 - 1])

CASES = [
    Case("Where", np.array([[0.0, 3.0], [2.0, 0.0]]), expect=[[0, 1], [1, 0]]),
    Case("Where", np.arange(12).reshape(2, 3, 2) % 5 == 0, expect=np.argwhere),
    Case("Where", [np.nan, -0.0], expect=[[0]]),
    Case("Where", True, expect=np.zeros((1, 0)), differs="it refuses a scalar"),
    Case("Where", np.zeros((2, 0), bool), expect=np.zeros((0, 2))),
    Case("Unique", V, expect=([7, 2, 4], [0, 1, 0, 0, 2])),
    Case("Unique", ["b", "a", "b"], expect=([b"b", b"a"], [0, 1, 0])),
    Case("Unique", [np.nan, 0.0, np.nan, -0.0], expect=(..., [0, 1, 2, 1])),
    Case("Unique", EXTREMES, expect=(EXTREMES[:2], [0, 1, 0])),
    Case("Unique", np.int8([127, -128] * 40), expect=([127, -128], [0, 1] * 40)),
    Case("Unique", NONE, expect=(NONE, NONE)),
    Refused("Unique", M, match="x must have rank 1"),
    Case("UniqueV2", M, [-1], expect=(M[:, :2], [0, 1, 0])),
    Case("UniqueV2", V, NONE, out_idx=np.int64, expect=([7, 2, 4], [0, 1, 0, 0, 2])),
    Case("UniqueV2", M[:, :0], [0], expect=(M[:1, :0], [0, 0])),
    Refused("UniqueV2", M, [2], match="axis must be in"),
    Refused("UniqueV2", M, [0, 1], match="one axis or none"),
    Refused("UniqueV2", M, NONE, match="x must have rank 1"),
    Case("UniqueWithCounts", V, expect=([7, 2, 4], [0, 1, 0, 0, 2], [3, 1, 1])),
    Case("UniqueWithCountsV2", M.T, [0], expect=(M.T[:2], [0, 1, 0], [2, 1])),
    Case("ListDiff", V, np.array([2.0, 9.0]), expect=([7, 7, 7, 4], [0, 2, 3, 4])),
    Case("ListDiff", ["a", "b"], ["a"], expect=([b"b"], [1])),
    Case("ListDiff", NONE, NONE, expect=(NONE, NONE)),
    Refused("ListDiff", M, V, match="x must have rank 1"),
    Case("LowerBound", SORTED, SOUGHT, expect=[[1, 4, 0], [0, 2, 3]]),
    Case("UpperBound", SORTED, SOUGHT, expect=[[3, 4, 1], [0, 2, 4]]),
    Case("LowerBound", [["a", "c", "d"]], [["b", "d", "e"]], expect=[[1, 2, 3]]),
    Case("UpperBound", SORTED[:, :0], SOUGHT, expect=np.zeros((2, 3))),
    *(
        Refused(op, SORTED, SOUGHT[:1], match=r"values must have shape \(2, None\)")
        for op in ("LowerBound", "UpperBound")
    ),
    Case("UnravelIndex", [5, 0, 7], [2, 4], expect=[[1, 0, 1], [1, 0, 3]]),
    Case("UnravelIndex", 23, [2, 3, 4], expect=[1, 2, 3]),
    Refused("UnravelIndex", [8], [2, 4], match=r"\[0, 8\), got 8"),
    Refused("UnravelIndex", [-1], [2, 4], match="got -1"),
    Refused("UnravelIndex", [0], [2, 0], match="positive sizes"),
]
REFUSED_DTYPES = {
    key: {"T": ["complex64", "complex128"]} for key in ("LowerBound", "UpperBound")
}
