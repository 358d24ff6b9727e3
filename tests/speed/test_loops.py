"""Loops give the plain results after hoisting, and when they are compiled."""

import threading
import tracemalloc

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.jit.scheduling import can_convert
from opwright.runtime.ops import inventory
from opwright.runtime.planning.passes.recurrence import Recurrence
from opwright.runtime.planning.steps import Node

from ..graphs.text_graphs import INT, attr, enter, node
from .helpers import assert_plain, floats, repeat

WIDTH = 20


pytestmark = pytest.mark.usefixtures("batches")


@pytest.fixture
def node_runs(monkeypatch):
    names, run = [], Node.run

    def counted(self, values):
        names.append(self.call.op_type.name)
        run(self, values)

    monkeypatch.setattr(Node, "run", counted)
    return names


def recur(ops, x, cell, count=None, place=lambda t: t):
    """Each state of `cell(t, item, state)` over the first axis of `x`, and the last."""
    array, length = ops.array, ops.array.shape(x)[0]
    items = array.tensor_list_from_tensor(x, -1)

    def step(t, state, states):
        state = cell(t, array.tensor_list_get_item(items, t, -1, np.float32), state)
        return state, array.tensor_list_set_item(states, place(t), state)

    start = array.zeros_like(x[0]), array.tensor_list_reserve(-1, length, np.float32)
    last, states = repeat(ops, length if count is None else count, start, step)
    return [array.tensor_list_stack(states, array.shape(x[0]), np.float32), last]


def gated(ops, weights):
    def cell(t, item, state):
        gate, new = ops.array.split(1, item @ weights + state @ weights, 2).outputs()
        return ops.math.sigmoid(gate) * state + ops.math.tanh(new)

    return cell


@pytest.fixture
def x(ops):
    return ops.placeholder(np.float32, shape=[None, None, WIDTH]).asOutput()


def test_a_recurrent_layer_is_one_call(graph, ops, x, batches):
    fetches = recur(ops, x, gated(ops, floats(WIDTH, 2 * WIDTH) / 20))
    session, sizes = ow.Session(graph), [(1, 1), (2, 3), (7, 1), (300, 2), (7, 3)]
    for size in sizes:
        value = floats(*size, WIDTH)
        value[-1, 0, 0] = np.nan
        assert_plain(session, fetches, {x: value})
    assert batches == [count for count, _ in sizes]


def test_counters_may_mask_and_choose_places(graph, ops, x, batches):
    lengths = ops.placeholder(np.int32, shape=[3, 1]).asOutput()

    def cell(t, item, state):
        step = item * ops.math.cast(t, np.float32)
        return ops.math.select(t < lengths, state + step, state)

    session = ow.Session(graph)
    for place in lambda t: 0 * t, lambda t: 5 - t, lambda t: 2:
        fetches = recur(ops, x, cell, 5, place)
        for each in [[0], [2], [9]], [[3], [1], [4]]:
            assert_plain(session, fetches, {x: floats(6, 3, WIDTH), lengths: each})
    assert batches == [5] * 6


def test_values_may_change_places_or_shapes(graph, ops, x, batches):
    feeds, session = {x: floats(1, 2, WIDTH)}, ow.Session(graph)
    swapped = repeat(ops, 5, [x, x * 2.0, x], lambda t, a, b, c: (b, a + b, x * 3.0))
    assert_plain(session, list(swapped), feeds)
    grown = repeat(ops, 3, [x], lambda t, a: [ops.array.concat([a, a + 1.0], 0)])
    assert_plain(session, list(grown), feeds)
    assert batches == [5]


def test_weights_are_current_after_a_write(graph, ops, x, batches):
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
    assert (len(seen), len(batches)) == (3, 6)


def test_an_error_names_its_node_and_iteration(graph, ops, x):
    fetches = recur(ops, x, lambda t, item, state: item + state, count=5)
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


