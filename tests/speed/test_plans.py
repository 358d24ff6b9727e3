"""A plan folds constants and fuses arithmetic, and nobody can tell but by the time."""

import gc
import itertools
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright import authoring
from opwright.generated import Ops
from opwright.runtime.ops import inventory
from opwright.runtime.ops.context import State
from opwright.runtime.planning.passes import constant_folding, fusion
from opwright.runtime.planning.plan import Plan
from opwright.runtime.values.arrays import PaddedTensor

from .helpers import floats, repeat

CHANNELS = 40
ROWS = fusion.COMPILED_FROM // CHANNELS + 1


def steps_of(fetches, feeds=()):
    fetched, fed = ([x.asOutput() for x in each] for each in (fetches, feeds))
    steps = Plan(fetched, (), fed, State())._built.schedule.steps
    nodes = [x for step, _ in steps for x in getattr(step, "nodes", [step])]
    return [node.call.op_type.name for node in nodes]


def batch_norm(ops, x, residual):
    scale = ops.math.rsqrt(abs(floats(1, CHANNELS, seed=1))) * 3.0
    centered = ops.nn.bias_add(x, floats(CHANNELS, seed=2)) - 0.25
    return ops.nn.relu6(ops.math.add(residual, scale * centered / 1.7))


@pytest.fixture
def x(ops):
    return ops.withName("x").array.placeholder(np.float32)


@pytest.fixture
def other(ops):
    return ops.array.placeholder(np.float32)


@pytest.fixture
def replace_kernel():
    """Gives a built-in op a kernel of the user's, for one test."""
    yield lambda op, function: ow.kernel(op, library=ow.generated)(function)
    inventory.forget_overrides(ow.generated.__library__)


def tasks_of(native_runs, graph, y, feeds):
    session = ow.Session(graph)
    session.run(y, feeds)
    native_runs.clear()
    got, counts = session.run(y, feeds), native_runs.copy()
    plain = ow.Session(graph, optimize=False).run(y, feeds)
    np.testing.assert_allclose(got, plain, rtol=1e-4, atol=1e-4)
    return counts


def test_a_convolution_stores_its_batch_norm_and_residual(graph, ops, x, native_runs):
    y = ops.nn.conv2d(x, floats(1, 1, CHANNELS, CHANNELS), [1] * 4, "SAME")
    y = batch_norm(ops, y, x)
    feeds = {x: floats(2, 20, 20, CHANNELS)}
    assert tasks_of(native_runs, graph, y * ops.math.sigmoid(y), feeds) == [1]


def test_a_layer_norm_is_one_pass(graph, ops, x, native_runs):
    centred = x - ops.math.mean(x, -1, keep_dims=True)
    variance = ops.math.mean(ops.math.square(centred), -1, keep_dims=True)
    y = centred * ops.math.rsqrt(variance + 1e-3) * floats(CHANNELS) + floats(CHANNELS)
    assert tasks_of(native_runs, graph, y, {x: floats(ROWS, CHANNELS)}) == [1]


def test_sizes_read_from_a_tensor_do_not_end_a_stretch(graph, ops, x, native_runs):
    y = ops.math.tanh(x)
    y = ops.array.reshape(y, ops.array.shape(y)[::-1]) * 2.0
    for rows in ROWS, ROWS + 1:
        assert tasks_of(native_runs, graph, y, {x: floats(rows, CHANNELS)}) == [2]


def test_calls_are_inlined(graph, ops, x, native_runs):
    def inner(x):
        return ops.withName("culprit").nn.bias_add(x, floats(CHANNELS))

    def call(name, function, x):
        return (
            ops.withName(name)
            .core.partitioned_call([x], [np.float32], function)
            .outputs()[0]
        )

    y = call("outer", lambda x: call("middle", inner, x * 2.0), x) + 1.0
    assert tasks_of(native_runs, graph, y, {x: floats(ROWS, CHANNELS)}) == [1]
    messages = set()
    for optimize in True, False:
        with pytest.raises(
            ow.InvalidArgumentError, match=r"outer.*middle.*culprit"
        ) as e:
            ow.Session(graph, optimize=optimize).run(y, {x: floats(ROWS, CHANNELS + 1)})
        messages.add(str(e.value))
    assert len(messages) == 1


