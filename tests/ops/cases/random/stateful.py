"""The answers are TensorFlow's, for the first run under these seeds."""

import numpy as np

from tests.ops.table import Case, Refused

SEEDS = {"seed": 7, "seed2": -3}
FLOATS = {"dtype": np.float64, **SEEDS}
FLOAT_OPS = "RandomUniform", "RandomStandardNormal", "TruncatedNormal"

CASES = [
    *(Case(op, [5, 3], dtype=np.float32, **SEEDS) for op in FLOAT_OPS),
    Case("RandomUniform", [2], **FLOATS, expect=[0.974026848108, 0.709760460421]),
    Case(
        "RandomStandardNormal", [2], **FLOATS, expect=[-0.222124718388, -0.0573884251]
    ),
    Case("TruncatedNormal", [2], **FLOATS, expect=[-0.222124718388, -0.0573884251]),
    Case("RandomUniformInt", [3], 1, 99, **SEEDS, expect=[10, 41, 34]),
    Case("RandomShuffle", np.arange(6.0), **SEEDS, expect=[3, 2, 0, 1, 5, 4]),
    Case("RandomUniformInt", [0], 1, 1, **SEEDS, expect=[]),
    Case("RandomShuffle", np.arange(600).reshape(300, 2), **SEEDS),
    Case("RandomShuffle", "a", expect=b"a"),
    *(Refused(op, [-1], **FLOATS, match="no negative size") for op in FLOAT_OPS),
    Refused("RandomUniformInt", [1], 1, 1, match="minval must be below maxval"),
]
