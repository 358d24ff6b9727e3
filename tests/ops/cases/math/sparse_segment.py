import numpy as np

from tests.ops.table import Case, Refused, normal

TABLE = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 7.0]])
UNWRITTEN = "TensorFlow leaves the gradient unwritten"
NONE = np.zeros(0, np.int32)


def cases(op, of_two):
    """`of_two` is what the sum of a segment with two rows is divided by."""
    fixed, dense, compact = f"{op}WithNumSegments", f"{op}Grad", f"{op}GradV2"
    picks, ids = [2, 0, 2], [0, 0, 2]
    pooled = [np.array([6, 9]) / of_two, [0, 0], [5, 7]]
    first, last = TABLE[0] / of_two, TABLE[0] / of_two + TABLE[2]
    return [
        Case(op, TABLE, picks, ids, expect=pooled),
        Case(op, normal(3, 2, 2), [1, 1], [1, 1], sparse_gradient=True, order=1),
        Case(op, TABLE, NONE, NONE, expect=TABLE[:0], order=0, wrt=[]),
        Case(fixed, TABLE, picks, ids, 4, expect=[*pooled, [0, 0]]),
        Case(fixed, TABLE, NONE, NONE, 3, expect=0 * TABLE, order=1, differs=UNWRITTEN),
        Case(dense, TABLE, picks, ids, 4, expect=[first, [0, 0], last, [0, 0]]),
        Case(dense, TABLE, [0, 1, 0, 1], [1, 0, 1, 2], 2, order=1),
        Case(compact, TABLE, picks, ids, 4, expect=([first, last], [0, 2])),
        Refused(op, TABLE, [3], [0], match=r"indices must be in \[0, 3\)"),
        Refused(op, TABLE, [0, 0], [1, 0], match="must be sorted"),
        Refused(op, TABLE, [0, 0], [0], match=r"segment_ids must have shape \(2,\)"),
        Refused(fixed, TABLE, [-1], [0], 1, match=r"indices must be in \[0, 3\)"),
        Refused(fixed, TABLE, [0], [1], 1, match="below num_segments"),
        Refused(dense, TABLE, [2], [0], 2, match=r"indices must be in \[0, 2\)"),
        Refused(compact, TABLE, [0], [3], 2, match=r"segment_ids must be in \[0, 3\)"),
    ]


CASES = [
    *cases("SparseSegmentSum", 1),
    *cases("SparseSegmentMean", 2),
    *cases("SparseSegmentSqrtN", np.sqrt(2)),
]
