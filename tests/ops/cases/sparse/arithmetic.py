import itertools

import numpy as np

from tests.ops.table import Case, Refused, normal

ADD, MATMUL = "SparseAdd", "SparseTensorDenseMatMul"
EXTREMES = "SparseSparseMaximum", "SparseSparseMinimum"
ENTRYWISE = {
    "SparseDenseCwiseAdd": np.add,
    "SparseDenseCwiseMul": np.multiply,
    "SparseDenseCwiseDiv": np.divide,
}
INDICES, VALUES, SHAPE = [[0, 0], [0, 2], [1, 1]], np.array([1.0, 2.0, -3.0]), [2, 3]
A = INDICES, VALUES, SHAPE
B = [[0, 2], [1, 0]], np.array([-2.5, 4.0]), SHAPE
UNION = [[0, 0], [0, 2], [1, 0], [1, 1]]
OUTSIDE = [[0, 3]], VALUES[:1], SHAPE
DENSE = np.array([[1.0, 2.0, 4.0], [3.0, 2.0, 1.0]])
COMPLEX = normal(3, dtype=np.complex128)


def product(adjoint_a, adjoint_b):
    a = np.zeros(SHAPE, complex)
    a[tuple(np.transpose(INDICES))] = COMPLEX
    left = a.conj().T if adjoint_a else a
    right = normal(left.shape[1], 4, dtype=np.complex128)
    b = right.conj().T if adjoint_b else right
    flags = {"adjoint_a": adjoint_a, "adjoint_b": adjoint_b}
    return Case(MATMUL, INDICES, COMPLEX, SHAPE, b, **flags, expect=left @ right)


CASES = [
    Case(ADD, *A, [[1, 0]], [4], SHAPE, 0, expect=(UNION, [1, 2, 4, -3], SHAPE)),
    Case(ADD, *A, *B, np.float64(0), expect=(UNION, [1, -0.5, 4, -3], SHAPE)),
    Case(ADD, *A, *B, np.float64(2), expect=(..., [1, 4, -3], SHAPE)),
    Case(
        ADD,
        INDICES[::-1],
        VALUES[::-1],
        SHAPE,
        *B,
        0,
        expect=(UNION, [1, -0.5, 4, -3], SHAPE),
        differs="TensorFlow takes the entries to be sorted",
    ),
    Refused(ADD, *A, *B[:2], [3, 3], 0, match="a_shape and b_shape must be equal"),
    Refused(ADD, *A, *OUTSIDE, 0, match=r"b_indices\[0\] must be inside"),
    Case(
        "SparseAddGrad",
        VALUES,
        INDICES,
        B[0],
        [[0, 0], [1, 0], [1, 1]],
        expect=([1, 0, -3], [0, 2]),
    ),
    Refused("SparseAddGrad", VALUES, INDICES, B[0], UNION, match="backprop_val_grad"),
    Case(EXTREMES[0], *A, *B, expect=(UNION, [1, 2, 4, 0])),
    Case(EXTREMES[1], *A, *B, expect=(UNION, [0, -2.5, 0, -3])),
    *(Refused(op, *A, *B[:2], [3, 3], match="must be equal") for op in EXTREMES),
    *(Case(op, *A, DENSE, expect=f(VALUES, [1, 4, 2])) for op, f in ENTRYWISE.items()),
    *(
        Case(op, *A, DENSE[:, :1], expect=f(VALUES, [1, 1, 3]))
        for op, f in ENTRYWISE.items()
    ),
    *(
        Case(
            op,
            INDICES,
            COMPLEX,
            SHAPE,
            2 - 1j,
            expect=f(COMPLEX, 2 - 1j),
        )
        for op, f in ENTRYWISE.items()
    ),
    *(Refused(op, *A, DENSE.T, match="must broadcast to sp_shape") for op in ENTRYWISE),
    *(Refused(op, *OUTSIDE, DENSE, match="inside the shape") for op in ENTRYWISE),
    Case("SparseDenseCwiseDiv", INDICES, [7, -7, 1], SHAPE, 2, expect=[3, -3, 0]),
    Refused("SparseDenseCwiseDiv", *A, 0, match="not hold 0"),
    Case("SparseTensorDenseAdd", *A, DENSE, expect=[[2, 2, 6], [3, -1, 1]]),
    Case("SparseTensorDenseAdd", [[1]] * 3, VALUES**2, [2], [1, 1], expect=[1, 15]),
    Refused("SparseTensorDenseAdd", *A, DENSE.T, match=r"b must have shape \(2, 3\)"),
    Refused("SparseTensorDenseAdd", *OUTSIDE, DENSE, match="inside the shape"),
    Case(MATMUL, *A, DENSE.T, expect=[[9, 5], [-6, -6]]),
    Case(MATMUL, np.zeros((0, 2), int), [], [0, 2], DENSE, expect=np.zeros((0, 3))),
    *itertools.starmap(product, itertools.product([False, True], repeat=2)),
    Refused(MATMUL, *A, DENSE, match="inner sizes of a and b must be equal"),
    Refused(MATMUL, *OUTSIDE, DENSE.T, match="inside the shape"),
]
REFUSED_DTYPES = {"SparseTensorDenseMatMul": {"T": ["bool"]}}
