import functools

import numpy as np

from tests.ops.table import Case, Refused, integers


def sparse(*rows):
    """The indices, values and shape of a batch of sequences."""
    indices = [[n, step] for n, row in enumerate(rows) for step in range(len(row))]
    values = [symbol for row in rows for symbol in row]
    shape = [len(rows), max(map(len, rows))]
    return np.array(indices, np.int64).reshape(-1, 2), values, shape


@functools.cache
def levenshtein(a, b):
    if not (a and b):
        return len(a) + len(b)
    replaced = levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    return min(replaced, levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1)


GUESSES, TRUTHS = (
    [tuple(integers(0, 3, length).tolist()) for length in integers(0, 12, 20)]
    for _ in range(2)
)
WORDS = *sparse("kitten", "", "ab", ""), *sparse("sitting", "ab", "", "")

CASES = [
    Case("EditDistance", *sparse([1, 2, 3]), *sparse([1, 3]), expect=[0.5]),
    Case("EditDistance", *WORDS, expect=[3 / 7, 1, np.inf, 0]),
    Case("EditDistance", *WORDS, normalize=False, expect=[3, 2, 2, 0]),
    Case(
        "EditDistance",
        *sparse(*GUESSES),
        *sparse(*TRUTHS),
        normalize=False,
        expect=list(map(levenshtein, GUESSES, TRUTHS)),
    ),
    Case(
        "EditDistance",
        *([[0, 1, 0]], [7], [1, 2, 1], [[1, 0, 0]], [7], [2, 1, 1]),
        expect=[[0, np.inf], [1, 0]],
    ),
    Refused("EditDistance", *[[[0]], [1], [1]] * 2, match="rank 2 or more"),
    Refused("EditDistance", *[[[1, 0]], [1], [1, 1]] * 2, match="must point into"),
    Refused("EditDistance", *[[[0, 0]], [1, 2], [1, 1]] * 2, match="values must have"),
]
