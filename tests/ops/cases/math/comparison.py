import operator

import numpy as np
from numpy import inf, nan

from tests.ops.table import Case, Refused, normal

RELATIONS = {
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "Less": operator.lt,
    "LessEqual": operator.le,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
}
SPECIAL = np.array([1.0, inf, -inf, nan])
LENIENT = {"incompatible_shape_error": False}

CASES = [
    *(
        Case(op, np.float64([[1], [2]]), [1, 2, 3], expect=np.vectorize(relation))
        for op, relation in RELATIONS.items()
    ),
    *(Case(op, nan, [nan, 1], expect=[op == "NotEqual"] * 2) for op in RELATIONS),
    *(Refused(op, normal(2), normal(3), match="must broadcast") for op in RELATIONS),
    Case("Equal", ["a", "b\0"], "b", expect=[False, False]),
    Case("NotEqual", "a", "a", expect=False),
    Case("Equal", normal(2), normal(3), **LENIENT, expect=False),
    Case("NotEqual", normal(2), normal(3), **LENIENT, expect=True),
    Case(
        "Equal",
        [1.0, 2.0],
        [[2.0]],
        **LENIENT,
        expect=[[False, True]],
        differs="it infers a rank though the result may be a scalar",
    ),
    Case("ApproximateEqual", np.ones(2), [1 + 1e-6, 2], expect=[True, False]),
    Case(
        "ApproximateEqual",
        [1, 1, inf],
        [1.5, 2, inf],
        tolerance=0.5,
        expect=[True, False, False],
    ),
    Case(
        "ApproximateEqual",
        np.int8([-128, 3]),
        [127, 5],
        tolerance=2.0,
        expect=[False, True],
    ),
    Refused("ApproximateEqual", normal(2), normal(1), match="the shape of x"),
    Case("IsFinite", SPECIAL, expect=[True, False, False, False]),
    Case("IsInf", SPECIAL, expect=[False, True, True, False]),
    Case("IsNan", SPECIAL, expect=[False, False, False, True]),
]
