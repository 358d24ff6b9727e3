import numpy as np

from tests.ops.table import Case, Refused, normal

OP = "StringFormat"
GRID = np.arange(9).reshape(3, 3)
FLOATS = [1 / 3, 1e-7, 123456789, -0.0, np.inf, np.nan]
TESTED_IN = {"PrintV2": "ops/test_printing.py"}

CASES = [
    Case(OP, [GRID], summarize=1, expect=b"[[0 ... 2]\n ...\n [6 ... 8]]"),
    Case(OP, [np.array("a"), np.array([True])], template="%s: %s", expect=b'"a": [1]'),
    Case(OP, [np.array([b"a\n\"'\\\x01", "é".encode()], object)]),
    Case(OP, [np.int8([[], []]), np.int8([-7])], template="{}{}", placeholder="{}"),
    *(Case(OP, [np.array(FLOATS, dtype)]) for dtype in ("f4", "f8")),
    Case(OP, [np.float16([0.1, 2 / 3])]),
    Case(OP, [np.array(0.5 - 2j)], expect=b"(0.5,-2)", differs="it writes a ?"),
    *(Case(OP, [normal(3, 1, 5, 2)], summarize=ends) for ends in (-1, 0, 1, 2)),
    Case("Print", normal(2), [GRID], first_n=0, expect=lambda input, data: input),
    Refused(OP, [GRID], template="%s %s", match="once for each of the 1 inputs"),
    Refused(OP, [GRID], placeholder="", match="must not be empty"),
    Refused("PrintV2", ["a"], match="must be a scalar"),
]
