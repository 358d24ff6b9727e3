import numpy as np

from tests.ops.table import Case, Refused, normal

M = np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
X, Z = normal(2, 3, 2), normal(2, 3, dtype=np.complex128)
NONE = np.zeros(0, np.int32)

CASES = [
    Case("Transpose", X, [1, 2, 0], expect=np.einsum("abc->bca", X)),
    Case("Transpose", Z, [-1, 0], expect=Z.T, differs="no negative axis in a gradient"),
    Case("Transpose", M[0, 0], NONE, expect=1),
    Case("ConjugateTranspose", M, [1, 0], expect=M.T),
    Case("ConjugateTranspose", Z, [1, 0], expect=Z.T.conj()),
    *(
        row
        for op in ("Transpose", "ConjugateTranspose")
        for row in (
            Refused(op, M, [0], match=r"perm must have shape \(2,\)"),
            Refused(op, M, [0, 2], match=r"perm must be in \[-2, 2\)"),
            Refused(op, M, [1, -1], match="no axis twice"),
        )
    ),
    Case("InvertPermutation", [2, 0, 1], expect=[1, 2, 0]),
    Case("InvertPermutation", NONE, expect=NONE),
    Refused("InvertPermutation", [1, 1, 0], match="got 1 again"),
    Refused("InvertPermutation", [0, 2], match=r"x must be in \[0, 2\)"),
    Case("ReverseV2", X, [0, -1], expect=X[::-1, :, ::-1]),
    Case("ReverseV2", M[0, 0], NONE, expect=1),
    Refused("ReverseV2", M, [0, -2], match="no axis twice"),
    Refused("ReverseV2", M, [2], match="axis must be in"),
    Case("Reverse", M, [False, True], expect=M[:, ::-1]),
    Refused("Reverse", M, [True], match=r"dims must have shape \(2,\)"),
    Case("ReverseSequence", M, [2, 3], seq_dim=1, expect=[[2, 1, 3], [6, 5, 4]]),
    Case(
        "ReverseSequence",
        *(M[:, None], [2, 0, 1]),
        seq_dim=0,
        batch_dim=2,
        expect=[[[4, 2, 3]], [[1, 5, 6]]],
    ),
    Refused("ReverseSequence", M, [4, 0], seq_dim=1, match=r"\[0, 4\), got 4"),
    Refused("ReverseSequence", M, [1], seq_dim=1, match=r"have shape \(2,\)"),
    Refused("ReverseSequence", M, [1, 1], seq_dim=0, match="must differ"),
    Refused("ReverseSequence", M, [1, 1], seq_dim=2, match="rank 3 or more"),
    Case("Roll", M, 1, -1, expect=[[3, 1, 2], [6, 4, 5]]),
    Case("Roll", M, [1, -8, 1], [0, 1, 1], expect=[[5, 6, 4], [2, 3, 1]]),
    Case("Roll", M[:0], 1, 0, expect=M[:0]),
    Case("Roll", M[0], -(2**31), 0, expect=[3, 1, 2], differs="its gradient overflows"),
    Refused("Roll", M, [1, 1], [0], match="axis must have the shape of shift"),
    Refused("Roll", M, 1, 2, match="axis must be in"),
    Refused("Roll", 1.0, 1, 0, match="rank 1 or more"),
]
