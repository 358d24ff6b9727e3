"""Loops give the plain results when they are hoisted from, and when they run whole."""

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.jit.executable import Executable
from opwright.runtime.ops import inventory
from opwright.runtime.planning.passes import loop_compilation
from opwright.runtime.planning.steps import Node

from ..graphs.test_dataflow import INT, attr, enter, node
from .test_native import floats

WIDTH = 20


@pytest.fixture(autouse=True)
def scans(monkeypatch):
    """The rounds of each loop that ran as native code."""
    counts, repeat = [], Executable.repeat

    def counted(self, arrays, rounds, **roles):
        counts.append(rounds)
        return repeat(self, arrays, rounds, **roles)

    monkeypatch.setattr(Executable, "repeat", counted)
    monkeypatch.setattr(loop_compilation, "COMPILED_FROM", 1)
    return counts


@pytest.fixture
def node_runs(monkeypatch):
    names, run = [], Node.run

    def counted(self, values):
        names.append(self.call.op_type.name)
        run(self, values)

    monkeypatch.setattr(Node, "run", counted)
    return names


def repeat(ops, rounds, start, step):
    """`step(t, *values)` gives the next values."""
    loop = ops.while_(
        [0, *start],
        cond=lambda t, *_: t < rounds,
        body=lambda t, *v: [t + 1, *step(t, *v)],
    )
    return loop.outputs()[1:]


def recur(ops, x, cell, rounds=None, place=lambda t: t):
    """Each state of `cell(t, item, state)` over the first axis of `x`, and the last."""
    array, length = ops.array, ops.array.shape(x)[0]
    items = array.tensor_list_from_tensor(x, -1)

    def step(t, state, states):
        state = cell(t, array.tensor_list_get_item(items, t, -1, np.float32), state)
        return state, array.tensor_list_set_item(states, place(t), state)

    start = array.zeros_like(x[0]), array.tensor_list_reserve(-1, length, np.float32)
    last, states = repeat(ops, length if rounds is None else rounds, start, step)
    return [array.tensor_list_stack(states, array.shape(x[0]), np.float32), last]


def gated(ops, weights):
    def cell(t, item, state):
        gate, new = ops.array.split(1, item @ weights + state @ weights, 2).outputs()
        return ops.math.sigmoid(gate) * state + ops.math.tanh(new)

    return cell


def assert_plain(session, fetches, feeds):
    got = session.run(fetches, feeds)
    plain = ow.Session(session.graph, optimize=False).run(fetches, feeds)
    for mine, theirs in zip(got, plain, strict=True):
        np.testing.assert_allclose(mine, theirs, 1e-4, 1e-5, strict=True)


@pytest.fixture
def x(ops):
    return ops.placeholder(np.float32, shape=[None, None, WIDTH]).asOutput()


def test_a_recurrent_layer_is_one_call(graph, ops, x, scans):
    fetches = recur(ops, x, gated(ops, floats(WIDTH, 2 * WIDTH) / 20))
    session, sizes = ow.Session(graph), [(1, 1), (2, 3), (7, 1), (300, 2), (7, 3)]
    for size in sizes:
        value = floats(*size, WIDTH)
        value[-1, 0, 0] = np.nan
        assert_plain(session, fetches, {x: value})
    assert scans == [rounds for rounds, _ in sizes]


def test_counters_may_mask_and_choose_places(graph, ops, x, scans):
    lengths = ops.placeholder(np.int32, shape=[3, 1]).asOutput()

    def cell(t, item, state):
        step = item * ops.math.cast(t, np.float32)
        return ops.math.select(t < lengths, state + step, state)

    session = ow.Session(graph)
    for place in lambda t: 0 * t, lambda t: 5 - t, lambda t: 2:
        fetches = recur(ops, x, cell, 5, place)
        for each in [[0], [2], [9]], [[3], [1], [4]]:
            assert_plain(session, fetches, {x: floats(6, 3, WIDTH), lengths: each})
    assert scans == [5] * 6


def test_values_may_change_places_or_shapes(graph, ops, x, scans):
    feeds, session = {x: floats(1, 2, WIDTH)}, ow.Session(graph)
    swapped = repeat(ops, 5, [x, x * 2.0, x], lambda t, a, b, c: (b, a + b, x * 3.0))
    assert_plain(session, list(swapped), feeds)
    grown = repeat(ops, 3, [x], lambda t, a: [ops.array.concat([a, a + 1.0], 0)])
    assert_plain(session, list(grown), feeds)
    assert scans == [5]


