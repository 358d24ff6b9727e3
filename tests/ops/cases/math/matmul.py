from itertools import product

import numpy as np

from tests.ops.table import Case, Refused, normal

C = np.complex128
FLIPS = list(product([False, True], repeat=2))


def contracted(x, y):
    return (x[..., None] * y[..., None, :, :]).sum(-2)


def transposed(a, b, flip_a, flip_b):
    factors = a.T if flip_a else a, b.T if flip_b else b
    attrs = {"transpose_a": flip_a, "transpose_b": flip_b}
    return Case("MatMul", *factors, **attrs, expect=contracted(a, b))


def adjoined(x, y, adj_x, adj_y):
    factors = x.conj().mT if adj_x else x, y.conj().mT if adj_y else y
    attrs = {"adj_x": adj_x, "adj_y": adj_y}
    return Case("BatchMatMulV2", *factors, **attrs, expect=contracted(x, y))


CASES = [
    Case("MatMul", normal(2, 3), normal(3, 4), expect=contracted),
    *(transposed(normal(2, 3, dtype=C), normal(3, 1, dtype=C), *f) for f in FLIPS),
    Case("MatMul", normal(2, 0), normal(0, 3), expect=np.zeros((2, 3))),
    Refused("MatMul", normal(2, 3), normal(2, 3), match="inner sizes.*got 3 and 2"),
    Refused("MatMul", normal(3), normal(3, 1), match="a must have rank 2"),
    Case("BatchMatMul", normal(2, 2, 3), normal(2, 3, 1), expect=contracted),
    Refused("BatchMatMul", normal(1, 2, 2), normal(3, 2, 2), match="y must have shape"),
    Refused("BatchMatMul", normal(2, 2), normal(3, 2, 2), match="y must have rank 2"),
    Case("BatchMatMulV2", normal(2, 1, 2, 3), normal(3, 3, 2), expect=contracted),
    *(adjoined(normal(2, 2, 3, dtype=C), normal(3, 1, dtype=C), *f) for f in FLIPS),
    Refused("BatchMatMulV2", normal(2, 1, 1), normal(3, 1, 1), match="the batches of"),
    Refused("BatchMatMulV2", normal(2), normal(2, 2), match="rank 2 or more"),
    Case(
        "BatchMatMulV3",
        normal(2, 3),
        normal(2, 3, 2),
        Tout=np.float64,
        expect=contracted,
    ),
    Case(
        "BatchMatMulV3", normal(1, 2), normal(2, 1, dtype=C), Tout=C, expect=contracted
    ),
    Case(
        "BatchMatMulV3",
        np.int8([[100]]),
        np.uint8([[200]]),
        Tout=np.int32,
        expect=[[20000]],
    ),
    Refused("BatchMatMulV3", [[1.5]], [[2]], Tout=np.int32, match="able to hold x"),
    Refused("BatchMatMulV3", [[1]], [[2j]], Tout=np.float32, match="able to hold y"),
    Case("Cross", normal(2, 3), normal(2, 3), expect=np.cross),
    Case("Cross", [1, 0, 0], [0, 1, 0], expect=[0, 0, 1]),
    Refused("Cross", normal(2), normal(2), match="last size of 3"),
    Refused("Cross", normal(2, 3), normal(3), match="b must have the shape of a"),
]
REFUSED_DTYPES = {
    "BatchMatMulV3": {
        "Ta": ["complex64", "complex128"],
        "Tb": ["complex64", "complex128"],
        "Tout": ["int16", "int32", "int64"],
    }
}
