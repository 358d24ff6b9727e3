"""A segment product's gradient is the product of the others, never a quotient."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops


def eagerly(data, ids, order):
    ops = Ops(ow.Scope())
    x = ops.constant(data)

    def derivative(order):
        if order == 0:
            return ops.math.unsorted_segment_prod(x, ids, max(ids) + 1)
        with ow.GradientTape() as tape:
            y = derivative(order - 1)
        return tape.gradient([y], [x])[0]

    return derivative(order).numpy()


def in_a_graph_of_unknown_sizes(data, ids, order):
    graph = ow.Graph()
    ops = Ops(ow.Scope(graph))
    x = ops.array.placeholder(data.dtype, shape=[None])
    fed_ids = ops.array.placeholder(np.int32, shape=[None])
    y = ops.math.unsorted_segment_prod(x, fed_ids, max(ids) + 1)
    for _ in range(order):
        (y,) = ow.gradients([y], [x])
    return ow.Session(graph).run([y], {x: data, fed_ids: np.int32(ids)})[0]


both_ways = pytest.mark.parametrize("derive", [eagerly, in_a_graph_of_unknown_sizes])


@both_ways
@pytest.mark.parametrize(
    ("data", "ids", "order", "expected"),
    [
        ([0, 2, 3], [0, 0, 0], 2, [5, 3, 2]),
        ([1e-30, 1e-30], [0, 0], 1, [1e-30, 1e-30]),
        ([np.inf, 3], [0, -1], 1, [1, 0]),
        ([0, 2, 3], [0, 0, 0], 1, [6, 0, 0]),
        ([0, 0, 3], [0, 0, 0], 1, [0, 0, 0]),
        ([0, 0, 3], [0, 0, 0], 2, [3, 3, 0]),
        ([np.nan, 2, np.inf, 3, 5], [-1, 1, 0, 1, 0], 1, [0, 3, 5, 2, np.inf]),
    ],
)
def test_is_exact(derive, data, ids, order, expected):
    got = derive(np.float32(data), ids, order)
    np.testing.assert_array_equal(got, np.float32(expected), strict=True)


@both_ways
def test_segments_of_every_length(derive):
    random = np.random.default_rng(0)
    ids = random.permutation(np.repeat(np.arange(-1, 19), np.arange(20, 0, -1)))
    data = random.choice([-2.0, 0.5, 3.0, 0.0], len(ids), p=[0.3, 0.3, 0.3, 0.1])
    is_other = (ids[:, None] == ids) & ~np.eye(len(ids), dtype=bool)
    expected = np.where(is_other, data, 1).prod(axis=1) * (ids >= 0)
    np.testing.assert_array_equal(derive(data, ids.tolist(), 1), expected)


def test_one_long_segment_among_many_short_ones_needs_no_padding():
    ids = [0] * 50_000 + list(range(1, 50_001))
    data = np.ones(len(ids))
    data[0] = 2
    expected = [1] + [2] * 49_999 + [1] * 50_000
    np.testing.assert_array_equal(eagerly(data, ids, 1), expected)