def test_an_iteration_that_never_comes_raises_nothing(graph, ops):
    count = ops.placeholder(np.int32, shape=[]).asOutput()
    y, *_ = repeat(ops, count, [7], lambda t, y: [y + 6 // count])
    session = ow.Session(graph)
    assert [session.run(y, {count: n}) for n in (0, 2, 0)] == [7, 13, 7]


def test_a_variable_that_the_loop_writes_is_read_in_each_iteration(graph, ops):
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


def test_a_frame_of_tensorflow_1_is_a_loop_too(tmp_path, batches):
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
    assert batches == [1, 9]


def test_a_carried_value_may_follow_from_the_counter(graph, ops, batches):
    dt = ops.placeholder(np.float32, shape=[]).asOutput()

    def step(i, time, y):
        return ops.math.cast(i + 1, np.float32) * dt, y + ops.math.tanh(time) * dt

    ends = repeat(ops, 2500, [0.0, 0.0], step)
    assert_plain(ow.Session(graph), ends, {dt: 0.01})
    assert batches == [1024, 1024, 452]


def test_rows_are_gathered_ahead(graph, ops, x, batches):
    ends = repeat(ops, ops.array.shape(x)[0], [x[0]], lambda t, y: [y * 0.5 + x[t]])
    assert_plain(ow.Session(graph), ends, {x: floats(9, 2, WIDTH)})
    assert batches == [9]


def test_a_loop_goes_on_by_itself_when_a_stride_changes(graph, ops, batches):
    def step(t, k, y):
        return k + 1 + t // 1500, y + ops.math.cast(k, np.float32) * 1e-6

    assert_plain(ow.Session(graph), repeat(ops, 1510, [0, 0.0], step), {})
    assert batches == [1024]


def test_a_long_loop_over_a_list_takes_little_memory(graph, ops, batches):
    items = ops.array.tensor_list_from_tensor(floats(4, 2**14), -1)

    def step(t, y):
        return [y * 0.5 + ops.array.tensor_list_get_item(items, t % 4, -1, np.float32)]

    session, ends = ow.Session(graph), repeat(ops, 2000, [floats(2**14)], step)
    assert_plain(session, ends, {})
    tracemalloc.start()
    try:
        session.run(list(ends))
        assert tracemalloc.get_traced_memory()[1] < 2**24  # of the 2**27 that are read
    finally:
        tracemalloc.stop()
    assert sum(batches) == 2 * 2000


@pytest.mark.parametrize("where", ["condition", "body", "inner loop"])
def test_a_loop_sees_the_write_of_another_thread(graph, ops, where):
    flag, limit = ops.variable(1.0), 10**6

    def is_set():
        return ops.read_variable_op(flag, np.float32) * 2.0 > 0

    def wait():
        if where == "body":
            functions = lambda i, go: go & (i < limit), lambda i, go: [i + 1, is_set()]
            return ops.while_([0, True], *functions).outputs()[0]
        return ops.while_(
            [0], lambda i: is_set() & (i < limit), lambda i: [i + 1]
        ).outputs()[0]

    if where == "inner loop":
        (count,) = repeat(ops, 1, [0], lambda t, _: [wait()])
    else:
        count = wait()
    session, clear = ow.Session(graph), ops.assign_variable_op(flag, 0.0)
    session.run(is_set())
    writer = threading.Timer(0.1, session.run, [clear])
    writer.start()
    assert session.run(count) < limit
    writer.join()


def test_nothing_is_hoisted_past_an_assert(graph, ops):
    divisor = ops.placeholder(np.int32, shape=[]).asOutput()

    def step(t, y):
        check = ops.assert_(ops.math.not_equal(divisor, 0), ["checked first"])
        return [y + ops.withControlDependencies([check]).math.floor_div(6, divisor)]

    with pytest.raises(ow.InvalidArgumentError, match="checked first"):
        ow.Session(graph).run(repeat(ops, 2, [0], step)[0], {divisor: 0})


@pytest.mark.parametrize("decides", [False, True])
def test_tensor_arrays_are_read_and_written_in_batches(graph, ops, x, batches, decides):
    core, count = ops.core, ops.array.shape(x)[0]
    indices = ops.math.range(0, count, 1)

    def filled(rows):
        handle, flow = core.tensor_array_v3(count, rows.dtype).outputs()
        flow = core.tensor_array_scatter_v3(handle, indices, rows, flow)
        return lambda t: core.tensor_array_read_v3(handle, t, flow, rows.dtype)

    item, stride = filled(x), filled(ops.array.ones_like(indices).asOutput())
    results, start = core.tensor_array_v3(count, np.float32).outputs()

    def step(t, y, flow):
        y = ops.math.tanh(y + item(t))
        flow = core.tensor_array_write_v3(results, t, y, flow)
        return t + (stride(t) if decides else 1), y, flow

    _, y, flow, *_ = ops.while_(
        [0, x[0], start], lambda t, *_: t < count, step
    ).outputs()
    rows = core.tensor_array_gather_v3(results, indices, flow, np.float32)
    assert_plain(ow.Session(graph), [y, rows], {x: floats(50, 2, WIDTH)})
    assert batches == ([] if decides else [50])


def test_an_item_written_twice_is_the_same_error(graph, ops, batches):
    handle, start = ops.core.tensor_array_v3(9, np.float32).outputs()

    def step(t, y, flow):
        return y * 2.0, ops.core.tensor_array_write_v3(handle, t // 2 * 2, y, flow)

    _, flow = repeat(ops, 9, [1.0, start], step)
    messages = set()
    for optimize in True, False:
        with pytest.raises(ow.InvalidArgumentError, match="item 0 was written") as e:
            ow.Session(graph, optimize=optimize).run(flow)
        messages.add(str(e.value))
    assert (len(messages), batches) == (1, [9])


def test_new_sizes_are_not_traced_again(graph, ops, x, monkeypatch):
    traces, trace = [], Recurrence.__init__
    monkeypatch.setattr(
        Recurrence, "__init__", lambda *given: traces.append(1) or trace(*given)
    )
    fetches = recur(ops, x, gated(ops, floats(WIDTH, 2 * WIDTH) / 20))
    session = ow.Session(graph)
    for size in range(2, 40):
        assert_plain(session, fetches, {x: floats(size % 7 + 2, size, WIDTH)})
    assert 0 < len(traces) <= 4


def test_rows_of_a_variable_are_gathered_ahead(graph, ops, batches):
    table, ids = ops.variable(floats(9, WIDTH)), ops.placeholder(np.int32, shape=[None])

    def step(t, y):
        return [ops.math.tanh(y + ops.resource_gather(table, ids[t], np.float32))]

    ends = repeat(ops, ops.array.size(ids), [floats(WIDTH)], step)
    assert_plain(ow.Session(graph), ends, {ids: [3, 1, 8, 8, 0]})
    assert batches == [5]


def test_a_loop_of_float16_is_compiled(graph, ops, batches):
    start = floats(2, WIDTH).astype(np.float16)
    (y,) = repeat(
        ops, 20, [start], lambda t, y: [y * 0.9 + ops.math.cast(t, np.float16)]
    )
    plain = ow.Session(graph, optimize=False).run(y)
    np.testing.assert_array_equal(ow.Session(graph).run(y), plain, strict=True)
    assert batches == [20] * can_convert(plain.dtype)
