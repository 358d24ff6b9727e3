"""Random loops over unknown sizes give the results of `optimize=False`."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops

from .helpers import assert_plain, floats, repeat

F, WIDTH = np.float32, 12
SIZES = [(3, 2), (0, 2), (1, 1), (5, 0), (40, 3), (2, 1), (1, 3), (17, 2), (3, 2)]


class Builder:
    """Builds a loop over `x`, whose shape is (iterations, rows, WIDTH)."""

    def __init__(self, ops, seed):
        self.ops, self.random = ops, np.random.default_rng(seed)
        self.x = ops.placeholder(F, shape=[None, None, WIDTH]).asOutput()
        self.count, self.rows = ops.array.shape(self.x)[0], ops.array.shape(self.x)[1]
        self.items = ops.array.tensor_list_from_tensor(self.x, -1)
        self.variable = ops.variable(floats(WIDTH, WIDTH, seed=seed) / 4)

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def call(self, *options):
        return self.pick(options)()

    def index(self, t):
        return self.call(
            lambda: t, lambda: self.count - 1 - t, lambda: t // 2, lambda: 0
        )

    def term(self, t, k, time, tensors):
        array, math = self.ops.array, self.ops.math
        a, b = self.pick(tensors), self.pick(tensors)
        return self.call(
            lambda: array.tensor_list_get_item(self.items, self.index(t), -1, F),
            lambda: a + self.x[self.index(t)],
            lambda: a + array.gather(self.x, self.index(t), 0),
            lambda: math.tanh(a @ self.ops.read_variable_op(self.variable, F) + b),
            lambda: math.sigmoid(a) * b,
            lambda: math.tanh(a * time),
            lambda: a * 0.5 + math.cast(k % 5, F),
            lambda: math.select((t < math.range(0, self.rows, 1) * 2)[:, None], a, b),
            lambda: a - math.mean(b, -1, keep_dims=True),
            lambda: a + math.tanh(math.sum(self.x, 0)),
            lambda: repeat(self.ops, k % 3, [a], lambda _, y: [math.tanh(y + b)])[0],
        ).asOutput()

    def step(self, t, k, time, a, b, written, grown):
        array, math, tensors = self.ops.array, self.ops.math, [a, b]
        for _ in range(self.pick([1, 2, 4])):
            tensors.append(self.term(t, k, time, tensors))
        return (
            self.call(
                lambda: k + 3, lambda: k - 1, lambda: k, lambda: t, lambda: k + t
            ),
            self.call(
                lambda: math.cast(t + 1, F) * 0.1,
                lambda: math.cast(k, F),
                lambda: time + 0.25,
                lambda: array.identity(2.0),
            ),
            tensors[-1],
            self.pick(tensors),
            array.tensor_list_set_item(written, self.index(t), self.pick(tensors)),
            array.concat([grown, a], 0) if self.pick(range(6)) == 0 else grown,
        )

    def build(self):
        array, first = self.ops.array, self.ops.math.sum(self.x, 0).asOutput()
        written = array.tensor_list_reserve(-1, self.count, F)
        start = [1, 0.0, first * 0.1, array.ones_like(first), written, first]
        *ends, written, grown = repeat(self.ops, self.count, start, self.step)
        return [*ends, grown, array.tensor_list_stack(written, array.shape(first), F)]


def compare(seed):
    graph = ow.Graph()
    builder = Builder(Ops(ow.Scope(graph)), seed)
    fetches, session = builder.build(), ow.Session(graph)
    for size in SIZES:
        assert_plain(session, fetches, {builder.x: floats(*size, WIDTH, seed=seed)})


def test_a_few_loops(batches):
    for seed in range(8):
        compare(seed)
    assert batches


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8, 100))
def test_many_loops(seed, batches):
    compare(seed)
