import numpy as np

from tests.ops.table import Case, Refused, normal

ON, OFF = np.array(5.0), np.array(-1.0)
HOT = np.array([[-1, -1, 5], [5, -1, -1], [-1, -1, -1], [-1, -1, -1]])

CASES = [
    Case("Fill", [2, 3], ON, expect=[[5, 5, 5], [5, 5, 5]]),
    Case("Fill", np.zeros(0, np.int32), ON, expect=5),
    Case("Fill", [0, 2], ON, expect=np.zeros((0, 2))),
    Case("Fill", [2], b"a\0", expect=[b"a\0", b"a\0"]),
    Case("Fill", 2, normal(1), expect=lambda _, v: [*v, *v], differs="only eagerly"),
    Refused("Fill", [2, -1], 1, match="dims must hold no negative size"),
    Refused("Fill", [[2]], 1, match="dims must have rank 1 or less"),
    Refused("Fill", [2], [1, 2], match="value must be a scalar"),
    Refused("Fill", [2**30] * 2, 1, match="GiB", error="ResourceExhaustedError"),
    Case("ZerosLike", normal(2, 1), expect=[[0], [0]]),
    Case("ZerosLike", ["a", "b"], expect=[b"", b""]),
    Case("OnesLike", normal(2, 1), expect=[[1], [1]]),
    Case("OneHot", [2, 0, -7, 3], 3, ON, OFF, expect=HOT),
    Case("OneHot", [2, 0, -1, 3], 3, ON, OFF, axis=0, expect=HOT.T),
    Case("OneHot", [[1, 0]], 2, 1, 0, axis=1, expect=[[[0, 1], [1, 0]]]),
    Case("OneHot", 1, 2, "y", "n", expect=[b"n", b"y"]),
    Case("OneHot", [0, 1], 0, ON, OFF, expect=np.zeros((2, 0))),
    Case("OneHot", np.uint8(255), 300, 1, 0, expect=np.eye(300)[255]),
    Refused("OneHot", [0], -1, 1, 0, match="depth must not be negative"),
    Refused("OneHot", [0], 2, 1, 0, axis=-2, match="axis -2"),
    Refused("OneHot", [0], 2, [1], 0, match="on_value must be a scalar"),
    Case("Empty", [2, 1], dtype=np.float64, init=True, expect=[[0], [0]]),
    Case(
        "Empty", [1], dtype=np.int32, expect=[0], differs="it leaves memory unwritten"
    ),
    Refused("Empty", [-1], dtype=np.int32, match="no negative size"),
]
