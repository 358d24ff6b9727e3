import numpy as np

from tests.ops.table import Case, Refused, normal

OP = "CropAndResize"
GRID = np.arange(9, dtype=np.float32).reshape(1, 3, 3, 1)
IMAGES = normal(2, 3, 4, 2, dtype=np.float32)
BOXES = np.float32([[0.1, 0.2, 0.8, 0.9], [0.9, -0.3, 0.2, 0.6], [0.2, 0.1, 0.6, 1.4]])
OF_IMAGE, OF_BOXES = f"{OP}GradImage", f"{OP}GradBoxes"
ONE, CROPS = np.ones((1, 1, 1, 1), np.float32), normal(3, 3, 2, 2, dtype=np.float32)


def crop(*rows):
    return np.array(rows)[None, ..., None]


CASES = [
    Case(
        OP, GRID, [[0.1, 0.2, 0.6, 0.9]], [0], [2, 2], expect=crop([1, 2.4], [4, 5.4])
    ),
    Case(
        OP,
        GRID,
        [[1, 1, 0, 0]],
        [0],
        [2, 2],
        expect=crop([8, 6], [2, 0]),
        wrt=["image"],
    ),
    Case(OP, GRID, [[0.2, 0.1, 0.4, 0.3]], [0], [1, 1], expect=crop([2.2]), order=1),
    Case(
        OP,
        GRID,
        [[0.25, 0.2, 0.25, 1.2]],
        [0],
        [1, 3],
        method="nearest",
        extrapolation_value=-1.0,
        expect=crop([3, 4, -1]),
        wrt=["image"],
    ),
    Case(OP, IMAGES, BOXES, [1, 0, 1], [3, 2], order=1),
    Case(OP, IMAGES, BOXES[:0], np.zeros(0, np.int32), [3, 2], order=0),
    Refused(OP, GRID, BOXES[:1], [1], [2, 2], match=r"box_ind must be in \[0, 1\)"),
    Refused(OP, GRID, BOXES, [0], [2, 2], match="box_ind must have shape"),
    Refused(OP, GRID, BOXES[:1] * np.nan, [0], [2, 2], match="boxes must be finite"),
    Refused(OP, GRID, BOXES[:1], [0], [2, 0], match="crop_size must be positive"),
    Case(
        OF_IMAGE,
        ONE,
        [[0, 0, 0, 0.5]],
        [0],
        [1, 1, 2, 1],
        T=np.float32,
        expect=crop([0.75, 0.25]),
    ),
    *(
        Case(
            OF_IMAGE, CROPS, BOXES, [1, 0, 1], IMAGES.shape, T=np.float32, method=method
        )
        for method in ("bilinear", "nearest")
    ),
    Case(OF_BOXES, ONE, GRID, [[0.2, 0.1, 0.4, 0.3]], [0], expect=[[3, 1, 3, 1]]),
    Case(OF_BOXES, CROPS, IMAGES, BOXES, [1, 0, 1]),
    Refused(
        OF_IMAGE,
        ONE,
        BOXES[:1],
        [1],
        [1, 2, 2, 1],
        T=np.float32,
        match="box_ind must be in",
    ),
    Refused(OF_BOXES, ONE, IMAGES, BOXES[:1], [0], match="grads must have shape"),
]
