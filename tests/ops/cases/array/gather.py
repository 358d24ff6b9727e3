import numpy as np

from tests.ops.table import Case, Refused, normal

M = np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
X = normal(2, 2, 3)
NONE = np.zeros(0, np.int32)
PER_ROW = [X[0][:, [2, 2]], X[1][:, [0, 1]]]

CASES = [
    Case("Gather", M, [1, 1, 0], expect=M[[1, 1, 0]]),
    Refused("Gather", M, [2], match=r"indices must be in \[0, 2\), got 2"),
    Case("GatherV2", M, [2, 0, 2], 1, expect=[[3, 1, 3], [6, 4, 6]]),
    Case("GatherV2", M, [[1], [1]], 0, expect=M[[[1], [1]]]),
    Case("GatherV2", X, 1, -2, expect=X[:, 1]),
    Case("GatherV2", M, NONE, 1, expect=M[:, :0]),
    Case("GatherV2", ["a", "b"], 1, 0, expect=b"b"),
    Case("GatherV2", M, [2, 0], 1, batch_dims=1, expect=[3, 4]),
    Case("GatherV2", X, [[2, 2], [0, 1]], 2, batch_dims=1, expect=PER_ROW),
    Case("GatherV2", X, [[2, 2], [0, 1]], -1, batch_dims=-1, expect=PER_ROW),
    Case("GatherV2", M, np.int16([1]), 0, expect=M[1:]),
    Refused("GatherV2", M, [-1], 0, match=r"indices must be in \[0, 2\), got -1"),
    Refused("GatherV2", M, [0], 2, match="axis must be in"),
    Refused("GatherV2", 1.0, [0], 0, match="params must have rank 1 or more"),
    Refused("GatherV2", M, [0], 1, batch_dims=1, match=r"must have shape \(2,\)"),
    Refused("GatherV2", M, [0, 0], 0, batch_dims=1, match="among the 1 batch_dims"),
    Refused("GatherV2", M, [0, 0], 1, batch_dims=2, match="batch_dims must be in"),
    Case("GatherNd", M, [[1, 2], [0, 0], [1, 2]], expect=[6, 1, 6]),
    Case("GatherNd", M, [[[1]], [[0]]], expect=[M[1:], M[:1]]),
    Case("GatherNd", M, [1, 0], expect=4, differs="no gradient for a lone point"),
    Case(
        "GatherNd",
        M,
        NONE.reshape(2, 0),
        expect=[M, M],
        differs="no gradient at depth 0",
    ),
    Case("GatherNd", M, NONE.reshape(0, 2), expect=np.zeros(0)),
    Case(
        "GatherNd",
        *(M, [[0, 3], [1, 1], [-1, 0]]),
        bad_indices_policy="IGNORE",
        expect=[0, 5, 0],
    ),
    Refused("GatherNd", M, [[0, 0], [0, 3]], match=r"shape \(2, 3\), got \[0, 3\]"),
    Refused("GatherNd", M, [[0, 0, 0]], match="last size of at most 2"),
    Refused("GatherNd", M, [0], bad_indices_policy="WRAP", match="must be one of"),
]
