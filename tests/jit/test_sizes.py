"""Symbolic sizes: their arithmetic, their guards, and the plans made over them."""

import operator

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.jit.evaluators import evaluator
from opwright.runtime.jit.sizes import (
    Symbols,
    Unsupported,
    bounds,
    maximum,
    minimum,
    traced_value,
)
from opwright.runtime.ops.shape_guards import ShapeGuards
from opwright.runtime.planning.passes import fusion
from tests.ops.table import Case, rows

from .helpers import floats

UNIT = [1, 1, 1, 1]
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.mul, maximum, minimum]
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt]


def random_program(seed, sizes):
    """Integer arithmetic that branches on its own results."""
    random, values = np.random.default_rng(seed), [*sizes, 1, -1, 2, 3, 8]

    def pick(options):
        return options[random.integers(len(options))]

    for _ in range(12):
        a, b, kind = pick(values), pick(values), random.integers(8)
        divide, join, compare = map(
            pick, ([operator.floordiv, operator.mod], ARITHMETIC, COMPARISONS)
        )
        if kind < 3:
            values.append(divide(a, b) if b else a)
        else:
            values.append(join(a, b) if kind < 7 or compare(a, b) else a + 1)
    return values


@pytest.mark.parametrize("seed", range(0, 400, 100))
def test_an_evaluator_agrees_with_python_wherever_its_guards_hold(seed):
    accepted = 0
    for program in range(seed, seed + 100):
        symbols, random = Symbols(), np.random.default_rng(program)
        traced = random.integers(2, 12, 3).tolist()
        results = random_program(program, symbols.take(traced, [True] * 3))
        assert list(map(traced_value, results)) == random_program(program, traced)
        evaluate = evaluator(symbols, results)
        assert evaluate([traced]) is not None and evaluate([traced[1:]]) is None
        for sizes in random.integers(0, 14, (20, 3)).tolist():
            if (got := evaluate([sizes])) is not None:
                accepted += 1
                assert list(got) == random_program(program, sizes)
                ranges = zip(got, map(bounds, results), strict=True)
                assert all(low <= x <= high for x, (low, high) in ranges)
    assert accepted > 500


def test_products_divide_again():
    h, w = Symbols().take([5, 9], [True, True])
    rows, columns = (h + 1) // 2, w - 2
    assert rows * columns * 64 // (columns * 16) is rows * 4
    assert (h * w * 8) % (2 * w) == 0 and -(-h // 2) is rows


def test_asking_for_a_real_int_is_a_guard_or_refused():
    symbols = Symbols()
    (size,) = symbols.take([5], [True])
    assert len(range(size)) == 5 and symbols.pinned() == {5}
    assert evaluator(symbols, [])([[6]]) is None
    with pytest.raises(Unsupported, match="each size"):
        int(Symbols(may_specialize=False).take([5], [True])[0])


@pytest.mark.slow
def test_shape_guards_admit_only_what_the_rule_accepts():
    random, admitted = np.random.default_rng(0), 0
    for case in list(rows(Case).values())[::3]:
        sample, guards = case.sample(), ShapeGuards()
        call, arrays = sample.call, [x.array for x in sample.inputs]
        if call.inputs.refs:
            continue
        peeked = call.infer_from(arrays)[1]
        for _ in range(4):
            guards.learn(call.infer, call.inputs, arrays, peeked)
        for _ in range(4):
            new = {
                n: int(random.integers(2, 7))
                for n in range(2, 9)
                if random.random() < 0.5
            }
            others = [
                (
                    x
                    if i in peeked
                    else np.empty([new.get(n, n) for n in x.shape], x.dtype)
                )
                for i, x in enumerate(arrays)
            ]
            if guards.admit(others, [x.shape for x in others]):
                admitted += 1
                call.infer_from(others)
    assert admitted > 500


@pytest.fixture
def traces(monkeypatch):
    """Every segment that is traced."""
    made, trace = [], fusion.trace
    monkeypatch.setattr(fusion, "COMPILED_FROM", 1)
    monkeypatch.setattr(fusion, "trace", lambda *a: made.append(trace(*a)) or made[-1])
    return made


def compare(graph, y, x, shapes, tolerance=1e-5):
    session, plain = ow.Session(graph), ow.Session(graph, optimize=False)
    for shape in shapes:
        feeds = {x: floats(*shape).astype(x.dtype)}
        got, wanted = session.run(y, feeds), plain.run(y, feeds)
        assert got.dtype == wanted.dtype
        got, wanted = got.astype(float), wanted.astype(float)
        np.testing.assert_allclose(got, wanted, 0, tolerance * abs(wanted).max())


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(np.float32, 1e-5), (np.float16, 2e-3), (ow.bfloat16, 2e-2)],
)
def test_attention_is_traced_once(graph, ops, traces, dtype, tolerance):
    x = ops.placeholder(dtype, shape=[None, None, 32]).asOutput()
    batch, length = ops.array.shape(x)[0], ops.array.shape(x)[1]
    rows = ops.array.reshape(x, [batch * length, 32]) @ (floats(32, 32) / 6).astype(
        dtype
    )
    heads = ops.array.reshape(rows, [batch, -1, 2, 16])
    scores = ops.linalg.einsum([heads, heads], "bthd,bshd->bhts")
    weights = ops.nn.softmax(scores / ops.math.cast(length, dtype))
    y = ops.linalg.einsum([weights, heads], "bhts,bshd->bthd")[:, -1]
    shapes = [(2, n, 32) for n in (2, 7, 3, 16, 17, 32, 100)] + [(9, 5, 32)]
    compare(graph, y, x, shapes, tolerance)
    assert len(traces) == 1 and traces[0].executable


