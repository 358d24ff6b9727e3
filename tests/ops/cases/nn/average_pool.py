from functools import partial

import numpy as np

from tests.ops.naive_windows import pool, transposed
from tests.ops.table import Case, Refused, normal

HALVES = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
X = normal(1, 3, 3, 2)


def cases(op, shape, differs=None, **attrs):
    average = partial(pool, np.mean, **attrs)
    x = normal(*shape)
    grad = normal(*average(x).shape)
    case = partial(Case, differs=differs, **attrs)
    return [
        case(op, x, expect=average),
        case(
            f"{op}Grad",
            list(shape),
            grad,
            expect=lambda *_: transposed(average, shape, grad),
        ),
    ]


CASES = [
    *cases(
        "AvgPool",
        (2, 4, 3, 2),
        ksize=[1, 3, 2, 1],
        strides=[1, 1, 2, 1],
        padding="SAME",
    ),
    *cases(
        "AvgPool", (1, 3, 4, 2), ksize=[1, 3, 4, 1], strides=[1] * 4, padding="VALID"
    ),
    *cases(
        "AvgPool",
        (1, 4, 3, 2),
        ksize=[1, 2, 1, 2],
        strides=[1, 2, 2, 1],
        padding="SAME",
        data_format="NCHW",
        differs="TensorFlow does not average over channels",
    ),
    *cases(
        "AvgPool3D",
        (1, 3, 2, 3, 2),
        ksize=[1, 2, 2, 2, 1],
        strides=[1, 2, 1, 1, 1],
        padding="SAME",
    ),
    Case("AvgPool", X, **HALVES | {"ksize": [1] * 4}, expect=X[:, ::2, ::2]),
    Case(
        "AvgPool",
        X,
        **HALVES | {"ksize": [1, 2**30, 2**30, 1]},
        expect=np.broadcast_to(X.mean((1, 2)), (1, 2, 2, 2)),
        differs="TensorFlow would visit all the padding",
    ),
    Case("AvgPool", X[:0], **HALVES, expect=np.zeros((0, 2, 2, 2)), order=1),
    Refused("AvgPool", X[0], **HALVES, match="value must have rank 4"),
    Refused("AvgPool", X, **HALVES | {"ksize": [1, 0, 1, 1]}, match="ksize must hold"),
    Refused(
        "AvgPool3D",
        X[None],
        ksize=[1, 3, 1, 1, 1],
        strides=[1] * 5,
        padding="VALID",
        match="a window must fit",
    ),
    Refused("AvgPoolGrad", [1, 3, 3, 2], X, **HALVES, match="grad must have shape"),
    Refused("AvgPoolGrad", [3, 3], X, **HALVES, match="orig_input_shape must have"),
]
CANCELS = ["AvgPoolGrad"]
