import numpy as np

from tests.ops.table import Case, Refused, distinct, normal

DATA = np.array([[1.0, -2.0], [3.0, -4.0], [2.5, 6.0]])
HIGHEST = np.finfo(np.float64).max
SORTED = [f"Segment{name}" for name in ("Sum", "Mean", "Prod", "Max", "Min")]
UNSORTED = [f"UnsortedSegment{name}" for name in ("Sum", "Prod", "Max", "Min")]
NO_IDS = np.zeros(0, np.int32)

CASES = [
    Case("SegmentSum", DATA, [0, 0, 2], expect=[[4, -6], [0, 0], [2.5, 6]]),
    Case("SegmentMean", DATA, [0, 0, 2], expect=[[2, -3], [0, 0], [2.5, 6]]),
    Case("SegmentProd", DATA, [0, 0, 2], expect=[[3, 8], [1, 1], [2.5, 6]]),
    Case("SegmentMax", DATA, [0, 0, 2], expect=[[3, -2], [0, 0], [2.5, 6]]),
    Case("SegmentMin", DATA, [0, 0, 2], expect=[[1, -4], [0, 0], [2.5, 6]]),
    Case("SegmentMean", [-3, -4, 3, 4], [0, 0, 1, 1], expect=[-3, 3]),
    Case(
        "SegmentMean",
        np.int8([100, 100]),
        [0, 0],
        expect=[100],
        differs="TensorFlow's sum overflows",
    ),
    Case("SegmentMax", [-np.inf, 1], [0, 1], expect=[-np.inf, 1], order=0),
    Case("SegmentMean", normal(3, dtype=np.complex128), [1, 1, 1]),
    Case("UnsortedSegmentSum", DATA, [1, -1, 1], 2, expect=[[0, 0], [3.5, 4]]),
    Case("UnsortedSegmentProd", DATA, [1, -1, 1], 2, expect=[[1, 1], [2.5, -12]]),
    Case("UnsortedSegmentMax", DATA, [1, 0, 1], 2, expect=[[3, -4], [2.5, 6]]),
    Case("UnsortedSegmentMin", DATA, [1, 0, 1], 2, expect=[[3, -4], [1, -2]]),
    Case("UnsortedSegmentMax", DATA[0], [-5, 1], 2, expect=[-HIGHEST, -2], order=0),
    Case("UnsortedSegmentMin", DATA[0], [-5, 1], 2, expect=[HIGHEST, -2], order=0),
    Case("UnsortedSegmentMax", [2.0, 2.0, 1.0], [0, 0, 0], 1, expect=[2], order=0),
    Case("UnsortedSegmentSum", DATA, 1, 2, expect=[0 * DATA, DATA]),
    Case(
        "UnsortedSegmentSum",
        DATA,
        [-1, -2, -1],
        0,
        expect=DATA[:0],
        differs="TensorFlow's gradient fails",
    ),
    Case(
        "UnsortedSegmentProd",
        normal(5, dtype=np.complex128),
        [0] * 5,
        1,
        order=1,
        differs="TensorFlow's gradient lacks a conjugate",
    ),
    *(Case(op, distinct(2, 2, 3), [[0, 1], [-1, 0]], 2, order=1) for op in UNSORTED),
    *(Case(op, DATA[:0], NO_IDS, expect=DATA[:0], order=0) for op in SORTED),
    *(Case(op, DATA[:, :0], [0, 1, 0], 2, order=0) for op in UNSORTED),
    *(Refused(op, DATA, [0, 2, 1], match="sorted, got 1 after 2") for op in SORTED),
    *(Refused(op, DATA, [-1, 0, 0], match="not be negative") for op in SORTED),
    *(Refused(op, DATA, [0, 1], match=r"shape \(3,\)") for op in SORTED),
    *(Refused(op, DATA, [0, 2, 1], 2, match="below num_segments") for op in UNSORTED),
    *(Refused(op, DATA, [0, 1], 2, match="start with the shape") for op in UNSORTED),
    *(Refused(op, DATA, [0, 0, 0], -1, match="not be negative") for op in UNSORTED),
    *(Refused(op, DATA, [0, 0, 0], [1], match="be a scalar") for op in UNSORTED),
    Refused(
        "SegmentSum", DATA, [0, 1, 2**50], match="GiB", error="ResourceExhaustedError"
    ),
]
