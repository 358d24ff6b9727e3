import numpy as np

from tests.ops.table import Case, Refused, normal


def row(*values):
    return np.float32(values).reshape(1, 1, -1, 1)


CORNERS, CENTERS = {"align_corners": True}, {"half_pixel_centers": True}
INTERPOLATING = ("ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor")
SPREADING = ("ResizeBilinearGrad", "ResizeBicubicGrad")
IMAGES = normal(2, 3, 5, 2, dtype=np.float32)
GRADS = normal(2, 4, 2, 2, dtype=np.float32)
RAMP, ONES = row(0, 6), row(1, 1, 1, 1)

CASES = [
    Case("ResizeBilinear", RAMP, [1, 4], expect=row(0, 3, 6, 6)),
    Case("ResizeBilinear", RAMP, [1, 4], **CORNERS, expect=row(0, 2, 4, 6)),
    Case("ResizeBilinear", RAMP, [1, 4], **CENTERS, expect=row(0, 1.5, 4.5, 6)),
    Case("ResizeBicubic", row(0, 32), [1, 4], expect=row(0, 16, 32, 35)),
    Case("ResizeNearestNeighbor", row(1, 2, 3), [1, 2], expect=row(1, 2)),
    Case("ResizeNearestNeighbor", RAMP, [1, 3], **CORNERS, expect=row(0, 6, 6)),
    Case("ResizeNearestNeighbor", row(1, 2, 3), [1, 2], **CENTERS, expect=row(1, 3)),
    Case("ResizeArea", row(0, 3, 9), [1, 2], expect=row(1, 7)),
    Case("ResizeArea", IMAGES, [1, 1], expect=IMAGES.mean((1, 2), keepdims=True)),
    Case("ResizeArea", IMAGES, [5, 3], **CORNERS),
    Case("ResizeArea", RAMP, [2, 1], **CORNERS, expect=np.full((1, 2, 1, 1), 3)),
    Case("ResizeBilinearGrad", ONES, RAMP, expect=row(1.5, 2.5)),
    Case("ResizeBicubicGrad", ONES, RAMP, expect=row(45 / 32, 83 / 32)),
    Case("ResizeNearestNeighborGrad", row(1, 2, 3, 4), [1, 2], expect=row(3, 7)),
    Case("ResizeNearestNeighborGrad", IMAGES, [4, 2], **CENTERS),
    *(
        Case(op, IMAGES, size, **layout, order=1)
        for op in INTERPOLATING
        for size, layout in [([7, 2], CENTERS), ([2, 8], CORNERS), ([1, 1], CORNERS)]
    ),
    *(Case(op, IMAGES[:0], [2, 2], order=0) for op in INTERPOLATING),
    *(Case(op, GRADS, IMAGES, **CENTERS) for op in SPREADING),
    *(
        Refused(op, *inputs, match=match)
        for op in (*INTERPOLATING, "ResizeArea", "ResizeNearestNeighborGrad")
        for *inputs, match in [
            (IMAGES, [0, 2], "size must be positive"),
            (IMAGES[:, :0], [2, 2], "a height and a width of 1 or more"),
        ]
    ),
    *(
        Refused(op, RAMP, [1, 1], **CORNERS, **CENTERS, match="both")
        for op in INTERPOLATING
    ),
    *(Refused(op, GRADS, RAMP, match="original_image must have") for op in SPREADING),
    Refused(
        "ResizeArea",
        RAMP[:0],
        [2**31 - 1, 1],
        match="GiB",
        error="ResourceExhaustedError",
    ),
]
