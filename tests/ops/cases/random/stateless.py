"""Answers follow from a published block of Philox 4x32-10: that of key 0, counter 0."""

import numpy as np

from tests.ops.table import Case, Refused

WORDS = np.array([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])
FRACTIONS = WORDS % 2**23 / 2**23
RADII, ANGLES = np.sqrt(-2 * np.log(FRACTIONS[::2])), 2 * np.pi * FRACTIONS[1::2]
NORMALS = np.ravel([RADII * np.sin(ANGLES), RADII * np.cos(ANGLES)], "F")
ZERO = [0], [0, 0], 1
SEED = [1, -2]

UNIFORM, INT = "StatelessRandomUniform", "StatelessRandomUniformInt"
BITS, NORMAL = "StatelessRandomUniformFullInt", "StatelessRandomNormal"
TRUNCATED = "StatelessTruncatedNormal"
UNBOUNDED = UNIFORM, BITS, NORMAL, TRUNCATED

CASES = [
    Case(f"{UNIFORM}V2", [2, 2], *ZERO, expect=FRACTIONS.reshape(2, 2)),
    Case(f"{UNIFORM}V2", [], *ZERO, dtype=np.float16, expect=WORDS[0] % 1024 / 1024),
    Case(f"{UNIFORM}V2", [0, 3], *ZERO, expect=np.zeros((0, 3))),
    Case(f"{BITS}V2", [3], *ZERO, dtype=np.uint32, expect=WORDS[:3]),
    Case(f"{BITS}V2", [1], *ZERO, expect=[0xE169C58D_6627E8D5]),
    Case(f"{BITS}V2", [8], [0], [2**64 - 1] * 2, 3, dtype=np.uint32),
    Case(f"{INT}V2", [4], *ZERO, 3, 10, expect=3 + WORDS % 7),
    Case(f"{INT}V2", [4], *ZERO, -(2**31), 2**31 - 1, expect=WORDS - 2**31),
    Case(f"{NORMAL}V2", [3], *ZERO, expect=NORMALS[:3]),
    Case(f"{TRUNCATED}V2", [3], *ZERO, expect=NORMALS[:3]),
    *(Case(f"{TRUNCATED}V2", [999], *ZERO, dtype=t) for t in (np.float32, np.float64)),
    # These answers are TensorFlow's.
    Case(
        "StatelessRandomGetKeyCounter",
        SEED,
        expect=([6403228833514061428], [0, 1432497372691926344]),
    ),
    Case(UNIFORM, [3], SEED, expect=[0.74768, 0.756626, 0.84331]),
    Case(NORMAL, [3], SEED, expect=[-0.76194, 0.031738, 0.583548]),
    Case(TRUNCATED, [3], SEED, expect=[-0.76194, 0.031738, 0.583548]),
    Case(BITS, [3], SEED, dtype=np.int32, expect=[341816318, -1704928996, -655625832]),
    Case(INT, [3], SEED, 1, 99, expect=[61, 25, 39]),
    Refused("StatelessRandomGetKeyCounter", [1], match=r"seed must have shape \(2,\)"),
    *(Refused(op, [-1], SEED, match="no negative size") for op in UNBOUNDED),
    *(Refused(op, [1], 1, match="seed must have shape") for op in UNBOUNDED),
    *(Refused(f"{op}V2", [1], [0], [0, 0], 2, match="alg must be") for op in UNBOUNDED),
    Refused(f"{UNIFORM}V2", [1], [0], [0], 1, match="counter must hold 2"),
    Refused(f"{UNIFORM}V2", [1], [0, 0], [0, 0], 1, match="key must have shape"),
    Refused(UNIFORM, [2**30, 2**30], SEED, match="GiB", error="ResourceExhaustedError"),
    Refused(UNIFORM, 2, SEED, match="shape must have rank 1"),
    Refused(INT, [1], SEED, 3, 3, match="minval must be below maxval"),
    Refused(f"{INT}V2", [1], *ZERO, [0], 3, match="minval must be a scalar"),
    Case("StatelessRandomGetKeyCounterAlg", SEED, expect=(..., ..., 1)),
    Case("StatelessShuffle", np.arange(3.0), *ZERO, expect=[1, 2, 0]),
    Case("StatelessShuffle", np.arange(60).reshape(30, 2), [5], [6, 7], 1),
    Case("StatelessShuffle", "a", *ZERO, expect=b"a"),
    Refused("StatelessRandomGetKeyCounterAlg", [1], match="seed must have shape"),
    Refused("StatelessShuffle", [1, 2], [0], [0, 0], 9, match="alg must be"),
]
