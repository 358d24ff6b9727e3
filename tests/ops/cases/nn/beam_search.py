import numpy as np

from tests.ops.table import Case, Refused, normal

OP = "CTCBeamSearchDecoder"
# The blank wins each step, yet three paths together make the label likelier.
STEADY = np.log(np.float32([[[0.4, 0.6]]] * 2))
TWICE = np.log(np.float32([[[0.9, 0.1]], [[0.1, 0.9]], [[0.9, 0.1]]]))
ONE = {"beam_width": 4, "top_paths": 1}

CASES = [
    Case(OP, STEADY, [2], **ONE, expect=([[0, 0]], [0], [1, 1], np.log([[0.64]]))),
    Case(OP, TWICE, [3], **ONE, expect=(..., [0], ..., np.log([[0.729]]))),
    Case(OP, TWICE, [3], **ONE, merge_repeated=False, expect=(..., [0, 0], ..., ...)),
    Case(OP, STEADY, [0], **ONE, expect=(..., [], [1, 0], [[0]])),
    *(
        Case(
            OP,
            normal(12, 4, 5, dtype=np.float32),
            [12, 3, 9, 12],
            beam_width=width,
            top_paths=2,
        )
        for width in (2, 3, 7, 30)
    ),
    Refused(OP, STEADY, [3], **ONE, match="sequence_length must be in"),
    Refused(OP, STEADY, [2], beam_width=1, top_paths=2, match="at most beam_width"),
    Refused(OP, STEADY, [1], beam_width=9, top_paths=3, match="the 2 paths"),
]