def test_weights_are_packed_again_only_when_written(graph, ops, x, native_runs):
    weights, value = floats(CHANNELS, 9), floats(ROWS, CHANNELS)
    variable = ops.core.variable(weights)
    y = ops.math.mat_mul(x, ops.core.read_variable_op(variable, np.float32) * 2.0)
    double = ops.core.assign_add_variable_op(variable, weights)
    session = ow.Session(graph)
    for factor in 2, 4, 6:
        native_runs.clear()
        for _ in range(3):
            got = session.run(y, {x: value})
            np.testing.assert_allclose(got, value @ weights * factor, atol=1e-4)
        assert len(native_runs) == 3 + 1
        session.run(double)


def test_weights_may_change_their_shape(graph, ops, x, native_runs):
    variable = ops.core.var_handle_op(np.float32, [CHANNELS, None])
    given, value = ops.array.placeholder(np.float32), floats(ROWS, CHANNELS)
    assign = ops.core.assign_variable_op(variable, given)
    y = ops.math.mat_mul(x, ops.core.read_variable_op(variable, np.float32)) + 1.0
    session = ow.Session(graph)
    for columns in 9, 20, 9:
        session.run(assign, {given: (weights := floats(CHANNELS, columns) + columns)})
        for _ in range(2):
            native_runs.clear()
            got = session.run(y, {x: value})
            np.testing.assert_allclose(got, value @ weights + 1, atol=1e-3)
            assert native_runs


def test_a_read_sees_a_write_in_the_same_run(graph, ops):
    variable = ops.core.variable(1.0)
    before = ops.core.read_variable_op(variable, np.float32) + 0.0
    alias = ops.withControlDependencies([before]).array.identity(variable)
    bump = ops.core.assign_add_variable_op(alias, 1.0)
    after = ops.withControlDependencies([bump]).core.read_variable_op(
        variable, np.float32
    )
    session = ow.Session(graph)
    assert [session.run([before, after]) for _ in range(2)] == [[1, 2], [2, 3]]


@pytest.mark.parametrize(
    "shapes",
    [
        [(ROWS - 1, CHANNELS)] * 2,
        [(ROWS, CHANNELS)] * 2,
        [(3, ROWS + 1, CHANNELS)] * 2,
        [(0, CHANNELS)] * 2,
        [(ROWS, CHANNELS), (ROWS, 1)],
        [(ROWS, CHANNELS), (2, ROWS, CHANNELS)],
    ],
)
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_a_chain_gives_the_bits_of_its_nodes(graph, ops, x, other, shapes, layout):
    first, second = (layout(floats(*dims, seed=i)) for i, dims in enumerate(shapes))
    first.flat[:3] = [np.nan, np.inf, -np.inf]
    before = first.copy()
    got = ow.Session(graph).run(batch_norm(ops, x, other), {x: first, other: second})
    wanted = batch_norm(Ops(ow.Scope()), first, second).numpy()
    np.testing.assert_array_equal(got, wanted, strict=True)
    np.testing.assert_array_equal(first, before)


@pytest.mark.parametrize(
    "program",
    [
        lambda ops, x: ops.nn.relu(x * x) * -0.0,
        lambda ops, x: ops.nn.relu(x * -0.0),
        lambda ops, x: 1.0 / (2.0 - (x + 1.0)),
        lambda ops, x: (x + 1.0) * x - x,
        lambda ops, x: (x + floats(ROWS, 1)) * floats(1, 1, CHANNELS),
        lambda ops, x: (x * 2.0 + floats(ROWS, CHANNELS)) * floats(CHANNELS),
        lambda ops, x: (ops.array.reshape(x, [-1, 1]) + floats(3)) * 2.0,
    ],
)
def test_other_chains(graph, ops, x, program):
    value, eager = floats(ROWS, CHANNELS), Ops(ow.Scope())
    got = ow.Session(graph).run(program(ops, x), {x: value})
    wanted = program(eager, eager.constant(value)).numpy()
    assert (got.shape, got.tobytes()) == (wanted.shape, wanted.tobytes())


def test_any_tensor_of_a_chain_can_be_fetched_or_fed(graph, ops, x):
    product = ops.math.mat_mul(x, np.eye(CHANNELS, dtype=np.float32))
    doubled = product * 2.0
    y = ops.nn.relu(doubled + 1.0)
    value, session = floats(ROWS, CHANNELS), ow.Session(graph)
    values = {product: value, doubled: value * 2, y: np.maximum(value * 2 + 1, 0)}
    for fetches in [y], [product, y], [doubled, y], [y]:
        for feeds in {x: value}, {product: value}, {x: value, doubled: value * 2}:
            for fetch, got in zip(fetches, session.run(fetches, feeds), strict=True):
                np.testing.assert_array_equal(got, values[fetch])
    np.testing.assert_array_equal(value, floats(ROWS, CHANNELS))


