import numpy as np

from tests.ops.table import Case, Refused, normal

A = normal(2, 3)


def like_numpy(equation, *shapes, dtype=np.float64, order=1, **options):
    inputs = [normal(*shape, dtype=dtype) for shape in shapes]
    answer = np.einsum(equation, *inputs)
    return Case(
        "Einsum", inputs, equation=equation, expect=answer, order=order, **options
    )


CASES = [
    like_numpy("ij,jk->ik", (2, 3), (3, 2), order=2),
    like_numpy("bij,bkj->kbi", (2, 1, 3), (2, 4, 3), dtype=np.complex128),
    like_numpy("...ij,...jk->...ik", (2, 1, 2, 3), (3, 3, 1), order=2),
    like_numpy("i...j,j->...i", (2, 3, 1, 2), (2,)),
    like_numpy("iij,kl->li", (2, 2, 3), (2, 3), order=2),
    like_numpy("a...b,c...->...", (2, 1, 3), (2, 4)),
    like_numpy("i,j->ji", (2,), (3,)),
    like_numpy(",i->i", (), (3,)),
    like_numpy("ij,jk->ik", (2, 0), (0, 3)),
    like_numpy("ii->", (3, 3)),
    like_numpy("...ii->...i", (2, 3, 3)),
    like_numpy("ijk->kj", (2, 3, 1)),
    like_numpy("ij -> ji", (2, 3), differs="TensorFlow takes a space for a label"),
    Case("Einsum", [A[0]], equation="i->ii", expect=np.diag(A[0])),
    Case("Einsum", [A], equation="...ij->ji", expect=A.T, order=1),
    Refused("Einsum", [A], equation="ij", match="one or two inputs and an output"),
    Refused("Einsum", [A], equation="...i...->i", match="at most one '...'"),
    Refused("Einsum", [A], equation="ij,j->i", match="takes 2 inputs, got 1"),
    Refused("Einsum", [A], equation="i->i", match="must have rank 1"),
    Refused("Einsum", [A], equation="ij->k", match="in its output alone"),
    Refused("Einsum", [A], equation="...j->j", match="needs '...' in its output"),
    Refused("Einsum", [A, A[:1]], equation="ij,ij->", match="labelled 'i'"),
    Refused("Einsum", [A, A.T], equation="...,...->...", match="must broadcast"),
]
