from functools import partial

import numpy as np

from tests.ops.naive_windows import slide
from tests.ops.table import Case, Refused, normal

PLAIN = {"strides": [1] * 4, "rates": [1] * 4, "padding": "VALID"}
X, FILTER = normal(1, 3, 3, 2), normal(2, 2, 2)


def cases(x, filter, order=2, **attrs):
    window = 1, *filter.shape[:2], 1
    shape, reads = slide(
        x.shape, window, attrs["strides"], attrs["padding"], attrs["rates"]
    )
    y, grad, winners = np.full(shape, -np.inf), normal(*shape), {}
    for output, offset, at in reads:
        tap = *offset[1:3], at[3]
        if x[at] + filter[tap] > y[output]:
            y[output], winners[output] = x[at] + filter[tap], (at, tap)
    of_x, of_filter = np.zeros(x.shape), np.zeros(filter.shape)
    for output, (at, tap) in winners.items():
        of_x[at] += grad[output]
        of_filter[tap] += grad[output]
    case = partial(Case, **attrs)
    return [
        case("Dilation2D", x, filter, expect=y, order=order),
        case(
            "Dilation2DBackpropInput",
            x,
            filter,
            grad,
            expect=of_x,
            wrt=["out_backprop"],
        ),
        case(
            "Dilation2DBackpropFilter",
            x,
            filter,
            grad,
            expect=of_filter,
            wrt=["out_backprop"],
        ),
    ]


CASES = [
    *cases(
        normal(2, 4, 4, 2),
        normal(3, 2, 2),
        strides=[1, 2, 1, 1],
        rates=[1, 1, 2, 1],
        padding="SAME",
    ),
    *cases(np.eye(3)[None, :, ::-1, None], np.zeros((2, 2, 1)), order=0, **PLAIN),
    Case(
        "Dilation2DBackpropInput",
        X[:, :1, :1],
        FILTER,
        X[:, :1, :1],
        strides=[1] * 4,
        rates=[1, 2, 2, 1],
        padding="SAME",
        expect=np.zeros((1, 1, 1, 2)),
        order=1,
        differs="TensorFlow passes on the gradient of a window that holds only padding",
    ),
    Refused("Dilation2D", X, FILTER[..., :1], **PLAIN, match="must be equal, got 2"),
    Refused("Dilation2D", X, FILTER[:0], **PLAIN, match="filter must not be empty"),
    Refused("Dilation2D", X, FILTER, **PLAIN | {"rates": [2] * 4}, match="rates must"),
    Refused("Dilation2DBackpropInput", X, FILTER, X, **PLAIN, match="out_backprop"),
    Refused("Dilation2DBackpropFilter", X, FILTER, X, **PLAIN, match="out_backprop"),
]
