import numpy as np

import opwright as ow
from tests.ops.table import Case, Refused, normal, uniform

C = np.complex128

CASES = [
    Case("Cast", uniform(0, 9, 2, 3), DstT=np.float64, expect=lambda x: x),
    Case("Cast", normal(3), DstT=np.float32, expect=lambda x: x),
    Case("Cast", normal(3), DstT=C, expect=lambda x: x),
    Case("Cast", normal(3, dtype=C), DstT=np.float64, expect=lambda z: z.real),
    Case("Cast", [-1.9, 1.9], DstT=np.int32, expect=[-1, 1]),
    Case("Cast", [-1, 300], DstT=np.uint8, expect=[255, 44]),
    Case("Cast", [0.0, -0.5, np.nan], DstT=np.bool_, expect=[False, True, True]),
    Case("Cast", [1j, 1], DstT=np.bool_, expect=[False, True]),
    Case("Cast", [True, False], DstT=ow.bfloat16, expect=[1, 0]),
    Case("Cast", ["a"], DstT=ow.string, expect=[b"a"]),
    Case(
        "Cast",
        [65535.0, np.nan],
        DstT=np.float16,
        Truncate=True,
        expect=[65504, np.nan],
        order=0,
    ),
    Case("Cast", 65535.0, DstT=np.float16, expect=np.inf, order=0),
    Refused(
        "Cast",
        ["1"],
        DstT=np.float32,
        match="StringToNumber",
        error="UnimplementedError",
    ),
]
