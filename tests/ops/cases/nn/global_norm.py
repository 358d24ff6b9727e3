import numpy as np

from tests.ops.table import Case, Refused, normal, uniform
from tests.ops.variations import NUMERIC

OP = "BatchNormWithGlobalNormalization"
INPUTS = T, M, V, BETA, GAMMA = (
    normal(2, 1, 2, 3),
    normal(3),
    uniform(1, 2, 3),
    normal(3),
    normal(3),
)
SCALED = {"variance_epsilon": 0.25, "scale_after_normalization": True}
NORMALIZED = (T - M) / np.sqrt(V + 0.25)
CANCELS = [OP]
REFUSED_DTYPES = {
    OP: {"T": [name for name in NUMERIC if "int" in name or "complex" in name]}
}

CASES = [
    Case(OP, *INPUTS, **SCALED, expect=NORMALIZED * GAMMA + BETA),
    Case(
        OP,
        *INPUTS,
        **SCALED | {"scale_after_normalization": False},
        expect=NORMALIZED + BETA,
    ),
    Refused(OP, T, M[:2], V, BETA, GAMMA, **SCALED, match="m must have shape"),
]
