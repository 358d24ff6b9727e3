import numpy as np

from tests.ops.table import Case, Refused, normal

V, PAD = np.array([1.0, 2.0]), np.array(9.0)
M = np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 0.5]])
BAND = np.array([[1, 2, 9], [4, 5, 6], [9, 8, 0.5]])
# The three middle diagonals of M, packed in each way.
PACKED = {
    "RIGHT_LEFT": np.array([[9, 2, 6], [1, 5, 0.5], [4, 8, 9]]),
    "LEFT_RIGHT": np.array([[2, 6, 9], [1, 5, 0.5], [9, 4, 8]]),
    "LEFT_LEFT": np.array([[2, 6, 9], [1, 5, 0.5], [4, 8, 9]]),
    "RIGHT_RIGHT": np.array([[9, 2, 6], [1, 5, 0.5], [9, 4, 8]]),
}
LEFT, NINES = PACKED["LEFT_LEFT"], np.full((3, 3), 9.0)
MISALIGNED = "its gradient packs a band as RIGHT_LEFT"

CASES = [
    Case("Diag", V, expect=[[1, 0], [0, 2]]),
    Case("Diag", V[None], expect=[[[[1, 0]], [[0, 2]]]]),
    Refused("Diag", 1.0, match="rank 1 or more"),
    Case("DiagPart", M, expect=[1, 5, 0.5]),
    Case("DiagPart", normal(2, 2, 2, 2), expect=lambda x: np.einsum("abab->ab", x)),
    Refused("DiagPart", M[:2], match="two halves are equal"),
    Refused("DiagPart", normal(1, 1, 1), match="two halves are equal"),
    Case("MatrixBandPart", M, 1, 0, expect=[[1, 0, 0], [4, 5, 0], [0, 8, 0.5]]),
    Case("MatrixBandPart", normal(2, 2, 3), 0, -1, expect=lambda x, *_: np.triu(x)),
    Case("MatrixBandPart", [[1, np.inf]], -1, 0, expect=[[1, 0]], order=0),
    Refused("MatrixBandPart", M, 4, 0, match="num_lower must be at most 3"),
    Refused("MatrixBandPart", V, 0, 0, match="rank 2 or more"),
    Case("MatrixDiag", M[:2, :2], expect=[[[1, 0], [0, 2]], [[4, 0], [0, 5]]]),
    Case("MatrixDiagPart", M[None, :2], expect=[[1, 5]]),
    Case("MatrixSetDiag", M[:2], -V, expect=[[-1, 2, 3], [4, -2, 6]]),
    Refused("MatrixSetDiag", M, V, match=r"diagonal must have shape \(3,\)"),
    Case("MatrixDiagV2", LEFT, [-1, 1], -1, -1, PAD, expect=BAND, differs=MISALIGNED),
    Case("MatrixDiagPartV2", M, [-1, 1], PAD, expect=LEFT, differs=MISALIGNED),
    Case("MatrixSetDiagV2", NINES, LEFT, [-1, 1], expect=BAND, differs=MISALIGNED),
    Case("MatrixDiagV2", V, 1, -1, 3, PAD, expect=[[9, 1, 9], [9, 9, 2]]),
    Case("MatrixDiagPartV2", M, -1, PAD, expect=[4, 8]),
    Case("MatrixSetDiagV2", M[:2], -V, 1, expect=[[1, -1, 3], [4, 5, -2]]),
    *(
        row
        for align, packed in PACKED.items()
        for row in (
            Case("MatrixDiagV3", packed, [-1, 1], 3, -1, PAD, align=align, expect=BAND),
            Case("MatrixDiagPartV3", M, [-1, 1], PAD, align=align, expect=packed),
            Case("MatrixSetDiagV3", NINES, packed, [-1, 1], align=align, expect=BAND),
        )
    ),
    Case("MatrixDiagV3", V[:1], 1, -1, -1, PAD, expect=[[9, 1], [9, 9]]),
    Case("MatrixDiagV3", V[:1, None], [-1], -1, 2, PAD, expect=[[[9, 9], [1, 9]]]),
    Refused("MatrixDiagV3", V, 0, 3, 3, 0, match="one of them no more"),
    Refused("MatrixDiagV3", V, 1, 2, 2, 0, match="at least 2 and 3"),
    Refused("MatrixDiagV3", M, [0, 1], -1, -1, 0, match="each of the 2 diagonals"),
    Refused("MatrixDiagV3", M, [1, -1], -1, -1, 0, match="rising order"),
    Case("MatrixDiagPartV3", M[None, :2], [1, 2], PAD, expect=[[[9, 3], [2, 6]]]),
    Case("MatrixDiagPartV3", M[:0], 0, PAD, expect=V[:0]),
    Refused("MatrixDiagPartV3", M, 3, 0, match=r"k must be in \(-3, 3\)"),
    Refused("MatrixDiagPartV3", M, [0, 1, 2], 0, match="one offset or a pair"),
    Case("MatrixSetDiagV3", M[:, :1], V[:1], -2, expect=[[1], [4], [1]]),
    Refused("MatrixSetDiagV3", M, V, [0, 1], match=r"must have shape \(2, 3\)"),
    Refused("MatrixSetDiagV3", M, V, -3, match="k must be in"),
]
