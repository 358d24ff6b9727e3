import numpy as np

from tests.ops.table import Case, Refused, normal

V2, V3, V4 = (f"QuantizeAndDequantizeV{version}" for version in (2, 3, 4))
GRAD = f"{V4}Grad"
LOWER_ORDER = dict.fromkeys(
    (V2, V3, V4), "the gradient passes through a step function on purpose"
)
X, ROWS = np.float64([-9, -1.5, 0.5, 2.75, 5]), normal(2, 3)
LOWS, HIGHS = np.float64([-1, -0.25]), np.float64([0.5, 2])
GIVEN = {"num_bits": 3, "range_given": True, "order": 0}

CASES = [
    Case(V2, X, -4, 3, **GIVEN, expect=[-4, -2, 0, 3, 3]),
    Case(V2, X, -4, 3, **GIVEN, round_mode="HALF_UP", expect=[-4, -1, 1, 3, 3]),
    Case(V2, X, -3, 1, **GIVEN, narrow_range=True, expect=[-3, -2, 0, 3, 3]),
    Case(V2, X, -1, 14, **GIVEN, signed_input=False, expect=[0, 0, 0, 2, 4]),
    Case(V2, ROWS, LOWS, HIGHS, axis=0, order=0),
    Case(V2, 0 * X, 0, 0, order=0, expect=0 * X),
    Case(V3, X, -4, 3, 3, order=0, expect=[-4, -2, 0, 3, 3]),
    Case(V3, ROWS, LOWS, HIGHS, 4, axis=0, order=0),
    Case(V4, X, -4, 3, **GIVEN, expect=[-4, -2, 0, 3, 3]),
    Case(V4, X, 0, 0, order=0, differs="its gradient reads the unused range"),
    Case(GRAD, 2 * X, X, -2, 3, wrt=["gradients"], expect=([0, -3, 1, 5.5, 0], 0, 0)),
    Case(GRAD, normal(2, 3), ROWS, LOWS, HIGHS, axis=0, wrt=["gradients"]),
    Refused(V2, X, 0, 0, num_bits=0, match=r"num_bits must be in \[1, 61\]"),
    Refused(V2, X, 0, 0, axis=1, match="rank 2 or more"),
    Refused(V3, X, 3, -4, 8, match="must not exceed"),
    Refused(V3, ROWS, LOWS, HIGHS, 8, axis=1, match="input_min must have shape"),
    Refused(V4, ROWS, LOWS, HIGHS, range_given=True, axis=0, match="axis must be -1"),
    Refused(GRAD, X, ROWS, 0, 1, match="the shape of gradients"),
]
