import numpy as np

import opwright as ow
from tests.ops.table import Case, Refused

OP = "RaggedCross"
RAGGED = [np.array(["a", "b", "c"])], [np.int32([0, 2, 3])]
SPARSE = [np.int64([[0, 0], [1, 1]])], [np.int64([7, 8])], [np.int64([2, 2])]
INPUTS = *RAGGED, *SPARSE, [np.array([["x"], ["y"]])]
TEXT = {
    "input_order": "DRS",
    "hashed_output": False,
    "num_buckets": 0,
    "hash_key": 3,
    "out_values_type": ow.string,
    "out_row_splits_type": np.int32,
}
HASHES = TEXT | {"hashed_output": True, "out_values_type": np.int64}

CASES = [
    Case(
        OP,
        *INPUTS,
        **TEXT,
        differs="it aborts for some other dtypes",
        expect=([b"x_X_a_X_7", b"x_X_b_X_7", b"y_X_c_X_8"], [0, 2, 3]),
    ),
    Case(OP, *INPUTS, **TEXT),
    Case(OP, *INPUTS, **HASHES),
    Case(OP, *INPUTS, **HASHES | {"num_buckets": 10, "input_order": "SDR"}),
    Refused(OP, *INPUTS, **TEXT | {"input_order": "RR"}, match="order of 'DRS'"),
    Refused(OP, *INPUTS, **TEXT | {"hashed_output": True}, match="out_values_type"),
    Refused(
        OP, RAGGED[0], [np.int32([0, 2, 9])], *INPUTS[2:], **TEXT, match="end at 3"
    ),
]
