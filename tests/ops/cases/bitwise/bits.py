import operator

import numpy as np

from tests.ops.table import Case, Refused, integers

BINARY = {
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "LeftShift": operator.lshift,
    "RightShift": operator.rshift,
}

CASES = [
    *(
        Case(op, integers(-99, 99, 3, 1), [0, 1, 5], expect=np.frompyfunc(f, 2, 1))
        for op, f in BINARY.items()
    ),
    *(Refused(op, [1, 2], [1, 2, 3], match="must broadcast") for op in BINARY),
    Case("Invert", [0, 5, -1], expect=[-1, -6, 0]),
    Case("LeftShift", np.int8(1), [-1, 7, 100], expect=[1, -128, -128]),
    Case("RightShift", np.uint8(255), [0, 100], expect=[255, 1]),
    Case("RightShift", np.int8(-128), [-1, 100], expect=[-128, -1]),
    Case("PopulationCount", [0, 7, -1, -8], expect=[0, 3, 32, 29]),
    Case("PopulationCount", np.int8(-128), expect=1),
]