def test_a_chain_overwrites_nothing_that_is_read_later(graph, ops, x):
    product = ops.math.mat_mul(x, np.eye(CHANNELS, dtype=np.float32))
    view = ops.array.identity(product)
    y = ops.math.maximum(product * 0.0 - 99.0, view)
    value = floats(ROWS, CHANNELS)
    np.testing.assert_array_equal(ow.Session(graph).run(y, {x: value}), value)


@pytest.mark.parametrize("shape", [(ROWS, CHANNELS + 1), (ROWS * CHANNELS, 1)])
def test_an_error_in_a_chain_names_its_node(graph, ops, x, shape):
    y = ops.withName("culprit").nn.bias_add(x * 2.0, floats(CHANNELS)) + 1.0
    session = ow.Session(graph)
    session.run(y, {x: floats(ROWS, CHANNELS)})
    with pytest.raises(ow.InvalidArgumentError, match=r"node 'culprit' \(BiasAdd\)"):
        session.run(y, {x: floats(*shape)})


def test_several_threads_share_a_session(graph, ops, x):
    y = batch_norm(ops, ops.math.mat_mul(x, np.eye(CHANNELS, dtype=np.float32)), x)
    session = ow.Session(graph)
    values = [floats(ROWS + i % 3, CHANNELS, seed=i) for i in range(24)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda value: session.run(y, {x: value}), values))
    for value, got in zip(values, results, strict=True):
        np.testing.assert_array_equal(got, session.run(y, {x: value}))


def test_constants_are_folded_but_can_be_fed(graph, ops):
    base = ops.constant([4.0, 9.0])
    root = ops.math.sqrt(base)
    assert steps_of([root]) == []
    session = ow.Session(graph)
    session.run(root)[:] = 0
    assert session.run(root).tolist() == [2, 3]
    assert session.run(root, {base: [1.0, 16.0]}).tolist() == [1, 4]


def test_inplace_leaves_a_folded_value_alone(graph, ops, x):
    y = ops.array.inplace_add(ops.math.sqrt([[4.0]]), [0], x)
    session = ow.Session(graph)
    assert [session.run(y, {x: [[1.0]]}).item() for _ in range(2)] == [3, 3]


def test_stateful_ops_run_every_time(graph, ops):
    y = ops.random.random_uniform([4], np.float32) * 2.0 + 1.0
    session = ow.Session(graph)
    assert session.run(y).tolist() != session.run(y).tolist()


def test_a_control_input_of_a_folded_node_still_runs(graph, ops):
    counter = ops.core.variable(0)
    bump = ops.core.assign_add_variable_op(counter, 1)
    y = ops.withControlDependencies([bump]).math.sqrt(4.0)
    session = ow.Session(graph)
    assert [session.run(y) for _ in range(3)] == [2, 2, 2]
    assert session.run(ops.core.read_variable_op(counter, np.int32)) == 3


def test_an_error_in_a_constant_comes_in_its_turn(graph, ops, x):
    guard = ops.core.assert_(x > 0.0, [x])
    y = ops.withControlDependencies([guard]).withName("bad").math.floor_div(1, 0)
    session = ow.Session(graph)
    with pytest.raises(ow.InvalidArgumentError, match="assertion failed"):
        session.run(y, {x: -1.0})
    with pytest.raises(ow.InvalidArgumentError, match=r"node 'bad' \(FloorDiv\)"):
        session.run(y, {x: 1.0})


def test_a_large_result_of_small_constants_is_not_kept(ops):
    assert steps_of([ops.array.fill([constant_folding.MAX_GROWTH], 1.0)]) == []
    assert steps_of([ops.array.fill([constant_folding.MAX_GROWTH + 1], 1.0)]) == [
        "Fill"
    ]


def test_planning_allocates_no_padded_constant(ops):
    padded = PaddedTensor(np.ones(1, np.float32), (2**26,))
    const = ops.constant(np.ones(1, np.float32))
    const.op()._call.attrs["value"] = padded
    y = ops.math.neg(const)
    tracemalloc.start()
    steps = steps_of([y])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert steps == ["Const", "Neg"]
    assert peak < 2**24


