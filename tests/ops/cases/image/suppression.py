import numpy as np

from tests.ops.table import Case, Refused, normal, uniform

V1, V2, V3, V4, V5, GIVEN = (
    f"NonMaxSuppression{suffix}"
    for suffix in ("", "V2", "V3", "V4", "V5", "WithOverlaps")
)
# The first two overlap by 0.6; the second has its corners the other way round.
BOXES = np.float32([[0, 0, 4, 4], [4, 5, 0, 1], [6, 6, 8, 8], [1, 1, 1, 3]])
SCORES = np.float32([0.75, 1, 0.25, 0.25])
OVERLAPS = np.float32([[1, 0, 0], [0.9, 1, 0], [0, 0.9, 1]])
MANY = uniform(0, 1, 30, 4, dtype=np.float32), normal(30, dtype=np.float32)
PADDED = {"pad_to_max_output_size": True}
SOFTENED = [1, 0.75 * np.exp(-0.36), 0.25]
COMBINED = "CombinedNonMaxSuppression"
CLASSES = BOXES[None, :, None], np.float32([[[0.75, 0], [1, 0], [0, 0.75], [0, 0.5]]])

CASES = [
    Case(V1, BOXES, SCORES, 9, expect=[1, 2, 3]),
    Case(V1, BOXES, SCORES, 2, iou_threshold=0.7, expect=[1, 0]),
    Case(V2, BOXES, SCORES, 9, 0.0, expect=[1, 2, 3]),
    Case(V2, BOXES[:0], SCORES[:0], 9, 0.5, expect=[]),
    Case(V3, BOXES, SCORES, 9, 0.75, 0.25, expect=[1, 0]),
    Case(V4, BOXES, SCORES, 5, 0.5, 0.0, **PADDED, expect=([1, 2, 3, 0, 0], 3)),
    Case(V4, BOXES, SCORES, 0, 0.5, 0.0, expect=([], 0)),
    Case(V5, BOXES, SCORES, 3, 0.5, 0.0, 0.5, expect=([1, 0, 2], SOFTENED, 3)),
    Case(V5, BOXES, SCORES, 2, 0.5, 0.5, 0.0, **PADDED, expect=([1, 0], [1, 0], 1)),
    *(Case(V5, *MANY, 25, 0.3, -1.0, sigma) for sigma in (0.0, 0.2)),
    Case(GIVEN, OVERLAPS, [3, 2, 1], 3, 0.5, 0.0, expect=[0, 2]),
    Refused(V1, BOXES, SCORES, 1, iou_threshold=1.5, match=r"in \[0, 1\]"),
    Refused(V2, BOXES[:, :3], SCORES, 1, 0.5, match="boxes must have shape"),
    Refused(V3, BOXES, SCORES[:2], 1, 0.5, 0.0, match="scores must have shape"),
    Refused(V4, BOXES, SCORES, -1, 0.5, 0.0, match="must not be negative"),
    Refused(V5, BOXES, SCORES, 1, 0.5, 0.0, -1.0, match="soft_nms_sigma must not"),
    Refused(GIVEN, OVERLAPS[:2], [1, 2], 1, 0.5, 0.0, match="overlaps must"),
    Case(
        COMBINED,
        *CLASSES,
        2,
        4,
        0.5,
        0.3,
        clip_boxes=False,
        expect=(..., [[1, 0.75, 0.5, 0]], [[0, 1, 1, 0]], [3]),
    ),
    Case(
        COMBINED,
        *CLASSES,
        1,
        9,
        0.5,
        0.0,
        pad_per_class=True,
        expect=([[[1, 1, 0, 1], [1, 1, 1, 1]]], ..., ..., [2]),
    ),
    Case(
        COMBINED,
        uniform(0, 1, 2, 20, 3, 4, dtype=np.float32),
        normal(2, 20, 3, dtype=np.float32),
        5,
        12,
        0.2,
        -0.5,
    ),
    Refused(
        COMBINED, *CLASSES, 1, 0, 0.5, 0.0, match="max_total_size must be positive"
    ),
    Refused(COMBINED, *CLASSES, 1, 1, 2.0, 0.0, match=r"in \[0, 1\]"),
]
