import numpy as np

from tests.ops.table import Case, Refused, normal

OP = "SparseMatMul"
A, B = normal(2, 3, dtype=np.float32), normal(3, 4, dtype=np.float32)
CANCELS = [OP]

CASES = [
    Case(OP, A, B, expect=A @ B),
    Case(OP, A.T, B, transpose_a=True, a_is_sparse=True, expect=A @ B),
    Case(OP, A, B.T, transpose_b=True, b_is_sparse=True, expect=A @ B),
    Case(OP, A.T, B.T, transpose_a=True, transpose_b=True, expect=A @ B),
    Refused(OP, A, A, match="inner sizes"),
]
