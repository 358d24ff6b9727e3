import numpy as np
from numpy import inf, nan

from tests.ops.table import Case, Refused, normal

TOTALS = {
    "Cumsum": np.sum,
    "Cumprod": np.prod,
    "CumulativeLogsumexp": lambda x: np.log(np.exp(x).sum()) if x.size else -inf,
}
ZEROS = np.float64([[2, 0, 3, 4, 5], [0, 2, 0, 3, 1]])


def scanned(op, x, axis, exclusive=False, reverse=False, **options):
    def along(row):
        row = row[::-1] if reverse else row
        totals = [TOTALS[op](row[: i + 1 - exclusive]) for i in range(len(row))]
        return totals[::-1] if reverse else totals

    expect = np.apply_along_axis(along, axis, x)
    attrs = {"exclusive": exclusive, "reverse": reverse}
    return Case(op, x, axis, expect=expect, **attrs, **options)


CASES = [
    *(scanned(op, normal(2, 3), 1) for op in TOTALS),
    scanned("Cumsum", normal(3, 2), -2, exclusive=True),
    scanned("Cumsum", normal(3), 0, exclusive=True, reverse=True),
    scanned("Cumprod", ZEROS, 1, reverse=True),
    scanned("Cumprod", ZEROS.T, 0, exclusive=True),
    scanned("Cumprod", normal(3, dtype=np.complex128), 0, differs="it lacks a conj"),
    scanned("CumulativeLogsumexp", normal(5), 0, reverse=True),
    # The first total is -inf, whose finite differences are NaN.
    scanned("CumulativeLogsumexp", normal(4), 0, exclusive=True, order=0),
    Case("Cumsum", normal(0, 2), 0, exclusive=True, expect=np.zeros((0, 2))),
    Case("Cumsum", np.int8([100, 100]), 0, expect=[100, -56]),
    Case(
        "Cumsum",
        np.ones(3000, np.float16),
        0,
        expect=np.arange(1, 3001),
        order=0,
        differs="its float16 total stalls at 2048",
    ),
    Case(
        "CumulativeLogsumexp",
        np.float64([-1000, 1000, 1000]),
        0,
        order=1,
        expect=[-1000, 1000, 1000 + np.log(2)],
    ),
    Case(
        "CumulativeLogsumexp",
        [-inf, 1, nan, 1],
        0,
        expect=[-inf, 1, nan, nan],
        order=0,
        differs="it drops a NaN",
    ),
    *(Refused(op, normal(2), 1, match=r"axis must be in \[-1, 1\)") for op in TOTALS),
    Refused("Cumsum", 1.0, 0, match="x must have rank 1 or more"),
    *(Refused(op, normal(2), [0], match="axis must be a scalar") for op in TOTALS),
]
