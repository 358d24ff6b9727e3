"""The compiled CTC beam search equals the interpreted one, and exhaustive search."""

import collections
import itertools
import math

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.kernels.nn import beam_search

from .helpers import floats


def decode(logits, width, paths):
    found = Ops(ow.Scope()).nn.ctc_beam_search_decoder(
        logits[:, np.newaxis], [len(logits)], width, paths, merge_repeated=False
    )
    labels = [tuple(each.numpy()) for each in found.decoded_values]
    return labels, found.log_probability.numpy()[0].tolist()


def test_a_wide_beam_finds_the_likeliest_labels():
    logits = floats(6, 4)
    chances = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    totals = collections.Counter()
    for path in itertools.product(range(4), repeat=6):
        labels = tuple(label for label, _ in itertools.groupby(path) if label != 3)
        totals[labels] += chances[range(6), path].prod()
    labels, scores = decode(logits, 2**30, 3)
    assert labels == [each for each, _ in totals.most_common(3)]
    assert np.exp(scores) == pytest.approx([totals[x] for x in labels], rel=1e-5)


@pytest.mark.parametrize("width", [2, 5, 30])
def test_compiling_changes_nothing(monkeypatch, width):
    for logits in floats(20, 6) * 3, floats(20, 6).round(), np.zeros((9, 3), "f"):
        results = []
        for threshold in 0, math.inf:
            monkeypatch.setattr(beam_search, "COMPILED_FROM", threshold)
            results.append(decode(logits, width, 2))
        assert results[0] == results[1]
