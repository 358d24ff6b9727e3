import numpy as np

from tests.ops.table import Case, Refused, normal

CASES = [
    Case("Const", value=[[1, 2]], dtype=np.int32, expect=[[1, 2]]),
    Refused("Const", value=2.5, dtype=np.int32, match="int32 cannot hold"),
    Refused("Placeholder", dtype=np.int32, shape=[2], match=r"feed .* shape \(2,\)"),
    Case("PlaceholderWithDefault", normal(2, 3), shape=[None, 3], expect=lambda x: x),
    Refused("PlaceholderWithDefault", [1, 2], shape=[3], match=r"shape \(3,\)"),
]
TESTED_IN = {"Placeholder": "ops/test_placeholder.py"}
REFUSED_DTYPES = {"Const": {"dtype": ["bool"]}}
