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

    def alike(self, x):
        return [each for each in self.tensors if each.shape == x.shape]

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
        other = self.weights(*[self.pick([1, size or 1]) for size in dims])
        pair = [x, self.pick([other, self.pick(self.alike(x))])][:: self.pick([1, -1])]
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


class UnknownSizes(Builder):
    """Only the number of channels is known; the other sizes are read in each run."""

    def sizes(self, x):
        return self.ops.array.unpack(self.ops.array.shape(x), 4).outputs()

    def alike(self, x):
        """With the input brought to the sizes of `x`, which joins two sets of sizes."""
        array, source = self.ops.array, self.tensors[0]
        amounts = array.pack([[0, 0, 0, 0], array.shape(x)], axis=1)
        fitted = array.slice(array.pad_v1(source, amounts), [0] * 4, array.shape(x))
        return [x, self.ops.math.tanh(x), array.ensure_shape(fitted, x.shape)]

    def step_mask(self, x, *dims):
        """A causal mask over rows and columns, from their numbers."""
        math, (_, h, w, _) = self.ops.math, self.sizes(x)
        mask = (math.range(0, h, 1)[:, None] >= math.range(0, w, 1))[:, :, None]
        self.masks.append(mask.asOutput())
        return self.pick([math.select(mask, x, -3.0), x * math.cast(mask, np.float32)])

    def step_batch_norm(self, x, *dims):
        *vectors, spread = (self.weights(dims[-1]) for _ in range(4))
        return self.ops.nn.fused_batch_norm(
            x, *vectors, spread * spread + 1, is_training=False
        ).outputs()[0]

    def step_dense(self, x, *dims):
        (n, h, w, _), units = self.sizes(x), self.pick(SIZES)
        rows = self.ops.array.reshape(x, [self.pick([-1, n * h * w]), dims[-1]])
        y = self.ops.math.mat_mul(rows, self.weights(dims[-1], units))
        return self.ops.array.reshape(y, [n, h, w, units])

    def step_reduce(self, x, *dims):
        reduce = self.pick([self.ops.math.mean, self.ops.math.max, self.ops.math.sum])
        y = reduce(x, self.pick([[-1], [1, 2], [0, 3], [2]]), keep_dims=True)
        return self.pick([x - self.ops.math.tanh(y), self.ops.math.sigmoid(y) * x])

    def step_sizes(self, x, *dims):
        array, math, (n, h, w, _) = self.ops.array, self.ops.math, self.sizes(x)
        return self.pick(
            [
                x / math.sqrt(math.cast(h * w + 1, np.float32)),
                x + array.fill([n, 1, w, 1], 0.5),
                x
                + array.gather(
                    self.weights(512, dims[-1]), math.range(0, w, 1) % 512, 0
                ),
                x + math.cast(math.range(0, h, 1), np.float32)[:, None, None] * 0.1,
            ]
        )

    def step_rearrange(self, x, *dims):
        array, (n, h, w, _), c = self.ops.array, self.sizes(x), dims[-1]
        y = self.pick(
            [
                array.transpose(x, [*self.random.permutation(3), 3]),
                array.reshape(x, [n, w, h, c]),
                array.reshape(x, [1, n * h, w, c]),
                array.concat([x, x * 2.0], self.pick([0, 1, 2])),
                array.tile(x, [1, 2, 1, 1]),
                x[:, ::-1, 1:],
                x[:, :3, ::2],
                x[:, -1:, : w // 2 + 1],
            ]
        )
        return array.ensure_shape(y, [None, None, None, c])


def outcome(session, fetches, feeds):
    try:
        return session.run(fetches, feeds)
    except ow.InvalidArgumentError as error:
        return str(error)


def compare_at_many_sizes(seed, monkeypatch):
    monkeypatch.setattr(fusion, "COMPILED_FROM", 1)
    graph, random = ow.Graph(), np.random.default_rng(seed)
    ops, channels = Ops(ow.Scope(graph)), int(random.choice(SIZES))
    x = ops.array.placeholder(np.float32, shape=[None, None, None, channels]).asOutput()
    fetches = UnknownSizes(ops, seed).build(x, 5)
    sessions = ow.Session(graph), ow.Session(graph, optimize=False)
    sizes = [
        (2, 5, 5),
        (1, 1, 1),
        (0, 3, 4),
        (2, 0, 3),
        (3, 4, 0),
        (1, 9, 1),
        (2, 1, 7),
    ]
    sizes += random.integers(1, [4, 20, 20], (5, 3)).tolist()
    for size in [*random.permutation(sizes), sizes[0]]:
        feeds = {x: random.standard_normal([*size, channels], np.float32)}
        got, wanted = (outcome(session, fetches, feeds) for session in sessions)
        if isinstance(wanted, str) or isinstance(got, str):
            assert got == wanted
        else:
            assert_close(got, wanted)


def assert_close(got, wanted):
    for mine, theirs in zip(got, wanted, strict=True):
        scale = max(np.nanmax(abs(theirs), initial=0), 1)
        np.testing.assert_allclose(mine, theirs, 1e-5, 1e-5 * scale, strict=True)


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
    assert_close(got, wanted)


@pytest.mark.parametrize("seed", range(10))
def test_a_few_graphs(seed, monkeypatch):
    compare(seed, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10, 120))
def test_many_graphs(seed, monkeypatch):
    compare(seed, monkeypatch)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_graphs_of_unknown_sizes(seed, monkeypatch):
    compare_at_many_sizes(seed, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4, 60))
def test_many_graphs_of_unknown_sizes(seed, monkeypatch):
    compare_at_many_sizes(seed, monkeypatch)
