import numpy as np

import opwright as ow
from tests.ops.table import Case, Refused

V1, V2, HASHED = "SparseCross", "SparseCrossV2", "SparseCrossHashed"
AT, SHAPE = [np.int64([[0, 0], [0, 1], [2, 0]])], [np.int64([3, 2])]
WORDS = AT, [np.array(["a", "b", "c"])], SHAPE
NUMBERS = AT, [np.int64([-1, 2**40, 3])], SHAPE
DENSE = [np.array([["x"], ["y"], ["z"]])]
COUNTS = [np.arange(6).reshape(3, 2)]
TEXT = {
    "hashed_output": False,
    "num_buckets": 0,
    "hash_key": 0,
    "out_type": ow.string,
    "internal_type": np.int64,
}
HASHES = TEXT | {"hashed_output": True, "out_type": np.int64, "hash_key": -5}

CASES = [
    Case(V2, *WORDS, DENSE, "-", expect=(AT[0], [b"a-x", b"b-x", b"c-z"], [3, 2])),
    Case(V2, *NUMBERS, COUNTS + DENSE, ""),
    Case(
        V1,
        [],
        [],
        [],
        [np.int64([[1, 2]])] * 2,
        **HASHES | {"num_buckets": 1},
        expect=(..., [0] * 4, [1, 4]),
    ),
    Case(V1, *WORDS, DENSE, **TEXT, expect=(..., [b"a_X_x", b"b_X_x", b"c_X_z"], ...)),
    Case(V1, *NUMBERS, DENSE + COUNTS, **TEXT),
    Case(V1, *NUMBERS, DENSE + COUNTS, **HASHES),
    Case(
        HASHED,
        [],
        [],
        [],
        [np.array([["a", "b"]]), np.array([["x"]])],
        100,
        True,
        [1, 2],
        expect=(..., [34, 16], [1, 2]),
    ),
    Case(HASHED, *NUMBERS, DENSE + COUNTS, 0, False, [0, 0]),
    Case(HASHED, *NUMBERS, DENSE, 1000, True, [-3, 4]),
    Refused(V2, [], [], [], [], "-", match="must be an input"),
    Refused(V2, *WORDS, [DENSE[0][:2]], "-", match="numbers of rows"),
    Refused(V2, *WORDS[:2], [np.int64([2, 2])], [], "-", match="rows of indices"),
    Refused(
        V2, [], [], [], COUNTS * 70, "-", error="ResourceExhaustedError", match="GiB"
    ),
    Refused(V1, *WORDS, [], **TEXT | {"out_type": np.int64}, match="out_type must"),
    Refused(
        V1,
        *NUMBERS,
        [],
        **TEXT | {"internal_type": ow.string},
        match="internal_type must",
    ),
    Refused(HASHED, *WORDS, [], -1, True, [1, 2], match="must not be negative"),
    Refused(HASHED, *WORDS, [], 1, True, [1], match="salt must have shape"),
]
