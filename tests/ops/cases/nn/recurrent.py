"""The gradients of the sequence ops are in test_recurrent.py."""

import numpy as np

from tests.ops.table import Case, Refused, normal

CELL, V1, V2, GRU = "LSTMBlockCell", "BlockLSTM", "BlockLSTMV2", "GRUBlockCell"
LOWER_ORDER = dict.fromkeys((V1, V2), "the gradient is one op, which has none")
CANCELS = [CELL, V1, V2, GRU, "BlockLSTMGrad", "BlockLSTMGradV2"]
FORWARD = {"order": 0, "wrt": []}


def floats(*shapes):
    return [normal(*shape, dtype=np.float32) for shape in shapes]


X, *REST = floats((3, 2, 4), (2, 3), (2, 3), (7, 12), (3,), (3,), (3,), (12,))
GATES = floats(*[(3, 2, 3)] * 9)
UNITS = floats((2, 4), (2, 3), (7, 6), (7, 3), (6,), (3,))
# One cell with no weights, whose biases open the gates by 1/2, 3/4 and 1/4.
ONE, ZERO = np.ones((1, 1), np.float32), np.zeros(1, np.float32)
ICFO = np.float32([0, np.arctanh(0.5), np.log(3), -np.log(3)])
BIASED = ONE, ONE, np.zeros((2, 4), np.float32), ZERO, ZERO, ZERO
STEP = np.reshape([0.5, 1, 0.75, 0.25, 0.5, np.tanh(1), np.tanh(1) / 4], (7, 1, 1))
STEPS = tuple(np.stack([STEP, 0 * STEP], 1))
TWO = np.ones((2, 1, 1), np.float32)
# With a gradient of 1 for the new state alone.
BACK = 1, ONE[None], *BIASED, ICFO, *np.float32(STEP[:, None]), ONE[None], 0 * ONE[None]


def gradients(of_b):
    return [[[0]]], [[0.75]], [[0]], [of_b] * 2, [0], [0], [0], of_b


CASES = [
    Case(CELL, ONE, *BIASED, ICFO, forget_bias=0.0, expect=tuple(STEP)),
    Case(CELL, X[0], *REST, use_peephole=True, cell_clip=0.5),
    Case(V1, 3, X, *REST, **FORWARD),
    Case(V1, 3, X, *REST, use_peephole=True, cell_clip=0.5, **FORWARD),
    Case(V2, 3, X, *REST, use_peephole=True, **FORWARD),
    *(
        Case(
            op,
            1,
            TWO,
            *BIASED,
            b,
            **attrs,
            **FORWARD,
            expect=STEPS,
            differs="it leaves the gates of later steps unwritten",
        )
        for op, b, attrs in [
            (V1, ICFO, {"forget_bias": 0.0}),
            (V2, ICFO[[0, 2, 1, 3]], {}),
        ]
    ),
    Case(
        "BlockLSTMGrad",
        *BACK,
        use_peephole=False,
        expect=gradients([0.125, 0.375, 0.1875, 0]),
    ),
    Case(
        "BlockLSTMGradV2",
        *BACK,
        use_peephole=False,
        expect=gradients([0.125, 0.1875, 0.375, 0]),
    ),
    Case("BlockLSTMGrad", 3, X, *REST, *GATES, use_peephole=True),
    Case("BlockLSTMGradV2", 2, X, *REST, *GATES, use_peephole=True),
    Case(
        GRU,
        ONE,
        ONE,
        np.zeros((2, 2), "f"),
        np.zeros((2, 1), "f"),
        ICFO[2:],
        ICFO[1:2],
        expect=([[0.75]], [[0.25]], [[0.5]], [[0.625]]),
    ),
    Case(GRU, *UNITS),
    Refused(CELL, X[0, :, :3], *REST, match="w must have shape"),
    Refused(V1, 4, X, *REST, match="at most the 3 steps"),
    Refused(V2, -1, X, *REST, match="must not be negative"),
    Refused(
        "BlockLSTMGrad", 3, X, *REST, *GATES[1:], X, use_peephole=True, match="h_grad"
    ),
    Refused(GRU, *UNITS[:5], ZERO, match="b_c must have shape"),
]
