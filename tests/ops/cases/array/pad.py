import numpy as np

from tests.ops.table import Case, Refused, normal

V, M = np.array([1.0, 2.0, 3.0]), normal(2, 3)
NONE = np.zeros((0, 2), np.int32)
LONG = np.array([1.0, 2.0, 4.0, 8.0, 16.0, 32.0])

CASES = [
    Case("Pad", M, [[1, 0], [2, 1]], expect=np.pad),
    Case("Pad", ["a"], [[1, 0]], expect=[b"", b"a"]),
    Case("Pad", V[0], NONE, expect=1),
    Refused("Pad", V, [[-1, 0]], match="paddings must not be negative"),
    Case("PadV2", V[None], [[0, 1], [1, 0]], V[2], expect=[[3, 1, 2, 3], [3] * 4]),
    Case("PadV2", V[:0], [[1, 1]], V[1], expect=[2, 2]),
    Refused("PadV2", V, [[0, -1]], 0, match="paddings must not be negative"),
    Refused("PadV2", M, [[1, 1]], 0, match=r"paddings must have shape \(2, 2\)"),
    Refused("PadV2", V, [[1, 1]], [0], match="constant_values must be a scalar"),
    Case("MirrorPad", V, [[2, 1]], mode="REFLECT", expect=[3, 2, 1, 2, 3, 2]),
    Case("MirrorPad", V, [[1, 3]], mode="SYMMETRIC", expect=[1, 1, 2, 3, 3, 2, 1]),
    Case("MirrorPad", M, [[1, 1], [2, 2]], mode="REFLECT"),
    Case("MirrorPad", V[0], NONE, mode="REFLECT", expect=1),
    Refused("MirrorPad", V, [[3, 0]], mode="REFLECT", match="at most 2"),
    Refused("MirrorPad", V, [[0, 4]], mode="SYMMETRIC", match="at most 3"),
    Case("MirrorPadGrad", LONG, [[2, 1]], mode="REFLECT", expect=[4, 42, 17]),
    Case("MirrorPadGrad", LONG, [[1, 2]], mode="SYMMETRIC", expect=[3, 36, 24]),
    Case("MirrorPadGrad", normal(3, 4), [[1, 0], [1, 1]], mode="SYMMETRIC"),
    Refused("MirrorPadGrad", LONG, [[2, 2]], mode="REFLECT", match="at most 1"),
]
