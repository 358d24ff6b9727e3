"""Reference variables, and the ops on parts of a variable."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from tests.ops.stateful import assigned, on_both_engines, runner

START = np.float32([[12, -12], [6, -6], [3, -3]])
BY_ROW = {
    "Update": [[3, 4], [6, -6], [-2, 8]],
    "Add": [[17, -7], [6, -6], [1, 5]],
    "Sub": [[7, -17], [6, -6], [5, -11]],
    "Mul": [[72, -48], [6, -6], [-6, -24]],
    "Div": [[2, -3], [6, -6], [-1.5, -0.375]],
    "Min": [[2, -12], [6, -6], [-2, -3]],
    "Max": [[12, 4], [6, -6], [3, 8]],
}


@on_both_engines
def test_a_reference_variable(graph, ops, engine):
    run, v = runner(graph, engine), ops.variable_v2([2], np.float32)
    is_set, doubled = ops.is_variable_initialized(v), v * 2.0
    assert run(is_set) is False
    for use in (doubled, ops.assign_add(v, [1.0, 1.0])):
        with pytest.raises(ow.FailedPreconditionError):
            run(use)
    assert run(ops.assign(v, [1.0, 2.0]), [is_set, doubled]) == [True, [2, 4]]
    chained = ops.assign_sub(ops.assign_add(v, [10.0, 10.0]), [1.0, 0.0])
    assert (chained.shape, run(chained, chained)) == ((2,), [19, 22])
    assert run(ow.gradients([doubled], [v])) == [[2, 2]]
    with pytest.raises(ow.InvalidArgumentError, match="shape"):
        ops.assign(v, 1.0)
    assert run(ops.assign(v, [[1.0]], validate_shape=False)) == [[1]]


@on_both_engines
def test_an_identity_shows_the_writes_that_its_reader_waits_for(graph, ops, engine):
    run, v = runner(graph, engine), ops.variable_v2([], np.float32)
    shown = ops.array.identity(v)
    before = shown * 2.0
    write = ops.withControlDependencies([before]).assign_add(v, 1.0)
    after = ops.withControlDependencies([write]).math.mul(shown, 2.0)
    assert run(ops.assign(v, 1.0), after, [before, after]) == [4, 6]
    assert ow.Session(graph, engine=engine).run(before, {shown: 5.0}) == 10


@on_both_engines
def test_references_share_by_name(graph, ops, engine):
    a, b, c = (ops.variable_v2([], np.int32, shared_name=name) for name in "vvw")
    fetches = [b, ops.is_variable_initialized(c)]
    assert runner(graph, engine)(ops.assign(a, 3), fetches) == [3, False]


@on_both_engines
def test_the_life_of_a_variable(graph, ops, engine):
    run, v = runner(graph, engine), ops.var_handle_op(np.int32, [None, 2])
    is_set, shape = ops.var_is_initialized_op(v), ops.variable_shape(v)
    assign = ops.assign_variable_op(v, [[1, 2]])
    assert ops.array.fill(shape, 0).shape == (None, 2)
    assert run(is_set) is False
    assert run(assign, ops.disable_copy_on_read(v), [is_set, shape]) == [True, [1, 2]]
    destroy = ops.destroy_resource_op(v)
    assert run(destroy, destroy, is_set) is False
    for use in (shape, ops.destroy_resource_op(v, ignore_lookup_error=False)):
        with pytest.raises(ow.OpError, match=r"no value|exist|not find"):
            run(use)
    assert run(assign, is_set) is True


def test_a_destroyed_table_can_be_filled_again(scope):
    ops = generated.Ops(scope)
    table = ops.lookup.hash_table_v2(np.int32, np.int32)
    ops.lookup.initialize_table_v2(table, [1], [2])
    ops.destroy_resource_op(table)
    ops.lookup.initialize_table_v2(table, [1], [3])
    assert int(ops.lookup.lookup_table_find_v2(table, 1, 0)) == 3
    with pytest.raises(ow.InvalidArgumentError, match="a variable, got <table"):
        ops.read_variable_op(table, np.int32)


@on_both_engines
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize(
    "op",
    [f"ResourceScatter{verb}" for verb in BY_ROW]
    + ["ScatterUpdate", "ScatterAdd", "ScatterSub"],
)
def test_scattering_rows(graph, ops, engine, op, dtype):
    run = runner(graph, engine)
    v, value = assigned(ops, run, START.astype(dtype), op.startswith("Scatter"))
    updates = np.array([[[2, 1], [-2, 8], [3, 4]]], dtype)
    scatter = getattr(generated, op)(ops.scope, v, [[0, 2, 0]], updates)
    expected = np.array(BY_ROW[op.partition("Scatter")[2]]).astype(dtype)
    assert run(scatter, value) == expected.tolist()


@on_both_engines
def test_a_scalar_updates_whole_rows(graph, ops, engine):
    run = runner(graph, engine)
    v, value = assigned(ops, run, np.array([[b"a", b"b"], [b"c", b"d"]], object))
    scatter = ops.array.resource_scatter_update(v, 1, "!")
    assert run(scatter, value) == [[b"a", b"b"], [b"!", b"!"]]


@on_both_engines
@pytest.mark.parametrize(
    ("verb", "expected"), [("Update", [2, -6]), ("Add", [9, -6]), ("Sub", [3, -6])]
)
def test_scattering_points(graph, ops, engine, verb, expected):
    run = runner(graph, engine)
    v, value = assigned(ops, run, START)
    op, points = getattr(generated, f"ResourceScatterNd{verb}"), [
        [1, 0],
        [3, 0],
        [1, 0],
    ]
    scatter = op(ops.scope, v, points, [1.0, 9.0, 2.0], bad_indices_policy="IGNORE")
    assert run(scatter, value) == [[12, -12], expected, [3, -3]]


@on_both_engines
def test_assigning_a_slice(graph, ops, engine):
    run = runner(graph, engine)
    v, value = assigned(ops, run, START)
    assign = ops.array.resource_strided_slice_assign(
        v, [-1, 1], [0, 2], [-2, 1], [1.0, 2.0], end_mask=1, shrink_axis_mask=2
    )
    assert run(assign, value) == [[12, 2], [6, -6], [3, 1]]


@on_both_engines
def test_gathering_points(graph, ops, engine):
    run = runner(graph, engine)
    v, _ = assigned(ops, run, START)
    picked = ops.array.resource_gather_nd(v, [[2, 1], [0, 0], [2, 1]], np.float32)
    row = ops.array.resource_gather_nd(v, np.int64([1]), np.float32)
    assert (picked.shape, run([picked, row])) == ((3,), [[-3, 12, -3], [6, -6]])
    (grad,) = ow.gradients([picked * picked, row], [v])
    assert run(grad) == [[24, 0], [1, 1], [0, -12]]
    assert run(ow.gradients([grad], [v])) == [[[2, 0], [0, 0], [0, 4]]]


def test_freezing_reads(graph, ops):
    session = ow.Session(graph)
    (v, _), (ref, _) = (assigned(ops, session.run, START, kind) for kind in (0, 1))
    picked = ops.array.resource_gather_nd(v, [0, 0], np.float32)
    outputs = [picked, ops.variable_shape(v), ref + 1.0]
    frozen = runner(session.freeze(outputs))([y.name for y in outputs])
    assert frozen == [12, [3, 2], (START + 1).tolist()]


@pytest.mark.parametrize("declared", [START.shape, None])
@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        ("ResourceScatterAdd", ([0, 3], 1.0), r"\[0, 3\), got 3"),
        ("ResourceScatterAdd", ([-1], 1.0), "got -1"),
        ("ResourceScatterAdd", ([0], [1.0]), r"updates must have shape \(1, 2\)"),
        ("ResourceScatterAdd", ([0], 1), "holds float32, got int32"),
        ("ResourceScatterNdAdd", ([[0, 0], [0, 2]], [1.0, 1.0]), r"got \[0, 2\]"),
        ("ResourceScatterNdUpdate", ([[0]], [1.0]), r"shape \(1, 2\)"),
        ("ResourceStridedSliceAssign", ([0], [1], [1], [1.0] * 3), "broadcast"),
        ("ResourceGatherNd", ([0, 0, 0], np.float32), "at most 2"),
        ("RngReadAndSkip", (1, np.uint64(1)), "holds float32, got int64"),
    ],
)
def test_misuse_changes_nothing(graph, ops, declared, op, arguments, message):
    run, v = runner(graph), ops.var_handle_op(np.float32, declared)
    run(ops.assign_variable_op(v, START))
    with pytest.raises(ow.InvalidArgumentError, match=message):
        run(getattr(generated, op)(ops.scope, v, *arguments))
    assert run(ops.read_variable_op(v, np.float32)) == START.tolist()


def test_the_edges_of_arithmetic(scope):
    ops = generated.Ops(scope)
    v = ops.variable(np.int8([-128, -128, 7]))
    ops.array.resource_scatter_div(v, [0, 1, 2], np.int8([3, -128, -2]))
    assert ops.read_variable_op(v, np.int8).numpy().tolist() == [-42, 1, -3]
    with pytest.raises(ow.InvalidArgumentError, match="must not hold 0"):
        ops.array.resource_scatter_div(v, [0], np.int8(0))
    with pytest.raises(ow.UnimplementedError, match="no order"):
        ops.array.resource_scatter_max(ops.variable([1j]), [0], 1j)


@on_both_engines
def test_a_generator_carries_into_its_high_word(graph, ops, engine):
    run = runner(graph, engine)
    v, value = assigned(ops, run, np.int64([-5, 7, 9, 11]))
    assert run(ops.random.rng_read_and_skip(v, 1, np.uint64(2))) == [-5, 7, 9]
    assert run(value) == [507, 8, 9, 11]
    short, _ = assigned(ops, run, np.int64([0, 0]))
    for handle, alg in ((short, 1), (v, 4)):
        with pytest.raises(ow.InvalidArgumentError, match=r"state|alg"):
            run(ops.random.rng_read_and_skip(handle, alg, np.uint64(1)))


def test_threads_lose_no_update(graph, ops):
    run = runner(graph)
    counts, value = assigned(ops, run, np.zeros((2, 5000), np.int32))
    state, _ = assigned(ops, run, np.zeros(3, np.int64))
    skip = ops.random.rng_read_and_skip(state, 3, np.uint64(1))
    step = [skip, ops.array.resource_scatter_add(counts, [1], 1)]
    with ThreadPoolExecutor(4) as pool:
        counters = [drawn[0] for drawn, _ in pool.map(run, [step] * 200)]
    assert sorted(counters) == list(range(0, 200 * 256, 256))
    assert set(run(value)[1]) == {200}