def test_weights_are_current_after_a_write(graph, ops, x, scans):
    fed = ops.placeholder(np.float32, shape=[WIDTH, 2 * WIDTH]).asOutput()
    weights = floats(WIDTH, 2 * WIDTH) / 20
    variable, value = ops.variable(weights), floats(4, 1, WIDTH)

    def reading(*arguments):
        return gated(ops, ops.read_variable_op(variable, np.float32))(*arguments)

    fetches = [recur(ops, x, cell)[0] for cell in (gated(ops, fed), reading)]
    session, seen = ow.Session(graph), set()
    assign = ops.assign_variable_op(variable, fed)
    for _ in range(3):
        first, second = session.run(fetches, {x: value, fed: weights})
        np.testing.assert_array_equal(first, second)
        seen.add(first.tobytes())
        weights *= 2
        session.run(assign, {fed: weights})
    assert (len(seen), len(scans)) == (3, 6)


def test_an_error_names_its_node_and_round(graph, ops, x):
    fetches = recur(ops, x, lambda t, item, state: item + state, rounds=5)
    messages = set()
    for optimize in True, False:
        with pytest.raises(ow.InvalidArgumentError, match=r"While.*GetItem.*3") as e:
            ow.Session(graph, optimize=optimize).run(fetches, {x: floats(3, 1, WIDTH)})
        messages.add(str(e.value))
    assert len(messages) == 1


def test_what_does_not_change_is_computed_once(graph, ops, node_runs):
    limit = ops.placeholder(np.float64, shape=[]).asOutput()
    (y,) = ops.while_(
        [np.float64(0)],
        cond=lambda y: y < ops.math.square(limit),
        body=lambda y: [y + ops.math.sqrt(limit)],
    ).outputs()[:1]
    assert ow.Session(graph).run(y, {limit: 4.0}) == 16
    assert [node_runs.count(op) for op in ("Square", "Sqrt", "AddV2")] == [1, 1, 8]


def test_a_round_that_never_comes_raises_nothing(graph, ops):
    rounds = ops.placeholder(np.int32, shape=[]).asOutput()
    y, *_ = repeat(ops, rounds, [7], lambda t, y: [y + 6 // rounds])
    session = ow.Session(graph)
    assert [session.run(y, {rounds: n}) for n in (0, 2, 0)] == [7, 13, 7]


def test_a_variable_that_the_loop_writes_is_read_in_each_round(graph, ops):
    variable = ops.variable(1.0)

    def step(t, total):
        doubled = ops.read_variable_op(variable, np.float32) * 2.0
        ops.assign_variable_op(variable, doubled)
        return [total + doubled]

    total, *_ = repeat(ops, 3, [0.0], step)
    assert ow.Session(graph).run(total) == 2 + 4 + 8


def test_a_users_kernel_reaches_a_planned_loop(graph, ops, x):
    y, *_ = repeat(ops, 2, [x], lambda t, y: [y * 3.0])
    session, feeds = ow.Session(graph), {x: np.ones((1, 1, WIDTH), np.float32)}
    assert (session.run(y, feeds) == 9).all()
    ow.kernel("Mul", library=ow.generated)(lambda x, y: x - y)
    try:
        assert (session.run(y, feeds) == -5).all()
    finally:
        inventory.forget_overrides(ow.generated.__library__)


def test_a_frame_of_tensorflow_1_is_a_loop_too(tmp_path, scans):
    def value(name, dtype, number):
        kind = {"INT32": "int", "FLOAT": "float"}[dtype]
        tensor = f"tensor {{ dtype: DT_{dtype} {kind}_val: {number} }}"
        more = attr("dtype", f"type: DT_{dtype}") + attr("value", tensor)
        return node(name, "Const", more=more)

    def variable(name, start, following, more):
        frame = attr("frame_name", 's: "f"')
        return [
            node(f"{name}/in", "Enter", start, more=more + frame),
            node(name, "Merge", f"{name}/in", f"{name}/next", more=more + pair),
            node(f"{name}/on", "Switch", name, "goes", more=more),
            node(f"{name}/next", "NextIteration", following, more=more),
            node(f"{name}/out", "Exit", f"{name}/on", more=more),
        ]

    real, pair = attr("T", "type: DT_FLOAT"), attr("N", "i: 2")
    nodes = [
        node("n", "Placeholder", more=attr("dtype", "type: DT_INT32")),
        *(value(*x) for x in [("0", "INT32", 0), ("1", "INT32", 1), ("x", "FLOAT", 1)]),
        *(enter(f"{x}/in", x, "f", is_constant=True) for x in ("n", "1")),
        node("less", "Less", "i", "n/in"),
        node("goes", "LoopCond", "less", more=""),
        *variable("i", "0", "count", INT),
        *variable("y", "x", "double", real),
        node("count", "AddV2", "i/on:1", "1/in"),
        node("double", "AddV2", "y/on:1", "y/on:1", more=real),
    ]
    (path := tmp_path / "loop.pbtxt").write_text("\n".join(nodes))
    session = ow.Session(ow.Graph.load(path))
    for n in 0, 1, 9:
        assert session.run(["i/out", "y/out"], {"n": n}) == [n, 2**n]
    assert scans == [1, 9]
