"""Results, graphs and eager scopes can be copied, and sent to other processes."""

import copy
import pickle

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from tests.libraries.files import python


@pytest.fixture(params=["deepcopy", "pickle"])
def clone(request):
    is_copy = request.param == "deepcopy"
    return copy.deepcopy if is_copy else lambda x: pickle.loads(pickle.dumps(x))


RESULTS = {
    "one output": lambda ops: ops.math.neg([1.0, 2.0]),
    "list output": lambda ops: ops.array.split(0, [1, 2], 2),
    "several outputs": lambda ops: ops.nn.top_k([3, 5, 4], 2),
    "composite": lambda ops: ops.array.zeros([2], ow.bfloat16),
    "strings": lambda ops: ops.array.identity(["a", "b"]),
    "random": lambda ops: ops.random.random_uniform([2], np.float32, seed=1),
    "variable": lambda ops: ops.array.identity(ops.variable([1.0]) * 2.0),
    "function": lambda ops: ops.core.while_([1], lambda i: i < 9, lambda i: i * 2),
    "variant": lambda ops: ops.array.identity(ow.RaggedValue([1], ([0, 1],))),
}


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_a_result(make, clone, scope):
    original = make(Ops(scope))
    copied = clone(original)
    assert type(copied) is type(original) and copied != original
    for mine, theirs in zip(copied.outputs(), original.outputs(), strict=True):
        assert (mine.name, mine.dtype) == (theirs.name, theirs.dtype)
        np.testing.assert_array_equal(mine.numpy(), theirs.numpy(), strict=True)
        assert not np.shares_memory(mine.numpy(), theirs.numpy())


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_a_graph(make, clone, graph, ops, tmp_path):
    fetch = make(ops)
    expected, names = ow.Session(graph).run(fetch), [y.name for y in fetch.outputs()]
    copied, its_fetch = clone((graph, fetch))
    np.testing.assert_equal(ow.Session(copied).run(its_fetch), expected)
    assert Ops(ow.Scope(copied)).withName(fetch.op().name).constant(1).name not in names
    assert len(copied.operations) == len(graph.operations) + 1
    if fetch.outputs()[0].dtype is not ow.variant:  # which no file holds
        graph.save(tmp_path / "graph.pb")
        loaded = clone(ow.Graph.load(tmp_path / "graph.pb"))
        np.testing.assert_equal(*(ow.Session(g).run(names) for g in (loaded, graph)))


def test_a_copied_graph_still_guards_its_constants(clone, ops):
    y = clone(ops.array.identity(np.float32([1])))
    ow.Session(y.op().graph, optimize=False).run(y)[:] = 5
    assert ow.Session(y.op().graph).run(y).tolist() == [1]


def test_a_long_chain_from_its_end(clone, ops):
    x = y = ops.placeholder(np.int32)
    for _ in range(1000):
        y = y + 1
    y, x = clone((y, x))
    assert ow.Session(y.op().graph, optimize=False).run(y, {x: 1}) == 1001


def test_an_eager_scope_takes_its_state_along(clone, scope):
    def step(ops):
        v = ops.core.var_handle_op(np.int32, [], shared_name="steps")
        ops.core.assign_add_variable_op(v, 1)
        return int(v + 0), float(ops.random.random_uniform([], np.float32, seed=1))

    ops = Ops(scope)
    ops.core.assign_variable_op(
        ops.core.var_handle_op("int32", [], shared_name="steps"), 0
    )
    step(ops)
    copied = clone(ops)
    assert [step(copied), step(copied)] == [step(ops), step(ops)]


def test_a_result_after_a_table_was_made(clone, scope):
    ops = Ops(scope)
    table = ops.lookup.mutable_hash_table_v2(np.int64, np.int64, shared_name="t")
    ops.lookup.lookup_table_insert_v2(table, np.int64([1]), np.int64([5]))
    copied = clone(table)
    assert int(ops.lookup.lookup_table_find_v2(copied, np.int64(1), np.int64(0))) == 5


def test_a_result_from_a_tape(clone, scope):
    with ow.GradientTape():
        y = scope.constant([2.0]) * 3.0
    assert (clone(y) + 1.0).numpy().tolist() == [7]


def test_an_error_keeps_its_class(clone, scope):
    with pytest.raises(ow.InvalidArgumentError) as raised:
        scope.constant([1]) + 0.5
    copied = clone(raised.value)
    assert (type(copied), str(copied)) == (raised.type, str(raised.value))


def test_a_session_and_a_model_refuse(clone, graph, ops, tmp_path):
    session = ow.Session(graph)
    session.save(tmp_path / "model", inputs={}, outputs={"y": ops.constant(1)})
    for each in (session, ow.load_model(tmp_path / "model")):
        with pytest.raises(TypeError, match="cannot be copied or pickled"):
            clone(each)


def test_another_process(graph, ops, scope, tmp_path):
    x = ops.placeholder(np.float32)
    (dx,) = ow.gradients(ops.math.square(x * ops.variable(3.0)), x)
    sent = x, dx, Ops(scope).array.zeros([1], ow.bfloat16)
    (tmp_path / "sent").write_bytes(pickle.dumps(sent))
    program = """import pickle, opwright as ow
x, dx, zeros = pickle.load(open("sent", "rb"))
print(ow.Session(x.op().graph).run(dx, {x: 1}), f"{zeros + 1:g}")"""
    assert python("-c", program, cwd=tmp_path) == "18.0 1\n"
