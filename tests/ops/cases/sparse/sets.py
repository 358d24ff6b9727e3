import numpy as np

from tests.ops.table import Case, Refused

DENSE, MIXED = "DenseToDenseSetOperation", "DenseToSparseSetOperation"
SPARSE = "SparseToSparseSetOperation"
A, B = [[3, 1, 3], [4, 5, 6]], [[1, 2], [7, 7]]
SPARSE_A = list(np.ndindex(2, 3)), np.ravel(A).tolist(), [2, 3]
SPARSE_B = [[0, 0], [0, 3], [1, 2]], [1, 2, 7], [2, 4]
UNSORTED = SPARSE_B[0][::-1], [7, 2, 1], [2, 4]
OPERANDS = {DENSE: (A, B), MIXED: (A, *SPARSE_B), SPARSE: (*SPARSE_A, *SPARSE_B)}
RESULTS = {
    "a-b": ([[0, 0], [1, 0], [1, 1], [1, 2]], [3, 4, 5, 6], [2, 3]),
    "b-a": ([[0, 0], [1, 0]], [2, 7], [2, 1]),
    "intersection": ([[0, 0]], [1], [2, 1]),
    "union": (..., [1, 2, 3, 4, 5, 6, 7], [2, 4]),
}

CASES = [
    *(
        Case(op, *operands, set_operation=name, expect=result)
        for op, operands in OPERANDS.items()
        for name, result in RESULTS.items()
    ),
    Case(
        DENSE,
        [["b", "ab"]],
        [["b"]],
        set_operation="union",
        expect=(..., [b"ab", b"b"], [1, 2]),
    ),
    Case(DENSE, A, A, set_operation="a-b", expect=(np.zeros((0, 2)), [], [2, 0])),
    Case(
        MIXED,
        A,
        *UNSORTED,
        set_operation="b-a",
        validate_indices=False,
        expect=RESULTS["b-a"],
        differs="TensorFlow takes the entries to be sorted",
    ),
    *(
        Refused(op, *operands, set_operation="xor", match="set_operation must be")
        for op, operands in OPERANDS.items()
    ),
    Refused(DENSE, A[0], B[0], set_operation="union", match="rank 2 or more"),
    Refused(DENSE, A, B[:1], set_operation="union", match="all but the last size"),
    Refused(MIXED, A, *UNSORTED, set_operation="union", match="row-major order"),
    Refused(
        SPARSE, *SPARSE_A, *SPARSE_B[:2], [2, 3], set_operation="a-b", match="inside"
    ),
    Case("SetSize", *SPARSE_A[:2], [3, 3], expect=[2, 3, 0]),
    Refused("SetSize", [[0]], [1], [1], match="2 or more sizes"),
    Refused("SetSize", *UNSORTED, match="row-major order"),
]
