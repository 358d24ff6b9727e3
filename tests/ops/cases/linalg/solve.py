import numpy as np

from tests.ops.table import Case, Refused, normal

A, X = np.array([[2.0, 1.0], [4.0, 3.0]]), np.array([[1.0], [2.0]])
SINGULAR, WIDE, EMPTY = np.ones((2, 2)), np.ones((2, 3)), np.zeros((0, 0))
LINE, POINTS = np.array([[1.0, 0], [1, 1], [1, 2]]), np.array([[1.0], [2], [4]])
NONE, HALF = np.float64(0), np.float64(0.5)
BOTH = (False, True)


def complex_normal(*shape):
    return normal(*shape, dtype=np.complex128)


Z, B = complex_normal(2, 3, 3) + 4 * np.eye(3), complex_normal(2, 3, 2)


def triangular(matrix, rhs, lower, adjoint):
    used = np.tril(matrix) if lower else np.triu(matrix)
    answer = np.linalg.solve(used.mT.conj() if adjoint else used, rhs)
    return Case(
        "MatrixTriangularSolve",
        matrix,
        rhs,
        lower=lower,
        adjoint=adjoint,
        expect=answer,
    )


def least_squares(matrix, rhs, **options):
    gram = matrix.mT.conj() @ matrix + HALF * np.eye(matrix.shape[-1])
    answer = np.linalg.solve(gram, matrix.mT.conj() @ rhs)
    return Case("MatrixSolveLs", matrix, rhs, HALF, expect=answer, order=1, **options)


CASES = [
    Case("MatrixInverse", A, expect=[[1.5, -0.5], [-2, 1]]),
    Case("MatrixInverse", Z, adjoint=True, expect=np.linalg.inv(Z).mT.conj()),
    Case("MatrixInverse", EMPTY, expect=EMPTY),
    Case("MatrixSolve", A, A @ X, expect=X),
    Case("MatrixSolve", Z, Z.mT.conj() @ B, adjoint=True, expect=B),
    Case("MatrixTriangularSolve", A, np.tril(A) @ X, expect=X),
    *(triangular(Z, B[0], lower, not lower) for lower in BOTH),
    *(triangular(A, normal(3, 2, 1), lower, lower) for lower in BOTH),
    Case("MatrixTriangularSolve", EMPTY, X[:0], expect=X[:0], order=0),
    Case(
        "MatrixSolveLs",
        LINE,
        POINTS,
        NONE,
        expect=[[5 / 6], [1.5]],
        wrt=["matrix", "rhs"],
    ),
    Case(
        "MatrixSolveLs",
        WIDE[:1],
        X[:1],
        NONE,
        expect=[[1 / 3]] * 3,
        wrt=["matrix", "rhs"],
    ),
    least_squares(LINE, POINTS),
    least_squares(B, Z, differs="TensorFlow's gradient lacks a conjugate"),
    least_squares(B.mT, B[:, :2]),
    Case(
        "MatrixSolveLs",
        LINE,
        POINTS,
        HALF,
        fast=False,
        order=1,
        differs="TensorFlow has no gradient",
    ),
    Case(
        "MatrixSolveLs",
        SINGULAR,
        X,
        NONE,
        fast=False,
        expect=[[0.75], [0.75]],
        order=0,
        wrt=[],
    ),
    Case("MatrixDeterminant", A, expect=2),
    Case("MatrixDeterminant", Z),
    Case("MatrixDeterminant", EMPTY, expect=1, order=0),
    Case("LogMatrixDeterminant", A[::-1], expect=(-1, np.log(2))),
    Case("LogMatrixDeterminant", Z, differs="TensorFlow's gradient ignores the sign"),
    Case("LogMatrixDeterminant", SINGULAR, expect=(0, -np.inf), order=0, wrt=[]),
    Refused("MatrixInverse", SINGULAR, match="must be invertible"),
    Refused("MatrixInverse", WIDE, match="square"),
    Refused("MatrixSolve", SINGULAR, X, match="must be invertible"),
    Refused("MatrixSolve", A[None], X, match="rhs must have shape"),
    Refused("MatrixTriangularSolve", A, POINTS, match="rhs must have shape"),
    Refused("MatrixTriangularSolve", [A] * 2, np.stack([X] * 3), match="broadcast"),
    Refused("MatrixSolveLs", LINE, X, NONE, match="rhs must have shape"),
    Refused("MatrixSolveLs", 0 * A, X, NONE, match="full rank"),
    Refused("MatrixSolveLs", A, X, -HALF, match="must not be negative"),
    Refused("MatrixDeterminant", WIDE, match="square"),
    Refused("LogMatrixDeterminant", A[0], match="rank 2 or more"),
]
