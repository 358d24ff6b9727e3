"""How random sequences go on from run to run, and the loops behind them."""

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from opwright.runtime.kernels.random._philox import COMPILED_FROM, Stream, _after_swaps

CALLS = {
    "RandomUniform": {"shape": [9], "dtype": np.float32},
    "RandomStandardNormal": {"shape": [9], "dtype": np.float64},
    "TruncatedNormal": {"shape": [9], "dtype": np.float32},
    "RandomUniformInt": {"shape": [9], "minval": 0, "maxval": 1000},
    "RandomShuffle": {"value": list(range(22))},
}
every_op = pytest.mark.parametrize("op", CALLS)


def create(op, scope, **seeds):
    return getattr(generated, op).create(scope, **CALLS[op], **seeds)


def eager_runs(op, **seeds):
    scope = ow.Scope()
    return [tuple(create(op, scope, **seeds).numpy()) for _ in range(3)]


@every_op
def test_a_seeded_sequence_restarts_in_each_scope_and_session(op):
    expected = eager_runs(op, seed=1)
    assert len(set(expected)) == 3
    assert eager_runs(op, seed=1) == expected
    assert set(eager_runs(op, seed2=1)).isdisjoint(expected)
    graph = ow.Graph()
    node = create(op, ow.Scope(graph), seed=1)
    for session in (ow.Session(graph), ow.Session(graph)):
        assert [tuple(session.run([node])[0]) for _ in range(3)] == expected


@every_op
def test_nothing_repeats_without_a_seed(op):
    assert len({*eager_runs(op), *eager_runs(op)}) == 6


@pytest.mark.parametrize("count", [2, 3, 10, 500])
def test_a_shuffle_equals_its_swaps_made_one_by_one(count):
    random = np.random.default_rng(count)
    for _ in range(20):
        partners, items = random.integers(np.arange(count), count), list(range(count))
        for place, partner in enumerate(partners):
            items[place], items[partner] = items[partner], items[place]
        assert _after_swaps(partners).tolist() == items


@pytest.mark.parametrize("counter", [0, 2**64 - 9, 2**128 - 9])
def test_the_compiled_generator_gives_the_same_words(counter):
    stream, offsets = Stream(2**64 - 3, counter), np.arange(2 * COMPILED_FROM)[::2]
    assert np.array_equal(stream.blocks(offsets)[:-1], stream.blocks(offsets[:-1]))


@pytest.mark.slow
@every_op
def test_later_runs_are_tensorflows_too(op):
    tf = pytest.importorskip("tensorflow")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        node = getattr(tf.raw_ops, op)(**CALLS[op], seed=5, seed2=6)
        theirs = [session.run(node) for _ in range(3)]
    np.testing.assert_allclose(eager_runs(op, seed=5, seed2=6), theirs, atol=1e-5)
