import numpy as np

from tests.ops.table import Case, Refused

UNWEIGHTED = np.zeros(0)
TOKENS, WEIGHTS = [[0, 2, 2], [1, 7, 1]], np.array([[1.0, 2, 3], [4, 5, 6]])
VALUES, RANGE = np.array([-1.0, 0, 1.5, 2, 4, 15]), np.array([0.0, 4])

CASES = [
    Case("Bincount", TOKENS, 4, WEIGHTS, expect=[1, 10, 5, 0]),
    Case("Bincount", TOKENS, 3, UNWEIGHTED, expect=[1, 2, 2]),
    Case("Bincount", TOKENS, 0, UNWEIGHTED, expect=[]),
    Case("Bincount", [0, 0], 1, np.int64([2**60, 1]), expect=[2**60 + 1]),
    Case("DenseBincount", TOKENS, 3, WEIGHTS, expect=[[1, 0, 5], [0, 10, 0]]),
    Case("DenseBincount", [1, 1], 3, UNWEIGHTED, expect=[0, 2, 0]),
    Case("DenseBincount", np.zeros((2, 0), np.int32), 1, UNWEIGHTED, expect=[[0], [0]]),
    Case(
        "DenseBincount",
        TOKENS,
        3,
        UNWEIGHTED,
        binary_output=True,
        expect=[[1, 0, 1], [0, 1, 0]],
    ),
    Case("Bucketize", VALUES, boundaries=[0, 2, 2, 10], expect=[0, 1, 1, 3, 3, 4]),
    Case("Bucketize", [np.nan, -np.inf, 0.1], boundaries=[0.1], expect=[1, 0, 1]),
    Case("Bucketize", 3, boundaries=[], expect=0),
    Case("HistogramFixedWidth", VALUES, RANGE, 4, expect=[2, 1, 1, 2]),
    Case("HistogramFixedWidth", [np.inf, -np.inf], RANGE, 3, expect=[1, 0, 1]),
    Case("HistogramFixedWidth", UNWEIGHTED, RANGE, 1, dtype=np.int64, expect=[0]),
    Refused("Bincount", [-1], 2, UNWEIGHTED, match="arr must not be negative"),
    Refused("Bincount", [1], -2, UNWEIGHTED, match="size must not be negative"),
    Refused("Bincount", [1], 2, WEIGHTS, match="weights must be empty or"),
    Refused("DenseBincount", [[-1]], 2, UNWEIGHTED, match="input must not be negative"),
    Refused("DenseBincount", [[[1]]], 2, UNWEIGHTED, match="rank 2 or less"),
    Refused("DenseBincount", [1], 2, WEIGHTS, match="weights must be empty or"),
    Refused("Bucketize", VALUES, boundaries=[2, 1], match="must be sorted"),
    Refused("HistogramFixedWidth", VALUES, RANGE[::-1], 2, match="finite and rise"),
    Refused("HistogramFixedWidth", VALUES, RANGE, 0, match="nbins must be positive"),
    Refused("HistogramFixedWidth", [np.nan], RANGE, 2, match="no NaN"),
    Case(
        "BoostedTreesBucketize",
        [np.float32([-1, 0, 0.5, 1, 3, 9, np.nan]), np.float32([[1], [2]])],
        [np.float32([0, 1, 3]), np.float32([])],
        expect=([0, 0, 1, 1, 2, 2, 0], [0, 0]),
        differs="TensorFlow 2.22 no longer has a kernel",
    ),
    Refused("BoostedTreesBucketize", [[1.0]], [[2.0, 1.0]], match="must be sorted"),
    Refused("BoostedTreesBucketize", [[[1.0, 2.0]]], [[1.0]], match="or a column"),
]
