import numpy as np

from tests.ops.table import Case, Refused

SUM, MAX, COUNT = "SparseReduceSum", "SparseReduceMax", "SparseBincount"
REDUCTIONS = SUM, MAX, f"{SUM}Sparse", f"{MAX}Sparse"
INDICES, VALUES, SHAPE = [[0, 0], [0, 2], [2, 0]], np.array([-1.0, -2.0, 4.0]), [3, 3]
X = INDICES, VALUES, SHAPE
BACKWARD = INDICES[::-1], VALUES[::-1], SHAPE
EMPTY = np.zeros((0, 2), np.int64), VALUES[:0], SHAPE
SHARES = [1 / (1 + np.exp(-1)), 1 / (1 + np.exp(1)), 1]

CASES = [
    Case(SUM, *X, [1], expect=[-3, 0, 4]),
    Case(SUM, *BACKWARD, -2, keep_dims=True, expect=[[3, 0, -2]]),
    Case(SUM, *X, [0, 1], expect=1),
    Case(SUM, *X, [], expect=[[-1, 0, -2], [0, 0, 0], [4, 0, 0]]),
    Case(SUM, *EMPTY, [0, 1], expect=0),
    Case(MAX, *X, [1], expect=[-1, 0, 4]),
    Case(MAX, *X, [0, 1], keep_dims=True, expect=[[4]]),
    Case(f"{SUM}Sparse", *X, [0], expect=([[0], [2]], [3, -2], [3])),
    Case(f"{SUM}Sparse", *X, [0, 1], expect=([[]], [1], [])),
    Case(
        f"{MAX}Sparse",
        *X,
        [1],
        keep_dims=True,
        expect=([[0, 0], [2, 0]], [-1, 4], [3, 1]),
    ),
    *(Refused(op, *X, [2], match=r"must be in \[-2, 2\)") for op in REDUCTIONS),
    *(Refused(op, *X[:2], [2, 3], [0], match="inside the shape") for op in REDUCTIONS),
    Case("SparseSoftmax", *X, expect=SHARES),
    Case("SparseSoftmax", INDICES, VALUES + 1000, SHAPE, order=0, expect=SHARES),
    Case(
        "SparseSoftmax",
        *BACKWARD,
        expect=SHARES,
        differs="TensorFlow's gradient takes the entries to be sorted",
    ),
    Case("SparseSoftmax", *EMPTY, expect=[]),
    Refused("SparseSoftmax", [[0]], [1.0], [1], match="2 or more sizes"),
    Case(COUNT, INDICES, [1, 1, 2], SHAPE, 2, VALUES, expect=[[0, -3], [0, 0], [0, 0]]),
    Case(COUNT, [[0], [3]], [1, 1], [4], 3, [], expect=[0, 2, 0]),
    Case(COUNT, [[0], [3]], [1, 1], [4], 2, [], binary_output=True, expect=[0, 1]),
    Case(COUNT, [[0, 0], [1, 0]], [1, -1], [2, 1], 2, [], expect=[[0, 1], [0, 0]]),
    Refused(COUNT, [[0]], [-1], [4], 2, [], match="values must not be negative"),
    Refused(COUNT, [[4, 0]], [1], SHAPE, 2, [], match="inside the shape"),
    Refused(SUM, *X, [[0]], match="rank 1 or less"),
    Refused(COUNT, [[0]], [1], [4], 2, VALUES, match="weights must be empty"),
]
