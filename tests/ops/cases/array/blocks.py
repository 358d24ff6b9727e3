import numpy as np

from tests.ops.table import Case, Refused, normal

IMAGE = np.arange(1.0, 9.0).reshape(1, 2, 4, 1)
BATCH = np.reshape([1.0, 3, 2, 4, 5, 7, 6, 8], (4, 1, 2, 1))
DEEP = np.reshape([1.0, 2, 5, 6, 3, 4, 7, 8], (1, 1, 2, 4))
ROW, PHASES = np.array([[1.0, 2.0, 3.0]]), np.array([[0.0, 2.0], [1.0, 3.0]])
NO_MARGINS = [[0, 0], [0, 0]]
# Two channels of one 2 x 2 block, and the eight channels that they become.
PLANES = np.arange(8.0).reshape(1, 2, 2, 2)
STACKED = np.reshape([0.0, 4, 1, 5, 2, 6, 3, 7], (1, 8, 1, 1))
LANES = np.arange(16).reshape(1, 1, 2, 2, 4)
NCHW = {"block_size": 2, "data_format": "NCHW"}
VECT = {"block_size": 2, "data_format": "NCHW_VECT_C"}

CASES = [
    Case("SpaceToBatch", IMAGE, NO_MARGINS, block_size=2, expect=BATCH),
    Case("SpaceToBatch", normal(2, 1, 2, 2), [[0, 1], [1, 1]], block_size=2),
    Refused("SpaceToBatch", IMAGE, NO_MARGINS, block_size=3, match="multiple of 3"),
    Case("BatchToSpace", BATCH, NO_MARGINS, block_size=2, expect=IMAGE),
    Case(
        "BatchToSpace", BATCH, [[1, 0], [0, 1]], block_size=2, expect=IMAGE[:, 1:, :3]
    ),
    Refused("BatchToSpace", IMAGE, NO_MARGINS, block_size=2, match="multiple of 4"),
    Case("SpaceToBatchND", ROW, [2], [[1, 0]], expect=PHASES),
    Case("SpaceToBatchND", IMAGE, [2, 2], NO_MARGINS, expect=BATCH),
    Case("SpaceToBatchND", normal(0, 2), [2], [[0, 0]], expect=np.zeros((0, 1))),
    Refused("SpaceToBatchND", ROW, [2], [[0, 0]], match="axis 1 must be a multiple"),
    Refused("SpaceToBatchND", ROW, [0], [[0, 0]], match="positive sizes"),
    Refused("SpaceToBatchND", ROW, [2], [[-1, 0]], match="must not be negative"),
    Case("BatchToSpaceND", PHASES, [2], [[1, 0]], expect=ROW),
    Case("BatchToSpaceND", normal(6, 1, 2), [2, 3], [[0, 1], [2, 1]]),
    Refused("BatchToSpaceND", PHASES, [2], [[3, 2]], match="at most 4"),
    Refused("BatchToSpaceND", PHASES, [3], [[0, 0]], match="multiple of 3"),
    Case("SpaceToDepth", IMAGE, block_size=2, expect=DEEP),
    Case("SpaceToDepth", PLANES, **NCHW, expect=STACKED),
    Case("SpaceToDepth", LANES, **VECT, expect=LANES.reshape(1, 4, 1, 1, 4)),
    Refused("SpaceToDepth", IMAGE, block_size=4, match="height must be a multiple"),
    Refused("SpaceToDepth", ROW, block_size=2, match="rank 4"),
    Case("DepthToSpace", DEEP, block_size=2, expect=IMAGE),
    Case("DepthToSpace", STACKED, **NCHW, expect=PLANES),
    Case("DepthToSpace", LANES.reshape(1, 4, 1, 1, 4), **VECT, expect=LANES),
    Refused("DepthToSpace", IMAGE, block_size=2, match="depth must be a multiple of 4"),
]
