import numpy as np

from tests.ops.table import Case, Refused

V = np.array([1.0, 2.0, 3.0, 4.0])
M = V.reshape(2, 2)
NONE = np.zeros(0, np.int32)

CASES = [
    Case(
        "DynamicPartition",
        *(V, [2, 0, 2, 0]),
        num_partitions=3,
        expect=([2, 4], V[:0], [1, 3]),
    ),
    Case("DynamicPartition", M, [1, 0], num_partitions=2, expect=(M[1:], M[:1])),
    Case("DynamicPartition", V, 0, num_partitions=1, expect=[V]),
    Case("DynamicPartition", V[:0], NONE, num_partitions=1, expect=V[:0]),
    Refused("DynamicPartition", M, [0, 2], num_partitions=2, match=r"\[0, 2\), got 2"),
    Refused("DynamicPartition", M, [0], num_partitions=2, match="start with the shape"),
    *(
        row
        for op in ("DynamicStitch", "ParallelDynamicStitch")
        for row in (
            Case(op, [[2, 0], 1], [V[:2], V[3]], expect=[2, 4, 1]),
            Case(op, [[[1], [0]], NONE], [M[:, None], M[:0]], expect=M[::-1]),
            Refused(op, [[-1]], [V[:1]], match="must not be negative"),
            Refused(op, [[0], [1]], [V[:1], M[:1]], match=r"slices of data\[1\]"),
            Refused(op, [[0, 1]], [V], match="start with the shape"),
        )
    ),
    Case("DynamicStitch", [[3, 0], [0, 3]], [V[:2], V[2:]], expect=[3, 0, 0, 4]),
]
