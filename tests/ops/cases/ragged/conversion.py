import numpy as np

from tests.ops.table import Case, Refused, normal

SPARSE, DENSE = "RaggedTensorToSparse", "RaggedTensorToTensor"
VALUES = np.array([1.0, 2.0, 3.0, 4.0])
SPLITS = [[0, 3, 3, 4]]
NESTED = [[0, 2, 3], [0, 1, 1, 4]]
BY_SPLITS = {"row_partition_types": ["ROW_SPLITS"]}
BY_IDS = {"row_partition_types": ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]}
PADDED = [[1, 2, 3], [9, 9, 9], [4, 9, 9]]

CASES = [
    Case(
        SPARSE,
        SPLITS,
        VALUES,
        expect=([[0, 0], [0, 1], [0, 2], [2, 0]], VALUES, [3, 3]),
    ),
    Case(SPARSE, NESTED, normal(4, 2), expect=(..., ..., [2, 2, 3, 2])),
    Case(SPARSE, [[0, 0]], VALUES[:0], expect=(np.zeros((0, 2)), [], [1, 0])),
    Refused(SPARSE, [[0, 3]], VALUES, match="must end at 4"),
    Case(DENSE, -1, VALUES, 9.0, SPLITS, **BY_SPLITS, expect=PADDED),
    Case(DENSE, [4, 1], VALUES, 9.0, SPLITS, **BY_SPLITS, expect=[[1], [9], [4], [9]]),
    Case(DENSE, [-1, -1], VALUES, 9.0, [3, [0, 0, 0, 2]], **BY_IDS, expect=PADDED),
    Case(DENSE, -1, normal(4, 2), normal(2), SPLITS, **BY_SPLITS),
    Case(DENSE, -1, ["a"], "", [[0, 0, 1]], **BY_SPLITS, expect=[[b""], [b"a"]]),
    Case(
        DENSE,
        [2, -1, 2],
        VALUES,
        0.0,
        NESTED,
        row_partition_types=["ROW_SPLITS"] * 2,
        expect=[[[1, 0], [0, 0]], [[2, 3], [0, 0]]],
    ),
    Refused(DENSE, -1, VALUES, 0, [[0, 5]], **BY_SPLITS, match="must end at 4"),
    Refused(DENSE, [3], VALUES, 0, SPLITS, **BY_SPLITS, match="shape must agree"),
    Refused(DENSE, [3, -2], VALUES, 0, SPLITS, **BY_SPLITS, match="sizes or -1"),
    Refused(DENSE, -1, VALUES, [0, 0], SPLITS, **BY_SPLITS, match="must broadcast"),
    Refused(DENSE, -1, VALUES, 0, SPLITS, **BY_IDS, match="row_partition_types"),
    Refused(DENSE, -1, VALUES, 0, [3, [0, 1, 0, 2]], **BY_IDS, match="0 after 1"),
    Refused(DENSE, -1, VALUES, 0, [2, [0, 1, 1, 2]], **BY_IDS, match=r"in \[0, 2\)"),
    Refused(DENSE, -1, VALUES, 0, [2, [0, 1]], **BY_IDS, match="one for each"),
    Refused(
        DENSE,
        [-1, 2**50],
        VALUES,
        0,
        SPLITS,
        **BY_SPLITS,
        match="GiB",
        error="ResourceExhaustedError",
    ),
]