@pytest.mark.parametrize(
    "dtype", [np.float32, pytest.param(np.float16, marks=pytest.mark.slow)]
)
def test_a_convolutional_network_is_traced_once(graph, ops, traces, dtype):
    def weights(*shape):
        return (floats(*shape) / np.prod(shape[:-1]) ** 0.5).astype(dtype)

    x = ops.placeholder(dtype, shape=[1, None, None, 3]).asOutput()
    y = ops.nn.conv2d(x * weights(3), weights(3, 3, 3, 32), [1, 2, 2, 1], "SAME")
    y = ops.nn.relu(ops.nn.conv2d(y, weights(3, 3, 32, 32), UNIT, "SAME"))
    y = ops.nn.depthwise_conv2d_native(y, weights(3, 3, 32, 1), UNIT, "SAME")
    y = ops.nn.conv2d(y, weights(1, 1, 32, 8), [1, 2, 2, 1], "SAME")
    y = ops.nn.avg_pool(y, [1, 3, 3, 1], [1, 2, 2, 1], "SAME")
    y = y - ops.math.mean(y, [1, 2], keep_dims=True)
    sides = [(22, 22), (20, 21), (21, 20), (23, 37), (90, 61), (17, 18)]
    tolerance = 1e-5 if dtype is np.float32 else 4e-3
    compare(graph, y, x, [(1, *each, 3) for each in sides], tolerance)
    assert len(traces) == 1


def test_volumes_are_traced_once(graph, ops, traces):
    x, window = ops.placeholder(np.float32, shape=[1, None, 6, None, 2]), [
        1,
        2,
        3,
        2,
        1,
    ]
    y = ops.nn.conv3d(x, floats(3, 3, 3, 2, 5), [1] * 5, "SAME")
    y = ops.nn.max_pool3d(y, window, window, "VALID")
    y = ops.nn.avg_pool3d(y, window, [1] * 5, "SAME")
    compare(
        graph, y, x.asOutput(), [(1, d, 6, w, 2) for d, w in [(4, 5), (9, 8), (7, 7)]]
    )
    assert len(traces) == 1 and len(traces[0].nodes) == 3


def test_a_mask_does_not_cut_a_segment_in_two(graph, ops, traces):
    x = ops.placeholder(np.float32, shape=[None, 4]).asOutput()
    y = ops.math.tanh(x) * 2.0
    places = ops.math.range(0, ops.array.shape(x)[0], 1)[:, None]
    y = ops.math.select(places > 1, y, x) + 1.0
    compare(graph, y, x, [(5, 4), (6, 4)])
    assert len(traces) == 1


def test_tracing_ends_for_an_op_that_needs_exact_sizes(graph, ops, traces):
    x = ops.placeholder(np.float32, shape=[1, None, 4, 4]).asOutput()
    y = ops.nn.avg_pool_grad(ops.array.shape(x), x * 2.0, UNIT, UNIT, "VALID") + 1.0
    compare(graph, y, x, [(1, n, 4, 4) for n in range(5, 40)])
    assert len(traces) < 12


def test_a_wrong_size_still_raises_its_nodes_error(graph, ops, traces):
    x, y = (ops.placeholder(np.float32, shape=[None]).asOutput() for _ in range(2))
    z, session = ops.withName("both").math.add(x * 2.0, y) * 3.0, ow.Session(graph)
    assert session.run(z, {x: [1] * 5, y: [1] * 5}).tolist() == [9] * 5
    assert session.run(z, {x: [1] * 6, y: [1]}).tolist() == [9] * 6
    with pytest.raises(ow.InvalidArgumentError, match=r"both.*\(5,\) and \(4,\)"):
        session.run(z, {x: [1] * 5, y: [1] * 4})
