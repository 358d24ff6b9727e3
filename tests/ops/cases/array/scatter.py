import numpy as np

from tests.ops.table import Case, Refused

V, NEW = np.array([1.0, 5.0, 3.0]), np.array([4.0, 2.0, 7.0])
M = np.array([[1.0, 2.0], [3.0, 4.0]])
TWICE = [[2], [1], [2]]
NONE = np.zeros((0, 1), np.int32)
LAST_ONLY = "its gradient also reaches an update that a later one replaced"
IGNORE = {"bad_indices_policy": "IGNORE"}
LOST = {**IGNORE, "differs": "its gradient forgets the policy"}
INTO_A_COPY = [
    "ScatterNdNonAliasingAdd",
    *(f"TensorScatter{kind}" for kind in ("Add", "Sub", "Max", "Min", "Update")),
]

CASES = [
    Case("ScatterNd", TWICE, NEW, [4], expect=[0, 2, 11, 0]),
    Case("ScatterNd", [[2], [2]], M, [3, 2], expect=[[0, 0], [0, 0], [4, 6]]),
    Case("ScatterNd", [[[0, 1]], [[1, 0]]], M[:, :1], [2, 2], expect=[[0, 1], [3, 0]]),
    Case("ScatterNd", [[0], [0]], [True, True], [2], expect=[True, False]),
    Case("ScatterNd", [[3], [0], [-1]], NEW, [2], expect=[2, 0], **LOST),
    Case("ScatterNd", NONE[:, 0], np.zeros(0, np.int32), [0], expect=np.zeros(0)),
    Refused("ScatterNd", [[2]], [1.0], [2], match=r"shape \(2,\), got \[2\]"),
    Refused("ScatterNd", [[0]], [1.0], [-2], match="no negative size"),
    Refused("ScatterNd", [[0]], [1.0], [2, 2], match="updates must have shape"),
    Case("ScatterNdNonAliasingAdd", V, TWICE, NEW, expect=[1, 7, 14]),
    Case("TensorScatterAdd", V, TWICE, NEW, expect=[1, 7, 14]),
    Case("TensorScatterAdd", M, [[1], [1]], M, expect=[[1, 2], [7, 10]]),
    Case("TensorScatterSub", V, TWICE, NEW, expect=[1, 3, -8]),
    Case("TensorScatterMax", V, TWICE, NEW, expect=[1, 5, 7]),
    Case("TensorScatterMax", V, [[1], [1]], V[[1, 1]], expect=V, order=0),
    Case("TensorScatterMax", V, [[0], [3], [2]], NEW, expect=[4, 5, 7], **IGNORE),
    Case("TensorScatterMin", V, TWICE, NEW, expect=[1, 2, 3]),
    Case("TensorScatterUpdate", M, [[1, 0], [0, 1]], NEW[:2], expect=[[1, 2], [4, 4]]),
    Case("TensorScatterUpdate", V, TWICE, NEW, expect=[1, 2, 7], differs=LAST_ONLY),
    Case("TensorScatterUpdate", V, [[3], [0], [9]], NEW, expect=[2, 5, 3], **LOST),
    Case("TensorScatterUpdate", ["a", "b"], [[1]], ["c"], expect=[b"a", b"c"]),
    *(
        row
        for op in INTO_A_COPY
        for row in (
            Case(op, V, NONE, V[:0], expect=V),
            Refused(op, V, [[-1]], V[:1], match=r"indices must point into .* \[-1\]"),
            Refused(op, V, [[0]], V, match=r"updates must have shape \(1,\)"),
            Refused(op, V, [0, 1], V[:2], match="indices must have rank 2 or more"),
        )
    ),
    Refused(
        "TensorScatterMax",
        *([1j], [[0]], [2j]),
        error="UnimplementedError",
        match="complex64 has no maximum",
    ),
]
REFUSED_DTYPES = {
    "TensorScatterSub": {"T": ["bool"]},
    "TensorScatterMax": {"T": ["complex64", "complex128"]},
    "TensorScatterMin": {"T": ["complex64", "complex128"]},
}
