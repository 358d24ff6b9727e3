import numpy as np

from opwright import RaggedValue
from tests.ops.table import Case, Refused
from tests.ops.variations import NUMERIC

ENCODE, DECODE = "RaggedTensorToVariant", "RaggedTensorFromVariant"
JOIN = "RaggedTensorToVariantGradient"

VALUES = np.arange(6.0)
OUTER, INNER = [0, 2, 3], [0, 1, 4, 6]
WHOLE = RaggedValue(VALUES, (OUTER, INNER))
ROWS = [RaggedValue(VALUES[:4], ([0, 1, 4],)), RaggedValue(VALUES[4:], ([0, 2],))]
PAIRS = [RaggedValue(pair) for pair in VALUES.reshape(3, 2)]
NOTHING = RaggedValue(VALUES[:0])


def decoding(input_ragged_rank, output_ragged_rank, Tvalues=np.float64):
    return dict(locals())


CASES = [
    Case(ENCODE, [OUTER, INNER], VALUES, batched_input=True, expect=ROWS),
    Case(ENCODE, [OUTER, INNER], VALUES, batched_input=False, expect=WHOLE),
    Case(ENCODE, [], VALUES.reshape(3, 2), batched_input=True, expect=PAIRS),
    Case(ENCODE, [], VALUES[1], batched_input=False, expect=RaggedValue(1.0)),
    Case(ENCODE, [[0]], VALUES[:0], batched_input=True, expect=[]),
    Refused(ENCODE, [[1, 6]], VALUES, batched_input=True, match="start at 0, got 1"),
    Refused(ENCODE, [[0, 7, 6]], VALUES, batched_input=True, match="6 after 7"),
    Refused(ENCODE, [[0, 2], INNER], VALUES, batched_input=False, match="end at 3"),
    Refused(ENCODE, [[]], VALUES, batched_input=True, match="at least one split"),
    Refused(ENCODE, [], 1.0, batched_input=True, match="rank 1 or more"),
    Case(DECODE, ROWS, **decoding(1, 2), expect=(OUTER, INNER, VALUES)),
    Case(DECODE, WHOLE, **decoding(-1, 2), expect=(OUTER, INNER, VALUES)),
    Case(DECODE, PAIRS, **decoding(0, 0), expect=VALUES.reshape(3, 2)),
    Case(DECODE, [PAIRS], **decoding(-1, 2), expect=([0, 3], [0, 2, 4, 6], VALUES)),
    Refused(DECODE, ROWS, **decoding(1, 3), match="plus the rank of encoded_ragged, 2"),
    Refused(DECODE, ROWS, **decoding(-1, 3), match="ragged rank 2, got 1"),
    Refused(DECODE, ROWS, **decoding(1, 2, np.int32), match="float64, got int32"),
    Refused(DECODE, ROWS, **decoding(1, 2), Tsplits=np.int32, match="Tsplits must"),
    Refused(DECODE, RaggedValue(VALUES, ([0, 9],)), **decoding(1, 1), match="end at 6"),
    Refused(DECODE, [*PAIRS, NOTHING], **decoding(0, 0), match="one shape"),
    Case(JOIN, ROWS, [0, 4, 6], [6], Tvalues=np.float64, expect=VALUES),
    Case(JOIN, WHOLE, [0, 6], [6], Tvalues=np.float64, expect=VALUES),
    Case(JOIN, PAIRS, 0, [3, 2], Tvalues=np.float64, expect=VALUES.reshape(3, 2)),
    Case(
        JOIN, [NOTHING, PAIRS[1]], [0, 1, 3], [3], Tvalues=np.float64, expect=[0, 2, 3]
    ),
    Refused(JOIN, ROWS, [0, 4, 6], [6], Tvalues=np.float32, match="Tvalues must"),
    Refused(JOIN, ROWS, [0, 4, 6], [-6], Tvalues=np.float64, match="negative size"),
    Refused(JOIN, ROWS, [0, 7], [7], Tvalues=np.float64, match="their 3 bounds"),
    Refused(JOIN, ROWS, [0, 4, 7], [7], Tvalues=np.float64, match="element 1 .* empty"),
]
NOT_ENCODED = set(NUMERIC) - {"float64"}
REFUSED_DTYPES = {
    "RaggedTensorFromVariant": {"Tvalues": NOT_ENCODED, "Tsplits": ["int32"]},
    "RaggedTensorToVariantGradient": {"Tvalues": NOT_ENCODED},
}
