import numpy as np

from tests.ops.table import Case, Refused

ARGS, VARS = "FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars"
PER_CHANNEL = f"{VARS}PerChannel"
LOWER_ORDER = dict.fromkeys(
    (ARGS, VARS, PER_CHANNEL), "the gradient passes through a step function on purpose"
)

# With two bits, -1.1 to 1.9 is moved to the levels -1, 0, 1 and 2.
X = np.float32([[-3, -0.6], [-0.4, 0.5], [1.95, 2.5]])
ROUNDED = [[-1, -1], [0, 1], [2, 2]]
GRAD = np.float32([[1, 2], [3, 4], [5, 6]])
PASSED = [[0, 2], [3, 4], [5, 0]]
RANGE = {"min": -1.1, "max": 1.9}
RANGES = [-1.1, 0.0], [1.9, 0.0]


def stepped(op, *inputs, num_bits=2, **attrs):
    return Case(op, *inputs, num_bits=num_bits, order=0, **attrs)


CASES = [
    stepped(ARGS, X, **RANGE, expect=ROUNDED),
    stepped(
        ARGS, X, min=-1.0, max=1.0, narrow_range=True, expect=np.clip(ROUNDED, -1, 1)
    ),
    stepped(ARGS, X, min=3.0, max=6.0, expect=[[0, 0], [0, 1], [2, 3]]),
    stepped(ARGS, np.float32(0.26), min=0.0, max=25.5, num_bits=8, expect=0.3),
    stepped(VARS, X, -1.1, 1.9, expect=ROUNDED),
    stepped(VARS, X, 0.0, 0.0, expect=np.zeros((3, 2))),
    stepped(PER_CHANNEL, X, *RANGES, expect=[[-1, 0], [0, 0], [2, 0]]),
    Case(f"{ARGS}Gradient", GRAD, X, **RANGE, num_bits=2, expect=PASSED),
    Case(f"{VARS}Gradient", GRAD, X, -1.1, 1.9, num_bits=2, expect=(PASSED, 1, 6)),
    Case(
        f"{PER_CHANNEL}Gradient",
        *(GRAD, X, *RANGES),
        num_bits=2,
        expect=([[0, 2], [3, 4], [5, 6]], [1, 0], [0, 0]),
        wrt=["gradients"],
    ),
    Refused(ARGS, X, min=1.0, max=1.0, match="min must be less than max, got 1 and 1"),
    Refused(ARGS, X, num_bits=1, match="num_bits must be from 2 to 16, got 1"),
    Refused(VARS, X, 0.0, 1.0, num_bits=17, match="num_bits must be from 2 to 16"),
    Refused(VARS, X, [0.0], 1.0, match="min must be a scalar"),
    Refused(PER_CHANNEL, X, [0.0], [1.0], match="must be equal, got 2 and 1"),
    Refused(PER_CHANNEL, 1.0, [0.0], [1.0], match="inputs must have rank 1 or more"),
    Refused(f"{ARGS}Gradient", GRAD[0], X, match="must have the shape of gradients"),
    Refused(f"{VARS}Gradient", GRAD[0], X, 0.0, 1.0, match="must have the shape of"),
]
