import numpy as np

from tests.ops.table import Case, Refused, normal, uniform

DRAW, GLIMPSE = "DrawBoundingBoxesV2", "ExtractGlimpseV2"
GRID = np.arange(9, dtype=np.float32).reshape(1, 3, 3, 1)
IMAGES = normal(3, 6, 7, 3, dtype=np.float32)
BOXES = uniform(-0.4, 0.7, 3, 12, 4, dtype=np.float32) + np.float32([0, 0, 0.6, 0.6])
PIXELS = {"centered": False, "normalized": False}
ZEROS = {"uniform_noise": False, "noise": "zero"}
FLAT = np.full((1, 1, 1, 1), 7, np.float32)


def image(*rows):
    return np.array(rows)[None, ..., None]


CASES = [
    Case(
        DRAW,
        GRID,
        [[[0, 0.5, 2, 2]]],
        [[9]],
        expect=image([0, 9, 9], [3, 9, 5], [6, 9, 8]),
    ),
    Case(DRAW, IMAGES, BOXES, normal(2, 4, dtype=np.float32)),
    *(Case(DRAW, IMAGES[..., :n], BOXES, np.zeros((0, 4), np.float32)) for n in (1, 3)),
    Case(
        GLIMPSE, GRID, [2, 2], [[1, 2]], **PIXELS, **ZEROS, expect=image([5, 0], [8, 0])
    ),
    *(
        Case(
            GLIMPSE,
            IMAGES,
            [4, 9],
            BOXES[:, 0, :2] * 2,
            centered=centered,
            normalized=normalized,
            **ZEROS,
        )
        for centered in (False, True)
        for normalized in (False, True)
    ),
    Case(GLIMPSE, FLAT, [1, 2], [[0, 0]], **PIXELS, expect=image([7, 7])),
    Case(
        GLIMPSE,
        FLAT,
        [1, 2],
        [[0, 0]],
        **PIXELS,
        uniform_noise=False,
        noise="gaussian",
        expect=image([7, 7]),
    ),
    Case(GLIMPSE, GRID, [0, 2], [[0, 0]]),
    Refused(DRAW, IMAGES[..., :2], BOXES, [[1, 1]], match="1, 3 or 4 channels"),
    Refused(DRAW, IMAGES, BOXES, [[1, 1]], match="a column for each"),
    Refused(DRAW, IMAGES, BOXES * np.nan, [[1, 1, 1]], match="no NaN"),
    Refused(GLIMPSE, IMAGES, [1, 1], [[0, 0]], match="offsets must have shape"),
    Refused(GLIMPSE, GRID, [1, -1], [[0, 0]], match="no negative size"),
    Refused(
        GLIMPSE, GRID, [1, 1], [[0, 0]], noise="zero", match="noise must be uniform"
    ),
]