def test_a_users_kernel_is_neither_folded_nor_fused(graph, ops, x, replace_kernel):
    y = (x + 1.0) * 2.0 + ops.math.mul(3.0, 4.0)
    session, feeds = ow.Session(graph), {x: np.zeros((ROWS, CHANNELS), np.float32)}
    assert (session.run(y, feeds) == 14).all()
    calls = []
    replace_kernel("Mul", lambda x, y: calls.append(1) or x - y)
    for _ in range(2):
        assert (session.run(y, feeds) == -2).all()
    assert len(calls) == 4


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("rows", [0, 2, ROWS])
def test_results_share_no_memory(graph, ops, x, optimize, rows):
    array, y, value = ops.array, ops.math.tanh(x) * 2.0, floats(rows, CHANNELS)
    variable, constant = ops.variable(floats(3)), ops.constant(floats(3))
    read = ops.read_variable_op(variable, np.float32)
    looped = ops.while_([y], lambda y: False, lambda y: [y]).outputs()[0]
    fetches = [
        y,
        y,
        array.identity(y),
        array.reshape(y, [-1]),
        y[::-1],
        y[:, 1],
        looped,
    ]
    fetches += [array.transpose(y, [1, 0]), x, x[:1], constant, constant + 1.0]
    fetches += [read, read * 2.0, array.shape(y), *array.split(1, y, 2).outputs()]
    session = ow.Session(graph, optimize=optimize)
    results = [*session.run(fetches, {x: value}), *session.run(fetches, {x: value})]
    for first, second in itertools.combinations([value, *results], 2):
        assert first is not second
        assert not np.shares_memory(first, second)
    assert all(each.flags.writeable for each in results)


def test_a_result_is_not_an_array_that_a_users_kernel_keeps(
    graph, ops, x, replace_kernel
):
    kept = np.zeros(2, np.float32)
    y = ops.array.identity(x * x)
    session = ow.Session(graph)
    session.run(y, {x: kept})
    replace_kernel("Mul", lambda x, y: np.add(x, y, out=kept))
    first, second = (session.run(y, {x: [n, n]}) for n in (1, 2))
    assert (first.tolist(), second.tolist()) == ([2, 2], [4, 4])


def test_a_users_op_is_computed_once_only_if_it_is_declared_pure(graph, ops):
    calls = []

    def count(x: NDArray[np.float32]) -> NDArray[np.float32]:
        calls.append(x)
        return x + 1

    for is_pure, expected in (False, 3), (True, 1):
        op = ow.op(count)
        ow.shape_rule(op)(lambda x: x.shape)
        authoring.traits(op, pure=is_pure)
        y, session = op.create(ops.scope, floats(2)), ow.Session(graph)
        calls.clear()
        for _ in range(3):
            session.run(y)
        assert len(calls) == expected


def test_no_plan_keeps_stale_weights(graph, ops, x):
    variable = ops.variable(floats(512, 512))
    weights = ops.read_variable_op(variable, np.float32)
    write, session = ops.assign_variable_op(variable, -weights), ow.Session(graph)
    # The check puts a side effect between two groups of cached steps.
    later = ops.withControlDependencies([ops.assert_(ops.array.size(x) > 0, ["empty"])])
    outputs = [ops.nn.relu(x @ later.math.mul(weights, 1.0 + n)) for n in range(8)]
    session.run(outputs[0], {x: floats(40, 512)})
    held = []
    tracemalloc.start()
    try:
        for rows, y in enumerate(outputs, 40):
            session.run(write)
            session.run(y, {x: floats(rows, 512)})
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] - held[1] < 2 * 2**20  # each copy of the weights is 1 MiB


@pytest.mark.parametrize("work", ["alone", "fused", "loop"])
def test_a_run_keeps_no_feed_until_garbage_is_collected(graph, ops, x, work):
    y = {
        "alone": lambda: -x.asOutput(),
        "fused": lambda: ops.nn.relu(x @ x),
        "loop": lambda: repeat(ops, 200, [floats(1, 768)], lambda t, y: [y @ x * 0.01])[
            0
        ],
    }[work]()
    session = ow.Session(graph)
    session.run(y, {x: floats(768, 768)})
    gc.disable()
    try:
        watched = weakref.ref(feed := floats(768, 768))
        session.run(y, {x: feed})
        del feed
        assert watched() is None
    finally:
        gc.enable()
