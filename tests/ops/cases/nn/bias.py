import numpy as np

from tests.ops.table import Case, Refused, normal

X, BIAS = normal(5, 3, 3), normal(3)

CASES = [
    Case("BiasAdd", X, BIAS, expect=np.add),
    Case("BiasAdd", X, BIAS, data_format="NCHW", expect=X + BIAS[:, None]),
    Case(
        "BiasAdd",
        X[0],
        BIAS,
        data_format="NCHW",
        expect=np.add,
        differs="TensorFlow takes this only eagerly",
    ),
    Case("BiasAdd", X * 1j, BIAS + 1j, expect=np.add),
    Case("BiasAdd", X[:0], BIAS, expect=np.add),
    Case("BiasAddV1", X, BIAS, expect=np.add),
    Case("BiasAddGrad", X, expect=X.sum((0, 1))),
    Case("BiasAddGrad", X, data_format="NCHW", expect=X.sum((0, 2))),
    Case("BiasAddGrad", np.int8([[100], [100]]), expect=[-56]),
    Case("BiasAddGrad", np.zeros((2, 0)), expect=[]),
    Refused("BiasAdd", BIAS, BIAS, match="value must have rank 2 or more"),
    Refused("BiasAdd", X, X[0], match="bias must have rank 1"),
    Refused("BiasAddV1", X, BIAS[:1], match="must be equal, got 1 and 3"),
    Refused("BiasAddGrad", BIAS, match="out_backprop must have rank 2 or more"),
]
