import numpy as np

from tests.ops.table import Case, Refused, normal

V2, V3 = "ImageProjectiveTransformV2", "ImageProjectiveTransformV3"
ROW = np.float32([1, 2, 4]).reshape(1, 1, 3, 1)
IMAGES = normal(2, 3, 4, 2, dtype=np.float32)
WARPS = np.float32(
    [[0.9, 0.7, -2.3, -0.6, 1.2, 0.4, 0.05, -0.1], [3.1, 0, -7.2, 0.3, -2.2, 1.1, 0, 0]]
)
BILINEAR, NEAREST = {"interpolation": "BILINEAR"}, {"interpolation": "NEAREST"}
MODES = {
    "CONSTANT": [9, 9, 1, 2, 4, 9, 9],
    "NEAREST": [1, 1, 1, 2, 4, 4, 4],
    "REFLECT": [2, 1, 1, 2, 4, 4, 2],
    "WRAP": [4, 4, 1, 2, 4, 1, 1],
}
VALUES = {"order": 0, "wrt": []}
SLOPES = {
    "wrt": ["images", "fill_value"],
    "differs": "its gradient is the inverse warp",
}
CANCELS = [V2, V3]


def shift(by):
    return np.float32([[1, 0, by, 0, 1, 0, 0, 0]])


def row(values):
    return np.reshape(values, (1, 1, -1, 1))


CASES = [
    Case(V2, ROW, shift(1), [1, 3], **NEAREST, wrt=["images"], expect=row([2, 4, 0])),
    Case(
        V3, ROW, shift(0.5), [1, 3], 9, **BILINEAR, **VALUES, expect=row([1.5, 3, 6.5])
    ),
    *(
        Case(
            V3,
            ROW,
            shift(-2),
            [1, 7],
            9,
            **NEAREST,
            fill_mode=mode,
            **VALUES,
            expect=row(values),
        )
        for mode, values in MODES.items()
    ),
    *(
        Case(V3, IMAGES, WARPS, [5, 6], 0.5, **how, fill_mode=mode, **VALUES)
        for mode in MODES
        for how in (BILINEAR, NEAREST)
    ),
    Case(
        V3,
        ROW,
        [[1, 0, 0, 0, 1, 0, -1, 0]],
        [1, 2],
        9,
        **BILINEAR,
        **VALUES,
        expect=row([1, 9]),
    ),
    Case(V3, IMAGES, WARPS, [2, 5], 0.5, **BILINEAR, **SLOPES),
    Case(
        V3,
        IMAGES,
        WARPS[:1],
        [2, 3],
        0.5,
        **BILINEAR,
        fill_mode="REFLECT",
        **SLOPES,
        order=1,
    ),
    Refused(V2, ROW, WARPS, [1, 3], **NEAREST, match="transforms must have shape"),
    Refused(V2, ROW, shift(0), [0, 3], **NEAREST, match="must be positive"),
    Refused(V2, ROW, shift(0), [1, 3], interpolation="CUBIC", match="interpolation"),
    Refused(V3, ROW, shift(0), [1, 3], 0, **NEAREST, fill_mode="X", match="fill_mode"),
]
