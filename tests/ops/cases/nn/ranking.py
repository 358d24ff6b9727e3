import numpy as np

from tests.ops.table import Case, Refused, distinct, integers

X = distinct(2, 2, 5)
SCORES = np.float32([[1, 3, 2], [2, 2, 1], [1, 3, 2], [9, 0, np.nan], [9, 0, 0]])
TARGETS = [2, 1, 0, 0, 3]


def top(x, k):
    rows = x.reshape(-1, x.shape[-1]).tolist()
    ranked = [sorted(range(len(row)), key=lambda i: -row[i])[:k] for row in rows]
    indices = np.array(ranked, int).reshape(*x.shape[:-1], k)
    return np.take_along_axis(x, indices, -1), indices


CASES = [
    Case("TopKV2", X, 3, expect=top),
    Case("TopKV2", X[0, 0], np.int64(1), index_type=np.int16, expect=top),
    Case("TopKV2", X, 0, expect=top, order=1),
    Case("TopKV2", distinct(2, 40), 4, expect=top, order=1),
    Case("TopKV2", integers(0, 40, 9, 40, dtype=np.uint8), 5, expect=top),
    Case("TopKV2", np.int8([-128, 127, -128, 127]), 3, expect=top),
    *(
        Case(
            "TopKV2",
            np.r_[1, np.nan, 3, np.zeros(zeros)],
            2,
            expect=([np.nan, 3], [1, 2]),
            order=0,
            differs="TensorFlow gives NaN no place in the order",
        )
        for zeros in (0, 40)
    ),
    Case("InTopK", SCORES, TARGETS, k=2, expect=[True, True, False, False, False]),
    Case("InTopKV2", SCORES, TARGETS, 1, expect=[False, True, False, False, False]),
    Case("InTopKV2", SCORES[:1, :0], [0], 1, expect=[False]),
    Case("NthElement", X, 1, expect=np.sort(X)[..., 1]),
    Case("NthElement", X[0, 0], 1, reverse=True, expect=np.sort(X[0, 0])[-2]),
    Case("NthElement", [2.0, 1.0, 2.0], 1, expect=2, order=0),
    Refused("TopKV2", X, 6, match="k must be at most the length of the last axis, 5"),
    Refused("TopKV2", X, -1, match="k must not be negative"),
    Refused("TopKV2", 1.0, 1, match="input must have rank 1 or more"),
    Refused("TopKV2", np.zeros(2**15), 1, index_type=np.int16, match="cannot count"),
    Refused("InTopK", SCORES, [0], k=1, match="must be equal, got 5 and 1"),
    Refused("InTopKV2", SCORES, TARGETS, [1], match="k must be a scalar"),
    Refused("NthElement", X, 5, match="n must be less than the length"),
    Refused("NthElement", X, -1, match="n must not be negative"),
    Case("TopK", np.float64([3, 9, 1, 7]), k=2, expect=([9, 7], [1, 3])),
    Refused("TopK", [1], k=2, match="k must be at most"),
]
