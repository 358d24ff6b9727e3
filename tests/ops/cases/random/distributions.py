"""The answers are TensorFlow's, for the first run under these seeds."""

import numpy as np

from tests.ops.table import Case, Refused, normal

STATELESS, GAMMA, POISSON = "StatelessMultinomial", "RandomGamma", "RandomPoissonV2"
LOGITS = np.float64([[0, -np.inf, 1]])
SEEDS = {"seed": 7, "seed2": -3}
RATES = np.float64([0, 0.5, 9, 10, 300])
LOWER_ORDER = {
    GAMMA: "the gradient is that of the distribution, not of one seed's draws"
}

CASES = [
    Case("Multinomial", LOGITS, 6, seed=1, expect=[[2, 0, 2, 0, 2, 2]]),
    Case("Multinomial", normal(3, 7), 9, **SEEDS),
    Case(STATELESS, LOGITS, 6, [1, 2], expect=[[2, 2, 0, 2, 2, 2]]),
    Case(STATELESS, [[np.nan, np.inf], [np.nan, 0]], 1, [1, 2], expect=[[2], [1]]),
    Case(STATELESS, normal(0, 2), 3, [1, 2]),
    Case(GAMMA, [2], np.float64([0]), **SEEDS, order=0, wrt=[], expect=[[0], [0]]),
    Case(GAMMA, [40], np.float64([[0.3, 1], [1.1, 50]]), **SEEDS, order=0),
    Case(POISSON, [2, 1], np.float32(1), seed=1, expect=[[0], [1]]),
    *(Case(POISSON, [8, 5], RATES.astype(R), **SEEDS) for R in ("f4", "f8", "i4")),
    Case(POISSON, [1], np.float32(np.inf), dtype=np.float32, expect=[np.inf]),
    Refused("Multinomial", LOGITS, -1, match="must not be negative"),
    Refused("Multinomial", LOGITS[:, :0], 1, match="a class or more"),
    Refused(STATELESS, LOGITS, 1, [1], match="seed must have shape"),
    Refused(GAMMA, [1], -1.0, match="alpha must not be negative"),
    Refused(GAMMA, [2**30, 2**30], 1.0, error="ResourceExhaustedError", match="GiB"),
    Refused(POISSON, [1], np.nan, match="no NaN"),
    Refused(POISSON, [1], 1e12, dtype=np.int32, match="fit int32"),
]
