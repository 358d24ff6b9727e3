import numpy as np

from tests.ops.table import Case, Refused, normal

A, B = np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([[5.0], [6.0]])
AB = np.array([[1.0, 2.0, 5.0], [3.0, 4.0, 6.0]])
INT8_ABORTS = "building the op with int8 sizes aborts its process"

CASES = [
    Case("ConcatV2", [A, B], -1, expect=AB),
    Case("ConcatV2", [A, A[:0], A[:1]], 0, expect=[[1, 2], [3, 4], [1, 2]]),
    Case("ConcatV2", [["a"], ["b", "c"]], 0, expect=[b"a", b"b", b"c"]),
    Refused("ConcatV2", [A, B], 0, match=r"values\[1\] must have shape \(None, 2\)"),
    Refused("ConcatV2", [A, A[0]], 0, match=r"values\[1\] must have rank 2"),
    Refused("ConcatV2", [A, A], 2, match=r"axis must be in \[-2, 2\)"),
    Refused("ConcatV2", [1, 2], 0, match="rank 1 or more"),
    Case("Concat", 1, [A, B], expect=AB),
    Refused("Concat", -3, [A, A], match="concat_dim must be in"),
    Case("ConcatOffset", 1, [[2, 3], [2, 1], [2, 5]], expect=([0, 0], [0, 3], [0, 4])),
    Refused("ConcatOffset", 0, [[2, 3], [2, 1]], match="equal but for axis 0"),
    Refused("ConcatOffset", 1, [[2], [2]], match="concat_dim must be in"),
    Refused("ConcatOffset", 0, [[2], [2, 1]], match=r"shape\[1\] must have the shape"),
    Case("Pack", [A[0], A[1]], expect=A),
    Case("Pack", [A[0], A[1]], axis=-1, expect=A.T),
    Case("Pack", [normal()], expect=lambda values: values[0][None]),
    Case("Pack", ["a", "b"], expect=[b"a", b"b"]),
    Refused("Pack", [A, B], match=r"values\[1\] must have the shape"),
    Refused("Pack", [A], axis=3, match=r"axis must be in \[-3, 3\)"),
    Case("Unpack", AB, num=3, axis=-1, expect=([1, 3], [2, 4], [5, 6])),
    Case("Unpack", A[0], num=2, expect=(1, 2)),
    Case("Unpack", ["a", "b"], num=2, expect=(b"a", b"b")),
    Refused("Unpack", A, num=3, match="size num = 3 along axis 0"),
    Refused("Unpack", A, num=2, axis=2, match="axis must be in"),
    Case("Split", -1, A, num_split=2, expect=([[1], [3]], [[2], [4]])),
    Case("Split", 0, A, num_split=1, expect=A),
    Case("Split", 0, A[:0], num_split=2, expect=(A[:0], A[:0])),
    Refused("Split", 1, AB, num_split=2, match="that 2 divides"),
    Refused("Split", 2, AB, num_split=2, match="split_dim must be in"),
    Case("SplitV", AB, [2, 1], 1, num_split=2, expect=(A, B), differs=INT8_ABORTS),
    Case("SplitV", AB, [0, -1, 1], -1, num_split=3, expect=(A[:, :0], A, B)),
    Refused("SplitV", AB, [1, 1], 1, num_split=2, match="add up to the axis's size, 3"),
    Refused("SplitV", AB, [4, -1], 1, num_split=2, match="add up"),
    Refused("SplitV", AB, [-1, -1], 1, num_split=2, match="at most one -1"),
    Refused("SplitV", AB, [-1], 1, num_split=1, match="a size beside a -1"),
    Refused("SplitV", AB, [3], 1, num_split=2, match=r"must have shape \(2,\)"),
    Case("ParallelConcat", [A[:1], A[1:]], shape=[2, 2], expect=A),
    Refused("ParallelConcat", [A[:1]], shape=[2, 2], match="start with 1"),
    Refused("ParallelConcat", [A[:1]], shape=[1, None], match="fully known"),
    Refused("ParallelConcat", [A], shape=[1, 2], match=r"have shape \(1, 2\)"),
]
