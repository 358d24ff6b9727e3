"""Random graphs give the same answers optimised, node by node, and in eager code."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.planning.passes import fusion

SIZES = [1, 2, 3, 5, 7, 8, 9, 16, 17, 24]
UNARY = ["abs", "neg", "square", "tanh", "sigmoid", "erf", "erfc"]
BINARY = ["add", "sub", "mul", "maximum", "minimum", "squared_difference"]


class Builder:
    """Each `step_` method adds a few nodes on a tensor of rank 4."""

    def __init__(self, ops, seed):
        self.ops, self.random, self.tensors = ops, np.random.default_rng(seed), []

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def weights(self, *shape):
        scale = np.prod(shape[:-1]) ** -0.5
        value = (self.random.standard_normal(shape) * scale).astype(np.float32)
        if self.pick([True, False, False]):
            return self.ops.core.read_variable_op(
                self.ops.core.variable(value), np.float32
            )
        return value

    def moves(self):
        return [1, self.pick([1, 2]), self.pick([1, 1, 3]), 1]

    def build(self, x, count):
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        self.tensors, self.masks = [x], []
        for _ in range(count):
            x = self.pick(self.tensors[-2:])
            self.tensors.append(self.pick(steps)(x, *x.shape).asOutput())
        return [
            self.tensors[-1],
            self.tensors[-2],
            self.pick(self.tensors + self.masks),
        ]

    def step_unary(self, x, *dims):
        return getattr(self.ops.math, self.pick(UNARY))(x)

    def step_activation(self, x, *dims):
        names = ["relu", "relu6", "leaky_relu", "elu", "selu", "softmax", "softplus"]
        return getattr(self.ops.nn, self.pick(names))(x)

    def step_binary(self, x, *dims):
        alike = [each for each in self.tensors if each.shape == dims]
        other = self.weights(*[self.pick([1, size]) for size in dims])
        pair = [x, self.pick([other, self.pick(alike)])][:: self.pick([1, -1])]
        return getattr(self.ops.math, self.pick(BINARY))(*pair)

    def step_mask(self, x, *dims):
        """Comparing the input keeps rounding from deciding anything."""
        math, source = self.ops.math, self.tensors[0]
        source = source if source.shape == dims else self.weights(*dims)
        tests = [math.less, math.greater_equal, math.not_equal]
        mask = self.pick(tests)(source, self.weights(dims[-1]))
        mask = self.pick([math.logical_and, math.logical_or])(~mask, source > 0.5)
        self.masks.append(mask.asOutput())
        return self.pick([math.select(mask, x, -3.0), x * math.cast(mask, np.float32)])

    def step_convolution(self, x, n, h, w, c):
        filter = self.weights(self.pick([1, 3]), self.pick([1, 2]), c, self.pick(SIZES))
        y = self.ops.nn.conv2d(x, filter, self.moves(), "SAME")
        return self.ops.nn.bias_add(y, self.weights(y.shape[-1]))

    def step_depthwise(self, x, n, h, w, c):
        x = self.step_pad(x).asOutput()
        filter = self.weights(3, 3, x.shape[-1], self.pick([1, 1, 2]))
        return self.ops.nn.depthwise_conv2d_native(x, filter, [1] * 4, "SAME")

    def step_pool(self, x, n, h, w, c):
        pool = self.pick([self.ops.nn.max_pool_v1, self.ops.nn.avg_pool])
        x = self.ops.array.pad_v1(x, [[0, 0], [1, 1], [0, 1], [0, 0]])
        return pool(x, [1, 3, 2, 1], self.moves(), self.pick(["SAME", "VALID"]))

    def step_pad(self, x, *dims):
        amounts = self.random.integers(0, 2, (4, 2)) * [
            [0],
            [1],
            [2],
            [self.pick([0, 1])],
        ]
        return self.ops.array.pad_v1(x, amounts)

    def step_batch_norm(self, x, *dims):
        layout = self.pick(["NHWC", "NCHW"])
        *vectors, spread = (self.weights(dims[layout.index("C")]) for _ in range(4))
        return self.ops.nn.fused_batch_norm(
            x, *vectors, spread * spread + 1, data_format=layout, is_training=False
        ).outputs()[0]

    def step_dense(self, x, n, h, w, c):
        rows, flip = self.ops.array.reshape(x, [-1, c]), self.pick([True, False])
        weights = self.weights(*[c, self.pick(SIZES)][:: -1 if flip else 1])
        y = self.ops.math.mat_mul(rows, weights, transpose_b=flip)
        return self.ops.array.reshape(y, [n, h, w, -1])

    def step_attention(self, x, *dims):
        scores = self.ops.linalg.einsum([x, self.ops.math.tanh(x)], "bthd,bshd->bhts")
        weights = self.ops.nn.softmax(scores / float(dims[-1]))
        return self.ops.linalg.einsum([weights, x], "bhts,bshd->bthd")

    def step_reduce(self, x, *dims):
        reduce = self.pick([self.ops.math.mean, self.ops.math.max])
        y = reduce(x, self.pick([[-1], [1, 2], [0, 3], [2], [2, 3]]), keep_dims=True)
        return self.pick(
            [x - y, x * self.ops.math.sigmoid(y), y + self.weights(dims[-1])]
        )

    def step_rearrange(self, x, n, h, w, c):
        array = self.ops.array
        return self.pick(
            [
                array.transpose(x, self.random.permutation(4)),
                array.reshape(x, [n, w, c, h]),
                array.concat([x, x * 2.0], self.pick([1, 2, -1])),
                x[:, ::-1, w // 2 :, :: self.pick([1, 2])],
            ]
        )


def compare(seed, monkeypatch):
    monkeypatch.setattr(fusion, "COMPILED_FROM", 1)
    random = np.random.default_rng(seed)
    value = random.standard_normal([2, *random.choice(SIZES, 3)], np.float32)
    if seed % 3 == 0:
        value.flat[random.integers(value.size)] = np.nan
    graph, eager = ow.Graph(), Ops(ow.Scope())
    ops = Ops(ow.Scope(graph))
    x = ops.array.placeholder(np.float32, shape=value.shape).asOutput()
    fetches, session = Builder(ops, seed).build(x, 7), ow.Session(graph)
    wanted = [y.numpy() for y in Builder(eager, seed).build(eager.constant(value), 7)]
    plain = ow.Session(graph, optimize=False).run(fetches, {x: value})
    assert [y.tobytes() for y in plain] == [y.tobytes() for y in wanted]
    runs = set()
    for threads in "1", "2", "2":
        monkeypatch.setenv("OPWRIGHT_NUM_THREADS", threads)
        got = session.run(fetches, {x: value})
        runs.add(b"".join(y.tobytes() for y in got))
    assert len(runs) == 1
    for mine, theirs in zip(got, wanted, strict=True):
        scale = max(np.nanmax(abs(theirs), initial=0), 1)
        np.testing.assert_allclose(mine, theirs, 1e-5, 1e-5 * scale, strict=True)


@pytest.mark.parametrize("seed", range(10))
def test_a_few_graphs(seed, monkeypatch):
    compare(seed, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10, 120))
def test_many_graphs(seed, monkeypatch):
    compare(seed, monkeypatch)
