import numpy as np

from tests.ops.table import Case, Refused, normal

X = np.array([[-2.5, -0.5, 0.25], [1.5, 5.5, 7.0]])
GRAD = normal(2, 3)
EDGES = np.array([-np.inf, -1000, 0, 6, 1000, np.inf, np.nan])
SCALE, ALPHA, LEAK = 1.0507009873554805, 1.6732632423543772, float(np.float32(0.2))


def elu(x, alpha=1):
    return np.where(x > 0, x, alpha * (np.exp(np.minimum(x, 0)) - 1))


# For each op, its function and its slope at X.
OPS = {
    "Relu": (lambda x: np.maximum(x, 0), X > 0),
    "Relu6": (lambda x: np.minimum(np.maximum(x, 0), 6), (X > 0) & (X < 6)),
    "LeakyRelu": (lambda x: np.where(x > 0, x, LEAK * x), np.where(X > 0, 1, LEAK)),
    "Elu": (elu, np.where(X > 0, 1, np.exp(X))),
    "Selu": (
        lambda x: SCALE * elu(x, ALPHA),
        SCALE * np.where(X > 0, 1, ALPHA * np.exp(X)),
    ),
    "Softplus": (lambda x: np.log(1 + np.exp(x)), np.exp(X) / (1 + np.exp(X))),
    "Softsign": (lambda x: x / (1 + abs(x)), (1 + abs(X)) ** -2),
}


def cases(op, function, slope):
    at = function(X) if op in ("Elu", "Selu") else X
    return [
        Case(op, X, expect=function),
        Case(op, np.float64(-0.5), expect=function, order=0),
        Case(f"{op}Grad", GRAD, at, expect=GRAD * slope),
        Refused(f"{op}Grad", GRAD, at[0], match="must have the shape of gradients"),
    ]


CASES = [
    *(row for op, parts in OPS.items() for row in cases(op, *parts)),
    *(
        Case(op, EDGES, expect=OPS[op][0], order=0)
        for op in ("Relu", "Relu6", "LeakyRelu", "Elu")
    ),
    Case(
        "Softplus",
        EDGES,
        expect=[0, 0, np.log(2), np.log(1 + np.exp(6)), 1000, np.inf, np.nan],
        order=0,
    ),
    Case("Relu", np.int8([-128, 0, 127]), expect=[0, 0, 127]),
    Case("LeakyRelu", X, alpha=2.0, expect=np.where(X > 0, X, 2 * X)),
    Case("LeakyRelu", X, alpha=-1.0, expect=abs),
    Case("Relu6Grad", np.ones(7), EDGES, expect=np.zeros(7), order=0),
    Case("LeakyReluGrad", [4.0, 4.0], [0.0, 1.0], alpha=0.5, expect=[2, 4], order=0),
]
