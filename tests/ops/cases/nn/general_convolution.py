import numpy as np

from tests.ops.table import Case, Refused, normal

PAD, RESIZE = "FusedPadConv2D", "FusedResizeAndPadConv2D"
ROW, PAIR = np.arange(3.0).reshape(1, 1, 3, 1), np.ones((1, 2, 1, 1))
IMAGES, FILTER = normal(2, 5, 6, 2), normal(2, 3, 2, 4)
SIDES, UNEVEN = [[0, 0], [0, 0], [1, 1], [0, 0]], [[0, 0], [2, 0], [1, 3], [0, 0]]
VALID = {"strides": [1, 1, 1, 1], "padding": "VALID"}
SAME = {"strides": [1, 2, 3, 1], "padding": "SAME"}
CANCELS = ["Conv", PAD, RESIZE]


def row(*values):
    return np.reshape(values, (1, 1, -1, 1))


CASES = [
    Case("Conv", ROW, PAIR, **VALID, expect=row(1, 3)),
    Case("Conv", ROW[None], PAIR, **VALID, batch_dims=2, expect=row(1, 3)[None]),
    Case("Conv", ROW[0], PAIR, **VALID, batch_dims=0, expect=row(1, 3)[0]),
    Case("Conv", IMAGES, FILTER[:, :, :1], **SAME, groups=2),
    Case("Conv", IMAGES, FILTER, **VALID, dilations=[1, 2, 2, 1]),
    Case(
        "Conv",
        ROW.reshape(1, 1, 1, 3),
        PAIR,
        **VALID,
        data_format="CHANNELS_FIRST",
        expect=[[[[1, 3]]]],
    ),
    Case(
        "Conv",
        normal(1, 6, 4, 5, 2),
        normal(1, 2, 1, 2, 3),
        strides=[1, 3, 1, 5, 1],
        padding="SAME",
    ),
    Case(PAD, ROW, SIDES, PAIR, mode="REFLECT", **VALID, expect=row(1, 1, 3, 3)),
    Case(PAD, ROW, SIDES, PAIR, mode="SYMMETRIC", **VALID, expect=row(0, 1, 3, 4)),
    Case(PAD, IMAGES[:1], UNEVEN, FILTER, mode="REFLECT", **SAME),
    Case(
        PAD,
        np.vstack([ROW, -ROW]),
        SIDES,
        PAIR,
        mode="REFLECT",
        **VALID,
        differs="it is wrong after the first image",
        expect=np.vstack([row(1, 1, 3, 3), -row(1, 1, 3, 3)]),
    ),
    Case(
        PAD,
        ROW,
        SIDES,
        PAIR,
        mode="SYMMETRIC",
        strides=[1, 1, 5, 1],
        padding="SAME",
        expect=row(1),
    ),
    Case(
        RESIZE,
        ROW,
        [1, 2],
        SIDES,
        PAIR,
        mode="SYMMETRIC",
        **VALID,
        expect=row(0, 1.5, 3),
    ),
    Case(
        RESIZE,
        np.vstack([ROW, -ROW]),
        [1, 2],
        SIDES,
        PAIR,
        mode="SYMMETRIC",
        **VALID,
        differs="it repeats the first image",
        expect=np.vstack([row(0, 1.5, 3), -row(0, 1.5, 3)]),
    ),
    *(
        Case(
            RESIZE,
            IMAGES[:1],
            [7, 4],
            UNEVEN,
            FILTER,
            mode="REFLECT",
            **SAME,
            resize_align_corners=aligned,
        )
        for aligned in (False, True)
    ),
    Refused("Conv", IMAGES, FILTER, **VALID, groups=2, match="must be 2 groups"),
    Refused("Conv", IMAGES, FILTER, **VALID, batch_dims=2, match="2 or 3 spatial"),
    Refused("Conv", ROW, PAIR, strides=[1, 0, 1, 1], padding="SAME", match="strides"),
    Refused(PAD, ROW, UNEVEN, PAIR, mode="REFLECT", **VALID, match="can mirror"),
    Refused(PAD, ROW, SIDES, FILTER, mode="REFLECT", **SAME, match="the channels"),
    Refused(
        RESIZE, ROW, [0, 2], SIDES, PAIR, mode="REFLECT", **VALID, match="positive"
    ),
]
