"""The answers are TensorFlow's."""

import numpy as np

from tests.ops.table import Case, Refused, normal

STRONG, FARM = "StringToHashBucketStrong", "farmhash64"
TEXTS = [bytes(range(250 - size, 250)) for size in range(20)]
OF_A = [227, 117, 223, 182, 101, 66, 69, 179]

CASES = [
    Case("StringToHashBucket", ["a", "b", "c"], num_buckets=10, expect=[8, 0, 7]),
    Case("StringToHashBucket", TEXTS, num_buckets=2**62 + 1),
    Case("StringToHashBucket", "", num_buckets=1, expect=0),
    Case(STRONG, ["a", "b", "c"], num_buckets=10, key=[98765, 132], expect=[4, 2, 8]),
    Case(STRONG, TEXTS, num_buckets=2**62 + 1, key=[-1, 2**40]),
    Case("Fingerprint", normal(2, 3, 2), FARM),
    Case("Fingerprint", ["a"], FARM, expect=[OF_A]),
    Case("Fingerprint", np.uint8([[97]]), FARM, expect=[OF_A]),
    Case("Fingerprint", [TEXTS[:3], TEXTS[3:6]], FARM),
    Case("Fingerprint", np.zeros((0, 2)), FARM),
    Refused(STRONG, ["a"], num_buckets=2, key=[1], match="key must hold 2"),
    Refused("Fingerprint", [1], "md5", match="method must be farmhash64"),
    Refused("Fingerprint", 1, FARM, match="rank 1 or more"),
]
