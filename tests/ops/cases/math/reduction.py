import numpy as np
from numpy import inf, nan

from tests.ops.table import Case, Refused, distinct, integers, normal

C = np.complex128
NUMERIC = {
    "Sum": np.sum,
    "Mean": np.mean,
    "Prod": np.prod,
    "Max": np.max,
    "Min": np.min,
    "EuclideanNorm": np.linalg.vector_norm,
}
LOGICAL = {"All": np.all, "Any": np.any}
NO_AXES = np.zeros(0, np.int32)


def reduced(op, x, axes, keep_dims=False, **options):
    reducer = (NUMERIC | LOGICAL)[op]
    expect = reducer(x, axis=tuple(np.ravel(axes).tolist()), keepdims=keep_dims)
    return Case(op, x, axes, keep_dims=keep_dims, expect=expect, **options)


CASES = [
    *(reduced(op, distinct(2, 3, 2), [-1, 0]) for op in NUMERIC),
    *(reduced(op, distinct(2, 3), np.int64(1), keep_dims=True) for op in NUMERIC),
    *(reduced(op, distinct(), NO_AXES) for op in ("Sum", "Mean", "Prod", "Max")),
    *(reduced(op, normal(2, 3, dtype=C), 0) for op in ("Sum", "Mean", "Prod")),
    reduced("EuclideanNorm", normal(2, 3, dtype=C), 0, differs="its complex gradient"),
    *(reduced(op, integers(0, 2, 3, 2, dtype=bool), 1) for op in LOGICAL),
    *(reduced(op, np.zeros((0, 2), bool), [0], keep_dims=True) for op in LOGICAL),
    *(
        Refused(
            op, np.ones((2, 3), bool if op in LOGICAL else float), axes, match=message
        )
        for op in NUMERIC | LOGICAL
        for axes, message in (([2], r"in \[-2, 2\), got 2"), ([1, -1], "at most once"))
    ),
    Case("Sum", np.int8([100, 100]), 0, expect=-56),
    Case(
        "Sum",
        np.ones((3000, 2), np.float16),
        0,
        expect=[3000, 3000],
        order=0,
        differs="its float16 total stalls at 2048",
    ),
    Case("Sum", normal(0, 2), 0, expect=[0, 0]),
    Case("Mean", np.int8([[100, 100], [-3, -4]]), 1, expect=[100, -3]),
    Case("Mean", normal(0), 0, expect=nan, order=0),
    Case("Mean", NO_AXES, 0, expect=0),
    Case("Prod", np.float64([[0, 2, 3], [0, 0, 5]]), 1, expect=[0, 0]),
    Case("Prod", normal(2, 0), 1, expect=[1, 1]),
    Case("Max", normal(0), 0, expect=-inf, order=0),
    Case("Min", normal(0), 0, expect=inf, order=0),
    Case("Max", NO_AXES, 0, expect=-(2**31)),
    Case("Min", np.uint8([]), 0, expect=255),
    Case("Max", [1.0, 3.0, 3.0], 0, expect=3, order=0),
    Case("Min", [1.0, nan, 0.0], 0, expect=nan, order=0),
    Case("EuclideanNorm", [0.0, 0.0], 0, expect=0, order=0),
    Case("EuclideanNorm", [-3, 5], 0, expect=5),
    Case(
        "EuclideanNorm",
        np.float16([300, 400]),
        0,
        expect=500,
        order=0,
        differs="its squares overflow float16",
    ),
    Case("ArgMax", distinct(2, 3), 1, expect=np.argmax),
    Case("ArgMin", distinct(2, 3), -2, expect=np.argmin),
    Case("ArgMax", [[1, 5, 5], [2, 0, 2]], 1, output_type=np.int32, expect=[1, 0]),
    Case("ArgMax", [nan, 1.0, 2.0, nan], 0, expect=2),
    Case("ArgMin", [[nan, 1.0], [nan, nan]], 1, expect=[1, 0]),
    Case("ArgMin", normal(0, 2), 1, expect=[]),
    Refused("ArgMax", normal(2, 0), 1, match="not be empty along axis 1"),
    Refused("ArgMin", normal(2), 1, match=r"dimension must be in \[-1, 1\)"),
    Refused("ArgMin", normal(2), [0], match="dimension must be a scalar"),
    Refused("ArgMax", np.zeros(40000), 0, output_type=np.int16, match="at most 32768"),
]
CANCELS = ["Sum", "Mean"]
