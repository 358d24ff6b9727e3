import numpy as np

from tests.ops.table import Case, Refused

F = np.float64
TOO_LARGE = {"match": "needs .* GiB", "error": "ResourceExhaustedError"}

CASES = [
    Case("Range", F(1), 7.5, 2, expect=[1, 3, 5, 7]),
    Case("Range", 5, -1, -2, expect=[5, 3, 1]),
    Case("Range", 3, 3, 1, expect=[]),
    Case("Range", 0.0, 0.3, 0.1, expect=[0, 0.1, 0.2], order=0),
    Case("Range", -(2**31), 2**31 - 1, 2**30, expect=np.arange(-2, 2) * 2**30),
    Case(
        "Range",
        np.int8(-128),
        127,
        1,
        expect=np.arange(-128, 127),
        differs="its length overflows int8",
    ),
    Case(
        "Range",
        np.float16(-4e4),
        4e4,
        4e4,
        expect=[-4e4, 0],
        order=0,
        differs="its length overflows float16",
    ),
    Case("Range", [1], [3], [1], expect=[1, 2], differs="only eagerly does it run"),
    Refused("Range", 0, 5, 0, match="delta must not be 0"),
    Refused("Range", 0, 5, -1, match="delta must lead from start toward limit"),
    Refused("Range", 0.0, np.nan, 1.0, match="toward limit"),
    Refused("Range", 0.0, np.inf, 1.0, match="must be finite"),
    Refused("Range", [0, 1], 5, 1, match="start must be a scalar"),
    Refused("Range", 0, 2**60, 1, **TOO_LARGE),
    Case("LinSpace", F(1), 7, 4, expect=[1, 3, 5, 7]),
    Case("LinSpace", F(2), -1, 1, expect=[2]),
    Refused("LinSpace", 0.0, 1.0, 0, match="num must be 1 or more"),
    Refused("LinSpace", [0.0], 1.0, 2, match="start must be a scalar"),
    Refused("LinSpace", 0.0, 1.0, 2**60, **TOO_LARGE),
]
