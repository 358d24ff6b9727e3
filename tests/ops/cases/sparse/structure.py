import numpy as np

from tests.ops.table import Case, Refused

DENSE, RESHAPE, CONCAT = "SparseToDense", "SparseReshape", "SparseConcat"
SLICE, SPLIT, FILL = "SparseSlice", "SparseSplit", "SparseFillEmptyRows"
INDICES, SHAPE = [[0, 0], [0, 2], [2, 1]], [3, 3]
VALUES = np.array([1.0, 2.0, 3.0])
X = INDICES, VALUES, SHAPE
BACKWARD = INDICES[::-1], VALUES, SHAPE
OUTSIDE = INDICES, VALUES, [2, 3]
NO_INDICES = np.zeros((0, 2), np.int64)
VAST = [[2**40, 0, 2**40], [2**40, 0, 1], [0, 2**40, 0]]


def side_by_side(*tensors):
    return map(list, zip(*tensors, strict=True))


CASES = [
    Case(DENSE, INDICES, SHAPE, VALUES, 9.0, expect=[[1, 9, 2], [9, 9, 9], [9, 3, 9]]),
    Case(DENSE, [0, 2], [3], 1, 0, expect=[1, 0, 1]),
    Case(DENSE, [0, 2], [3], VALUES[0], 0.0, differs="TensorFlow's gradient fails"),
    Case(DENSE, 1, [2], "a", "", expect=[b"", b"a"]),
    Case(
        DENSE,
        [1, 0, 1],
        [2],
        VALUES,
        0.0,
        validate_indices=False,
        expect=[2, 3],
        differs="TensorFlow gives an overwritten value a gradient",
    ),
    Refused(DENSE, [1, 1], [2], 1, 0, match=r"no repeats, got \[1\] after \[1\]"),
    Refused(DENSE, [-1], [2], 1, 0, validate_indices=False, match="inside the shape"),
    Refused(DENSE, [0], [2], VALUES, 0, match="sparse_values must have shape"),
    Refused(DENSE, [0], [2**60], 1, 0, match="GiB", error="ResourceExhaustedError"),
    Case("SparseReorder", *BACKWARD, expect=(INDICES, [3, 2, 1])),
    Case("SparseReorder", NO_INDICES, VALUES[:0], SHAPE, expect=(NO_INDICES, [])),
    Case(
        "SparseReorder",
        VAST,
        VALUES,
        [2**41] * 3,
        expect=(VAST[::-1], [3, 2, 1]),
    ),
    Refused("SparseReorder", *OUTSIDE, match=r"input_indices\[2\] .* got \[2, 1\]"),
    Refused("SparseReorder", INDICES, VALUES[:2], SHAPE, match=r"shape \(3,\)"),
    Case(RESHAPE, INDICES, SHAPE, [1, -1], expect=([[0, 0], [0, 2], [0, 7]], [1, 9])),
    Case(RESHAPE, NO_INDICES, [0, 3], [-1, 2], expect=(NO_INDICES, [0, 2])),
    Refused(RESHAPE, INDICES, SHAPE, [2, -1], match="must hold 9 elements"),
    Refused(RESHAPE, INDICES, SHAPE, [-1, -1], match="at most one -1"),
    Refused(RESHAPE, NO_INDICES, [0, 3], [-1, 0], match="beside a 0"),
    Refused(RESHAPE, INDICES, [2, 3], [6], match="inside the shape"),
    Case(
        CONCAT,
        *side_by_side(X, ([[1, 0]], VALUES[:1], [3, 1])),
        concat_dim=-1,
        expect=([[0, 0], [0, 2], [1, 3], [2, 1]], [1, 2, 1, 3], [3, 4]),
    ),
    Refused(CONCAT, *side_by_side(X, X), concat_dim=2, match="concat_dim must be"),
    Refused(CONCAT, *side_by_side(X, OUTSIDE), concat_dim=1, match="must be equal"),
    Refused(CONCAT, *side_by_side(X, OUTSIDE), concat_dim=0, match="inside the shape"),
    Case(SLICE, *X, [0, 1], [9, 1], expect=([[2, 0]], [3], [3, 1])),
    Case(SLICE, *X, [4, 0], [1, 1], expect=(NO_INDICES, [], [0, 1])),
    Refused(SLICE, *X, [0, -1], [1, 1], match="must not be negative"),
    Refused(SLICE, *X, [0], [1], match="start must have shape"),
    Case(
        "SparseSliceGrad",
        VALUES[:2],
        INDICES,
        [0, 1],
        [[0, 1], [2, 0]],
        expect=[0, 1, 2],
    ),
    Refused("SparseSliceGrad", VALUES, INDICES, [0, 1], [[0, 1]], match="backprop"),
    Refused("SparseSliceGrad", [1], INDICES, [0, 1], [[0, 0]], match="must be among"),
    Case(
        SPLIT,
        -1,
        *X,
        num_split=2,
        expect=([[0, 0], [2, 1]], [[0, 0]], [1, 3], [2], [3, 2], [3, 1]),
    ),
    Refused(SPLIT, 0, *X, num_split=4, match="at most the size of split_dim, 3"),
    Refused(SPLIT, 2, *X, num_split=1, match="split_dim must be in"),
    Case(
        FILL,
        *BACKWARD,
        9.0,
        expect=(
            [[0, 2], [0, 0], [1, 0], [2, 1]],
            [2, 3, 9, 1],
            [False, True, False],
            [3, 0, 1],
        ),
    ),
    Refused(FILL, *OUTSIDE, 0.0, match=r"rows in indices must be in \[0, 2\)"),
    Case("SparseFillEmptyRowsGrad", [2], VALUES, expect=([3], 3)),
    Refused("SparseFillEmptyRowsGrad", [-1], VALUES, match=r"in \[0, 3\)"),
]
