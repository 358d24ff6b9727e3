import numpy as np

from tests.ops.table import Case, Refused, normal

OP, GRAD = "ScaleAndTranslate", "ScaleAndTranslateGrad"
ROW = np.float32([1, 3, 5, 9]).reshape(1, 1, 4, 1)
IMAGES = normal(1, 7, 3, 2, dtype=np.float32)
HALVED, MOTION = ([1, 0.5], [0, 0]), ([0.45, 1.7], [0.3, -0.8])
FILTERS = "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic MitchellCubic"
BOX = {"kernel_type": "box"}
CANCELS = [OP, GRAD]

CASES = [
    Case(OP, ROW, [1, 3], *HALVED, **BOX, wrt=["images"], expect=[[[[2], [7], [0]]]]),
    *(
        Case(
            OP,
            IMAGES,
            [4, 5],
            *MOTION,
            kernel_type=name,
            antialias=antialias,
            wrt=["images"],
            order=0,
        )
        for name in FILTERS.split()
        for antialias in (False, True)
    ),
    Case(
        GRAD,
        ROW[:, :, :2],
        ROW,
        *HALVED,
        **BOX,
        wrt=["grads"],
        expect=[[[[0.5], [0.5], [1.5], [1.5]]]],
    ),
    Refused(OP, ROW, [1, 2], [1, 0], [0, 0], match="scale must be positive"),
    Refused(OP, ROW, [1, 2], [1, 1], [0, np.inf], match="translation finite"),
    Refused(OP, ROW, [1, 0], *HALVED, match="size must be positive"),
    Refused(OP, ROW, [1, 2], *HALVED, kernel_type="sinc", match="kernel_type"),
    Refused(GRAD, ROW, IMAGES, *HALVED, match="original_image must have shape"),
]
