"""State belongs to its node, or to its eager name, and grows no more than it must."""

import contextvars
import gc
import sys

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.ops.context import ANONYMOUS, MAX_EAGER_GENERATORS

FLOAT = [np.float32]
COUNTER = """op {
  name: "Tick" output_arg { name: "count" type: DT_INT32 } is_stateful: true
  attr { name: "step" type: "int" default_value { i: 1 } }
}"""


@pytest.fixture(scope="module")
def tick():
    wrapper = ow.load_ops(COUNTER).Tick

    @ow.kernel(wrapper)
    def _(*, step, context):
        context.local["count"] = context.local.get("count", 0) + step
        return context.local["count"]

    return wrapper


def loop(ops, inner):
    def body(i, _):
        return i + 1, inner()

    return ops.core.while_([0, 0.0], lambda i, _: i < 2, body)[1]


CALLERS = {
    "If": lambda ops, f: ops.core.if_(True, [], FLOAT, f, f)[0],
    "Case": lambda ops, f: ops.core.case(1, [], FLOAT, [f, f])[0],
    "call": lambda ops, f: ops.core.stateful_partitioned_call([], FLOAT, f)[0],
    "While": loop,
}


@pytest.mark.parametrize("call", CALLERS.values(), ids=CALLERS)
def test_a_variable_in_a_function_is_not_the_outer_one(call, graph, ops, tmp_path):
    outer, session = ops.variable(100.0), ow.Session(graph)
    before = ops.withName("before").array.identity(outer[...])
    inner = call(ops, lambda: ops.variable(7.0)[...])
    ops.withName("inner").array.identity(inner)
    graph.save(tmp_path / "graph.pb")
    for each in (session, ow.Session(ow.Graph.load(tmp_path / "graph.pb"))):
        assert [each.run(x) for x in (before.name, "inner", "before")] == [100, 7, 100]


@pytest.mark.parametrize("call", CALLERS.values(), ids=CALLERS)
def test_nor_in_eager_code(call, scope):
    ops = Ops(scope)
    outer = ops.variable(100.0)
    assert float(call(ops, lambda: ops.variable(7.0)[...])) == 7
    assert float(outer[...]) == 100


def test_nodes_of_one_name_in_two_functions_count_apart(tick, graph, ops):
    calls = [
        ops.core.stateful_partitioned_call([], [np.int32], lambda: tick(ops.scope))[0]
        for _ in range(2)
    ]
    fetches, session = [tick(ops.scope), *calls], ow.Session(graph)
    assert [session.run(fetches) for _ in range(2)] == [[1, 1, 1], [2, 2, 2]]


@pytest.mark.parametrize("shared_name", ["", ANONYMOUS])
def test_anonymous_variables_and_tables_do_not_alias(shared_name, graph, ops, tmp_path):
    for name, value in (("a", 1.0), ("b", 2.0)):
        v = ops.core.var_handle_op(np.float32, [], shared_name=shared_name)
        ops.withName(f"set_{name}").core.assign_variable_op(v, value)
        ops.withName(name).core.read_variable_op(v, np.float32)
        table = ops.lookup.mutable_hash_table_v2(
            np.int64, np.float32, shared_name=shared_name
        )
        keys = np.int64([value])
        ops.withName(f"add_{name}").lookup.lookup_table_insert_v2(table, keys, [value])
        ops.withName(f"size_{name}").lookup.lookup_table_size_v2(table)
    graph.save(tmp_path / "graph.pb")
    for each in (graph, ow.Graph.load(tmp_path / "graph.pb")):
        session = ow.Session(each)
        session.run(["set_a", "set_b", "add_a", "add_b"])
        assert session.run(["a", "b", "size_a", "size_b"]) == [1, 2, 1, 1]


def test_eager_ops_count_by_name_and_attrs(tick, scope):
    a, b = scope.withName("a"), scope.withName("b")
    places = [a, a, b, scope, scope, scope.withSubScope("s").withName("a")]
    assert [int(tick(each)) for each in places] == [1, 2, 1, 1, 2, 1]
    assert int(tick(scope.withName("a"))) == 3
    assert int(tick(scope.withSubScope("s").withName("a"))) == 2
    assert int(tick(a, step=10)) == 10
    assert int(tick(ow.Scope().withName("a"))) == 1


def test_eager_generators_go_by_name_too(scope):
    def draw(name):
        ops = Ops(scope.withName(name))
        return float(ops.random.random_uniform([], np.float32, seed=1, seed2=2))

    first, second, other = draw("a"), draw("a"), draw("b")
    assert first == other != second


def test_kernels_see_the_callers_context_variables(scope, graph):
    wrapper, setting = ow.load_ops(COUNTER).Tick, contextvars.ContextVar("setting")
    ow.kernel(wrapper)(lambda: setting.get())
    node, session = wrapper(ow.Scope(graph)), ow.Session(graph)
    for value in (3, 4):
        setting.set(value)
        assert int(wrapper(scope)) == session.run(node) == value


def test_a_kernel_leaves_numpys_error_state_alone(scope):
    with np.errstate(all="raise"):
        assert float(scope.constant(1.0) / 0.0) == np.inf
        assert set(np.geterr().values()) == {"raise"}


def new_seed(ops, step, _):
    return ops.random.random_uniform([], np.float32, seed=step + 1)


STEPS = {
    "one sub-scope": lambda ops, step, _: ops.withSubScope("layer").math.neg(1.0),
    "new sub-scopes": lambda ops, step, _: ops.withSubScope(f"s{step}").math.neg(1.0),
    "new names": lambda ops, step, _: ops.withName(f"n{step}").math.neg(1.0),
    "state": lambda ops, step, tick: tick(ops.scope.withSubScope("layer")),
    "new seeds": new_seed,
    "new variables": lambda ops, step, _: ops.variable(1.0),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_an_eager_loop_does_not_grow(step, tick, scope):
    def objects_after(steps):
        for each in steps:
            step(Ops(scope), each, tick)
        gc.collect()
        return sys.getallocatedblocks()

    # Every cache is bounded, and some are emptied when they are full.
    rounds = MAX_EAGER_GENERATORS + 4
    full = objects_after(range(rounds))
    assert objects_after(range(rounds, 2 * rounds)) - full < rounds // 2
