import numpy as np

import opwright as ow
from tests.ops.table import Case, Refused

CASES = [
    Case("Zeros", [2, 3], dtype=np.float64, expect=np.zeros((2, 3))),
    Case("Zeros", [2], dtype=ow.string, expect=[b"", b""]),
    Case("Zeros", [], dtype=np.bool_, expect=False),
    Case("Ones", [1, 2], dtype=np.float64, expect=[[1, 1]]),
    Case("Ones", np.array([0, 2]), dtype=np.int8, expect=np.ones((0, 2))),
    Refused("Zeros", [2], dtype=ow.variant, match="got variant; allowed: bool"),
    Refused("Ones", [2], dtype=ow.string, match="got string; allowed: bool"),
]
