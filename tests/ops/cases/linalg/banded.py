import numpy as np

from tests.ops.table import Case, Refused, normal

X = np.array([[1.0], [2.0], [3.0]])
BANDS = np.array([[1.0, 2.0, 9.0], [4.0, 5.0, 6.0], [9.0, 3.0, 1.0]])
DENSE = np.array([[4.0, 1.0, 0.0], [3.0, 5.0, 2.0], [0.0, 1.0, 6.0]])
Z = BANDS + normal(2, 3, 3, dtype=np.complex128) / 2
B = normal(2, 3, 2, dtype=np.complex128)
CONJUGATE = "TensorFlow's gradient lacks a conjugate"
SOLVE = "BandedTriangularSolve"

CASES = [
    Case(SOLVE, BANDS[1:], np.tril(DENSE) @ X, expect=X),
    Case(SOLVE, BANDS[:2], np.triu(DENSE) @ X, lower=False, expect=X, order=1),
    Case(SOLVE, BANDS[1:], np.tril(DENSE).T @ X, adjoint=True, expect=X, order=1),
    Case(SOLVE, Z[:, :2], B[0], lower=False, adjoint=True, order=1),
    Case(SOLVE, Z[0, 1:2], B, order=1),
    Case("TridiagonalMatMul", *BANDS[:, None], X, expect=DENSE @ X),
    Case("TridiagonalMatMul", *np.split(Z, 3, 1), B, order=1),
    Case("TridiagonalSolve", BANDS, DENSE @ X, expect=X),
    Case("TridiagonalSolve", Z, B, partial_pivoting=False, order=1, differs=CONJUGATE),
    Case("TridiagonalSolve", BANDS[:, :1], X[:1], expect=[[0.25]], order=1),
    Case("TridiagonalSolve", [[1, 0], [0, 0], [0, 1]], X[:2], expect=X[1::-1], order=1),
    Case(
        "TridiagonalSolve",
        np.ones((3, 2)),
        X[:2],
        expect=[[np.nan]] * 2,
        order=0,
        wrt=[],
    ),
    Case(
        "TridiagonalSolve",
        np.ones((3, 2)),
        X[:2],
        perturb_singular=True,
        expect=[[-(2.0**52)], [2.0**52]],
        order=0,
    ),
    Refused(SOLVE, BANDS[:0], X, match="at least one band"),
    Refused(SOLVE, 0 * BANDS, X, match="a zero on its diagonal"),
    Refused(SOLVE, BANDS, X[:2], match="rhs must have shape"),
    Refused(
        "TridiagonalMatMul", *BANDS, X, match=r"superdiag must have shape \(1, 3\)"
    ),
    Refused("TridiagonalSolve", BANDS[:2], X, match="three diagonals"),
    Refused("TridiagonalSolve", BANDS, X[:2], match="rhs must have shape"),
    Refused(
        "TridiagonalSolve",
        BANDS,
        X,
        partial_pivoting=False,
        perturb_singular=True,
        match="needs partial_pivoting",
    ),
]
