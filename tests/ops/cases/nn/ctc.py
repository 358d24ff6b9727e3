import itertools

import numpy as np

from tests.ops.table import Case, Refused, normal

LOWER_ORDER = {"CTCLoss": "the gradient is an output, which has none of its own"}
X = normal(4, 2, 3, dtype=np.float32)
BLANK = 2
PATHS = np.eye(3, dtype=np.float32)[[[0, 2], [0, 1], [2, 1], [0, 0]]]


def sparse(labels):
    indices = [[row, at] for row, each in enumerate(labels) for at in range(len(each))]
    return np.int64(indices), np.int32([label for each in labels for label in each])


def by_every_path(labels, lengths, merge):
    """The loss and its gradient; None stands for a sequence that is skipped."""
    softmax = np.exp(X, dtype=float) / np.exp(X).sum(-1, keepdims=True)
    loss, gradient = np.zeros(2), np.zeros(X.shape)
    for row, length in enumerate(lengths):
        if labels[row] is None:
            continue
        total, visits = 0, np.zeros((length, 3))
        for path in itertools.product(range(3), repeat=length):
            said = [label for label, _ in itertools.groupby(path)] if merge else path
            if [label for label in said if label != BLANK] == labels[row]:
                chance = softmax[range(length), row, path].prod()
                total += chance
                visits[range(length), path] += chance
        loss[row] = -np.log(total) if total else np.inf
        gradient[:length, row] = softmax[:length, row] - visits / (total or 1)
    return loss, gradient


def loss(labels, lengths, meant=None, **attrs):
    """Finite differences would weight both outputs, so test_nn.py takes them."""
    merge = attrs.get("ctc_merge_repeated", True)
    expect = by_every_path(meant or labels, lengths, merge)
    inputs = X, *sparse(labels), lengths
    return Case("CTCLoss", *inputs, expect=expect, order=0, wrt=[], **attrs)


def refused(match, labels=([0], [1]), lengths=(4, 4), x=X):
    return Refused("CTCLoss", x, *sparse(labels), list(lengths), match=match)


def decoded(labels, lengths, **attrs):
    shape, scores = [2, max(map(len, labels))], -np.float32(lengths)[:, None]
    expect = *sparse(labels), shape, scores
    return Case("CTCGreedyDecoder", PATHS, lengths, expect=expect, **attrs)


CASES = [
    loss([[1], [0, 1]], [2, 4], differs="TensorFlow's float64 has float32's precision"),
    loss([[0, 0, 1], [1]], [4, 3]),
    loss([[0, 0], [1, 0]], [3, 4], ctc_merge_repeated=False),
    loss([[0, 0, 1], [1]], [4, 1], [[0, 1], [1]], preprocess_collapse_repeated=True),
    loss([[0, 1], [1]], [1, 2], [None, [1]], ignore_longer_outputs_than_inputs=True),
    loss([[0], [1]], [0, 2], [None, [1]], ignore_longer_outputs_than_inputs=True),
    loss([[0, 2, 5], [2]], [4, 2], [[0], []]),
    loss([[0, 0], [1]], [2, 2]),
    decoded([[0, 0, 0], [1, 1]], [4, 3]),
    decoded([[0, 0], [1, 0]], [4, 4], merge_repeated=True),
    decoded([[2], []], [4, 0], blank_index=0),
    refused("inputs must not be empty", x=X[:0]),
    refused(r"sequence_length must be in \[0, 5\), got 5", lengths=[5, 4]),
    refused("must be equal, got 2 and 1", lengths=[4]),
    refused("sequence 1 has more labels than steps", [[0], [0, 1]], [4, 1]),
    refused("sequence 0 must have a label", [[], [0]]),
    refused("the sequences in labels_indices must be in", [[0], [0], [0]]),
    refused("labels_values must be in", [[0], [-1]]),
    refused("must be less than the blank, 2, except at the end", [[2, 0], [0]]),
    Refused(
        "CTCLoss", X, np.int64([[1, 0], [0, 0]]), [0, 0], [4, 4], match="row-major"
    ),
    Refused("CTCGreedyDecoder", X, [4, 5], match="sequence_length must be in"),
    Refused("CTCGreedyDecoder", X, [4, 4], blank_index=3, match=r"in \[-3, 3\), got 3"),
]
