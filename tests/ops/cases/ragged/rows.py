import numpy as np

from tests.ops.table import Case, Refused, normal

GATHER, RANGE, COUNT = "RaggedGather", "RaggedRange", "RaggedBincount"
FILL, UNFILL = "RaggedFillEmptyRows", "RaggedFillEmptyRowsGrad"
VALUES = np.array([1.0, 2.0, 3.0, 4.0])
SPLITS = [[0, 3, 3, 4]]
NESTED = [[0, 2, 3], [0, 1, 1, 4]]
EXTREME = np.array([-(2**63), 2**63 - 1, 2**63 - 1])

CASES = [
    Case(
        GATHER,
        SPLITS,
        VALUES,
        [2, 1, 0, 2],
        OUTPUT_RAGGED_RANK=1,
        expect=([0, 1, 1, 4, 5], [4, 1, 2, 3, 4]),
    ),
    Case(GATHER, SPLITS, VALUES, 0, OUTPUT_RAGGED_RANK=0, expect=[1, 2, 3]),
    Case(
        GATHER,
        NESTED,
        normal(4, 2),
        [[1], [0]],
        OUTPUT_RAGGED_RANK=3,
        expect=([0, 1, 2], [0, 1, 3], [0, 3, 4, 4], ...),
    ),
    Refused(GATHER, SPLITS, VALUES, [-1], OUTPUT_RAGGED_RANK=1, match=r"in \[0, 3\)"),
    Refused(GATHER, [[0, 5]], VALUES, [0], OUTPUT_RAGGED_RANK=1, match="end at 4"),
    Refused(GATHER, SPLITS, VALUES, [0], OUTPUT_RAGGED_RANK=2, match="1, got 2"),
    Case(RANGE, VALUES[:3], 4.0, [2, -1, 1], expect=([0, 2, 2, 3], [1, 3, 3])),
    Case(RANGE, 5, 0, -2, expect=([0, 3], [5, 3, 1])),
    Case(
        RANGE,
        *EXTREME,
        expect=([0, 3], [-(2**63), -1, 2**63 - 2]),
        differs="TensorFlow's length overflows",
    ),
    Refused(RANGE, 0, 3, [1, 0], match="must not be 0"),
    Refused(RANGE, 0.0, np.inf, 1.0, match="finite length"),
    Refused(RANGE, [0, 1], [1, 2, 3], 1, match="lengths of starts"),
    Refused(RANGE, 0, 2**40, 1, Tsplits=np.int32, match="int32 splits can count"),
    Case(COUNT, [0, 3, 4], [1, 1, 5, 0], 2, VALUES, expect=[[0, 3], [4, 0]]),
    Case(COUNT, [0, 3, 3], [1, 1, 0], 2, [], expect=[[1, 2], [0, 0]]),
    Case(COUNT, [0, 2], [1, 1], 2, [], binary_output=True, expect=[[0, 1]]),
    Refused(COUNT, [0, 1], [-1], 2, [], match="values must not be negative"),
    Refused(COUNT, [0, 1], [1], -2, [], match="size must not be negative"),
    Refused(COUNT, [0, 2], [1], 2, [], match="end at 1"),
    Refused(COUNT, [0, 1], [1], 2, VALUES, match="weights must be empty"),
    Case(
        FILL,
        [2, 0, 2],
        VALUES[:3],
        4,
        9.0,
        expect=(
            [0, 1, 2, 2, 3],
            [2, 9, 1, 3, 9],
            [False, True, False, True],
            [2, 0, 3],
        ),
    ),
    Case(FILL, [], [], 1, "a", expect=([0], [b"a"], [True], [])),
    Refused(FILL, [1], [1.0], 1, 0.0, match=r"value_rowids must be in \[0, 1\)"),
    Refused(FILL, [0], VALUES, 1, 0.0, match="values must have shape"),
    Case(UNFILL, [2, 0], VALUES, expect=([3, 1], 6)),
    Refused(UNFILL, [4], VALUES, match=r"in \[0, 4\)"),
    Refused(UNFILL, 0, VALUES, match="rank 1"),
]
