"""Factors that are not unique are tested in test_decompositions.py."""

import numpy as np

from tests.ops.table import Case, Refused, normal

A, TALL = np.array([[5.0, 2.0], [2.0, 2.0]]), np.array([[3.0, 1], [4, 3], [0, 0]])
L, NAN = np.array([[2.0, 0.0], [1.0, 3.0]]), np.nan
ROOT = normal(2, 2, 2, dtype=np.complex128) + 4 * np.eye(2)
LARGE = np.tril(normal(32, 32, dtype=np.complex128), -1) + 9 * np.eye(32)
SQUARE = ("Cholesky", "Lu", "SelfAdjointEigV2", "MatrixSquareRoot")
UNWRITTEN = "TensorFlow leaves the omitted vectors unwritten"
SIGNS = "the signs of the vectors are arbitrary"

CASES = [
    # Its gradient is for symmetric changes, and only here is every change symmetric.
    Case("Cholesky", np.array([[[4.0]], [[9.0]]]), expect=[[[2]], [[3]]]),
    Case("Cholesky", np.tril(L @ L.T), expect=L, order=0),
    Case("Cholesky", ROOT @ ROOT.mT.conj(), order=0),
    Case(
        "Cholesky",
        np.stack([-A, L @ L.T]),
        expect=[[[NAN, 0], [NAN, NAN]], L],
        differs="TensorFlow leaves the upper triangle unwritten where it fails",
        order=0,
        wrt=[],
    ),
    Case("Cholesky", np.tril(LARGE @ LARGE.T.conj()), expect=LARGE, order=0),
    Case("Lu", TALL[:2], expect=([[4, 3], [0.75, -1.25]], [1, 0])),
    Case("Lu", np.eye(3)[[1, 2, 0]], expect=(np.eye(3), [2, 0, 1])),
    Case("Lu", np.array([[2 + 2j, 0], [3, 3]]), expect=(..., [1, 0])),
    Case("Lu", np.ones((2, 1, 1)), output_idx_type=np.int64, expect=(..., [[0], [0]])),
    Case("Lu", normal(2, 4, 4, dtype=np.complex128)),
    Case("Lu", np.zeros((0, 2, 2))),
    Case("Qr", TALL[:, :1], expect=([[-0.6], [-0.8], [0]], [[-5]])),
    Case("Qr", normal(2, 3, 2)),
    Case("Qr", normal(2, 3), full_matrices=True, order=1),
    Case("Qr", normal(3, 2, dtype=np.complex128), order=1),
    Case("Svd", A, compute_uv=False, differs=UNWRITTEN, expect=([6, 1], 0, 0)),
    Case("Svd", normal(3, 2), order=1, differs=SIGNS),
    Case(
        "Svd",
        normal(2, 2, 3, dtype=np.complex128),
        compute_uv=False,
        differs=UNWRITTEN,
        order=1,
    ),
    Case(
        "Svd",
        A * NAN,
        compute_uv=False,
        differs=UNWRITTEN,
        expect=([NAN] * 2, 0, 0),
        order=0,
        wrt=[],
    ),
    Case(
        "SelfAdjointEigV2",
        np.tril(A),
        compute_v=False,
        differs=UNWRITTEN,
        expect=([1, 6], 0),
    ),
    Case(
        "Eig",
        np.array([[1.0, 4.0], [0.0, 3.0]]),
        Tout=np.complex128,
        compute_v=False,
        differs=UNWRITTEN,
        expect=([1, 3], 0),
    ),
    Refused("Eig", TALL, Tout=np.complex128, match="square"),
    Case("SelfAdjointEigV2", normal(2, 3, 3), order=1, differs=SIGNS),
    Case(
        "SelfAdjointEigV2",
        ROOT @ ROOT.mT.conj(),
        compute_v=False,
        differs=UNWRITTEN,
        order=1,
    ),
    Case("MatrixSquareRoot", A @ A, expect=A),
    Case(
        "MatrixSquareRoot",
        ROOT @ ROOT,
        expect=ROOT,
        order=1,
        differs="TensorFlow's gradient lacks a conjugate",
    ),
    Case(  # real, though its eigenvalues are not
        "MatrixSquareRoot",
        np.array([[3.0, -4.0], [4.0, 3.0]]),
        expect=[[2.0, -1.0], [1.0, 2.0]],
    ),
    Case("MatrixSquareRoot", -A, expect=A * NAN, order=0, wrt=[]),
    *(Refused(op, TALL, match="square") for op in SQUARE),
    *(Refused(op, A[0], match="rank 2 or more") for op in ("Qr", "Svd")),
    Refused("Lu", np.ones((2, 2)), match="must be invertible"),
    Refused("Lu", np.zeros((2, 2), np.complex64), match="must be invertible"),
]
CANCELS = ["Cholesky"]
