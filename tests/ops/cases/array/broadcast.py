import numpy as np

from tests.ops.table import Case, Refused, normal

NONE = np.zeros(0, np.int32)

CASES = [
    Case("BroadcastArgs", [2, 1, 0], [3, 1], expect=[2, 3, 0]),
    Case("BroadcastArgs", NONE, NONE, expect=NONE),
    Case("BroadcastGradientArgs", [2, 1, 4, 1], [3, 1, 1], expect=([1, 3], [0, 2, 3])),
    Case("BroadcastGradientArgs", [1, 2], [1, 2], expect=(NONE, NONE)),
    Case("BroadcastGradientArgs", NONE, [2], expect=([0], NONE)),
    *(
        row
        for op in ("BroadcastArgs", "BroadcastGradientArgs")
        for row in (
            Refused(op, [2], [3], match="s0 and s1 must broadcast"),
            Refused(op, 2, [2], match="s0 must have rank 1"),
        )
    ),
    Case("BroadcastTo", normal(2, 1), [2, 2, 3], expect=np.broadcast_to),
    Case("BroadcastTo", normal(), NONE, expect=lambda x, _: x),
    Case("BroadcastTo", normal(1), [0], expect=np.zeros(0)),
    Case("BroadcastTo", ["a"], [2], expect=[b"a", b"a"]),
    Refused("BroadcastTo", normal(2), [1], match=r"broadcast to shape \(1,\)"),
    Refused("BroadcastTo", normal(1, 2), [2], match="rank 1 or less"),
    Refused("BroadcastTo", normal(1), [-1], match="no negative size"),
    Case("Tile", np.array([[1.0, 2.0]]), [2, 2], expect=[[1, 2, 1, 2], [1, 2, 1, 2]]),
    Case("Tile", normal(2, 2), [1, 3], expect=lambda x, _: np.hstack([x, x, x])),
    Case("Tile", normal(), NONE, expect=lambda x, _: x),
    Case("Tile", normal(2, 2), [3, 0], expect=np.zeros((6, 0))),
    Refused("Tile", normal(2, 2), [2], match=r"multiples must have shape \(2,\)"),
    Refused("Tile", normal(2), [-1], match="no negative size"),
]
