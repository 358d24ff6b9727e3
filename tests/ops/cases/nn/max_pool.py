from functools import partial

import numpy as np

from tests.ops.naive_windows import pool
from tests.ops.table import Case, Refused, distinct, normal

OVERLAPPING = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": "SAME"}
PAIRS = {"ksize": [1, 1, 2, 1], "strides": [1, 1, 2, 1], "padding": "VALID"}
SOLID_PAIRS = {"ksize": [1, 1, 1, 2, 1], "strides": [1, 1, 1, 2, 1], "padding": "VALID"}
LOWEST = np.finfo(np.float32).min


def row(*values, dtype=np.float32):
    return np.array(values, dtype).reshape(1, 1, -1, 1)


def pooled(shape, attrs, dtype=np.float64):
    """An input, its maxima, their places, a gradient, and that gradient routed back."""
    x = distinct(*shape, dtype=dtype)
    y = pool(max, x, **attrs)
    places = np.argmax(y[..., None] == x.ravel(), -1)
    grad = normal(*y.shape, dtype=dtype)
    routed = np.bincount(places.ravel(), grad.ravel(), x.size).reshape(shape)
    return x, y, places, grad, routed


def cases(stem, shape, version="", dtype=np.float64, differs=None, **attrs):
    """Rows for an op, its Grad and its GradGrad, which only vary with `grad`."""
    x, y, places, grad, routed = pooled(shape, attrs, dtype)
    window = [attrs.pop("ksize"), attrs.pop("strides")] if version else []
    case, again = partial(Case, differs=differs, **attrs), normal(*shape, dtype=dtype)
    picked = again.take(places)
    return [
        case(f"{stem}{version}", x, *window, expect=y),
        case(f"{stem}Grad{version}", x, y, grad, *window, expect=routed, wrt=["grad"]),
        case(
            f"{stem}GradGrad{version}",
            x,
            y,
            again,
            *window,
            expect=picked,
            wrt=["grad"],
        ),
    ]


def argmax_cases(include_batch_in_index):
    x, y, places, grad, routed = pooled((2, 4, 3, 2), OVERLAPPING)
    argmax = places if include_batch_in_index else places % x[0].size
    case = partial(Case, include_batch_in_index=include_batch_in_index, **OVERLAPPING)
    return [
        case("MaxPoolWithArgmax", x, expect=(y, argmax)),
        case("MaxPoolGradWithArgmax", x, grad, argmax, expect=routed),
    ]


TIED = row(2, 2, 1, 3), row(2, 3)
X = row(1, 2, 3, 4)
VECTORS = distinct(1, 2, 1, 2, 4)

CASES = [
    *cases("MaxPool", (2, 4, 3, 2), **OVERLAPPING),
    *cases("MaxPool", (2, 4, 3, 2), "V2", **OVERLAPPING),
    *cases(
        "MaxPool3D",
        (1, 3, 2, 3, 2),
        dtype=np.float32,
        ksize=[1, 2, 2, 2, 1],
        strides=[1, 2, 1, 1, 1],
        padding="SAME",
    ),
    *cases(
        "MaxPool",
        (1, 3, 3, 2),
        **OVERLAPPING | {"padding": "EXPLICIT"},
        explicit_paddings=[0, 0, 2, 1, 0, 1, 0, 0],
        differs="TensorFlow has no second derivative with explicit padding",
    )[:2],
    *cases(
        "MaxPool",
        (1, 4, 2, 3),
        ksize=[1, 2, 2, 2],
        strides=[1, 2, 1, 2],
        padding="SAME",
        data_format="NCHW",
        differs="TensorFlow pools either over channels or over space",
    ),
    *argmax_cases(False),
    *argmax_cases(True),
    Case(
        "MaxPool",
        VECTORS,
        ksize=[1, 1, 1, 2],
        strides=[1] * 4,
        padding="VALID",
        data_format="NCHW_VECT_C",
        expect=VECTORS.max(3, keepdims=True),
        order=0,
        differs="TensorFlow has this layout only on a GPU",
    ),
    Case(
        "MaxPool",
        row(np.nan, 1, 1, np.nan, -np.inf, -np.inf),
        **PAIRS,
        expect=row(1, 1, LOWEST),
        order=0,
        differs="the gradient goes to the 1, where TensorFlow sends it to the NaN",
    ),
    Case(
        "MaxPoolWithArgmax",
        row(np.nan, 1, np.nan, np.nan, -np.inf, -np.inf, 2, 2),
        **PAIRS,
        Targmax=np.int32,
        expect=(row(1, np.nan, -np.inf, 2), row(1, 2, 4, 6, dtype=np.int32)),
        order=0,
        differs="TensorFlow keeps a NaN that comes first",
    ),
    Case(
        "MaxPoolWithArgmax",
        row(0, 0, dtype=np.uint8),
        ksize=[1, 3, 3, 1],
        strides=[1, 2, 2, 1],
        padding="SAME",
        expect=([[[[0]]]], [[[[0]]]]),
    ),
    Case("MaxPool", X[:0], **PAIRS, expect=np.zeros((0, 1, 2, 1)), order=1),
    Case(
        "MaxPoolGrad", *TIED, row(5, 7), **PAIRS, expect=row(5, 0, 0, 7), wrt=["grad"]
    ),
    Case("MaxPoolGradGrad", *TIED, X, **PAIRS, expect=row(1, 4), wrt=["grad"]),
    Case("MaxPoolGradGrad", X, row(2, 9), X, **PAIRS, expect=row(2, 0), order=0),
    Case(
        "MaxPool3DGrad",
        *(each[None] for each in (*TIED, row(5, 7))),
        **SOLID_PAIRS,
        expect=row(5, 5, 0, 7)[None],
        order=0,
    ),
    Case(
        "MaxPool3DGrad",
        *(each[None] for each in (row(1e-6, 2e-6), row(2e-6), row(5))),
        **SOLID_PAIRS,
        expect=row(0, 5)[None],
        order=0,
        differs="TensorFlow counts everything within 1e-5 as a tie",
    ),
    Refused("MaxPool", X[0], **PAIRS, match="input must have rank 4"),
    Refused(
        "MaxPool",
        X,
        **PAIRS | {"padding": "EXPLICIT"},
        explicit_paddings=[0, 0, 0, 0, 0, 2, 0, 0],
        match="explicit_paddings must be less than ksize",
    ),
    Refused("MaxPoolV2", X, [1, 2], [1] * 4, padding="SAME", match="ksize must have"),
    Refused(
        "MaxPoolV2", X, [1] * 4, [0] * 4, padding="SAME", match="strides must hold"
    ),
    Refused("MaxPoolV2", X, [1, 3, 1, 1], [1] * 4, padding="VALID", match="must fit"),
    Refused("MaxPoolGrad", X, X, row(1, 2), **PAIRS, match="orig_output must have"),
    Refused("MaxPoolGrad", *TIED, X, **PAIRS, match="grad must have shape"),
    Refused("MaxPoolGradGrad", *TIED, row(1, 2), **PAIRS, match="grad must have shape"),
    Refused(
        "MaxPoolGradWithArgmax",
        X,
        row(1, 2),
        row(1, 4, dtype=np.int64),
        **PAIRS,
        match=r"argmax must be in \[0, 4\), got 4",
    ),
]
