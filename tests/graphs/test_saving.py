"""Saving, loading and freezing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import opwright as ow
from opwright.generated import Ops
from opwright.opdefs.schema.graph_pb2 import GraphDef
from tests.graphs import programs
from tests.graphs.programs import ANSWERS, FEEDS, graph_of

either_format = pytest.mark.parametrize("name", ["graph.pb", "graph.pbtxt"])
seeded = settings(derandomize=True, max_examples=60, deadline=None)


def reloaded(graph, path):
    graph.save(path)
    return ow.Graph.load(path)


@either_format
@pytest.mark.parametrize("program", ANSWERS)
def test_programs_survive(program, name, tmp_path):
    loaded = reloaded(graph_of(program), tmp_path / name)
    assert ow.Session(loaded).run("y", FEEDS).tolist() == ANSWERS[program]
    first = (tmp_path / name).read_bytes()
    for graph in (loaded, graph_of(program)):
        graph.save(tmp_path / name)
        assert (tmp_path / name).read_bytes() == first


@either_format
@seeded
@given(
    value=arrays.arrays(
        st.sampled_from(
            [
                "?",
                "i1",
                "i2",
                "i4",
                "i8",
                "u1",
                "u2",
                "u4",
                "u8",
                "f2",
                "f4",
                "f8",
                "c8",
                "c16",
                "S3",
            ]
        ),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=2),
    )
)
def test_constants_survive(value, name, tmp_path_factory):
    graph = ow.Graph()
    before = ow.Session(graph).run(ow.Scope(graph).withName("c").constant(value))
    after = ow.Session(reloaded(graph, tmp_path_factory.getbasetemp() / name)).run("c")
    assert (after.dtype, after.shape) == (before.dtype, before.shape)
    np.testing.assert_array_equal(after, before)


STEPS = [
    lambda ops, a, b: a * b,
    lambda ops, a, b: a[::-1] - 0.1,
    lambda ops, a, b: ops.withControlDependencies([b]).withName("a_1").math.tanh(a),
    lambda ops, a, b: ops.withDevice("/cpu:0").array.identity_n([b, a])[1],
    lambda ops, a, b: ops.withSubScope("a").array.inplace_add(a, [0], b[:1]),
    lambda ops, a, b: ops.if_(a[0] > b[0], [a], [np.float32], abs, lambda _: b)[0],
]


@either_format
@seeded
@given(steps=st.lists(st.tuples(st.sampled_from(STEPS), st.integers(), st.integers())))
def test_random_graphs_survive(steps, name, tmp_path_factory):
    graph = ow.Graph()
    ops = Ops(ow.Scope(graph))
    tensors = [ops.withName("x").placeholder(np.float32, shape=[None])]
    for step, a, b in steps[:12]:
        tensors.append(step(ops, tensors[a % len(tensors)], tensors[b % len(tensors)]))
    loaded = reloaded(graph, tmp_path_factory.getbasetemp() / name)
    names = [tensor.name for tensor in tensors]
    results = [ow.Session(each).run(names, FEEDS) for each in (graph, loaded)]
    np.testing.assert_array_equal(*results)
    for operation in graph.operations:
        twin = loaded.operation(operation.name)
        assert (twin.type, twin.device) == (operation.type, operation.device)
        assert len(twin.control_inputs) == len(operation.control_inputs)


def test_a_loaded_graph_is_an_ordinary_one(tmp_path):
    graph = reloaded(graph_of(lambda ops, x: x * x), tmp_path / "square.pb")
    x, y = graph.output("x"), graph.output("y:0")
    tripled = Ops(ow.Scope(graph)).withName("y").math.mul(y, 3.0)
    (dx,) = ow.gradients([tripled], [x])
    assert (tripled.name, y.shape) == ("y_1:0", (2,))
    again = ow.Session(reloaded(graph, tmp_path / "more.pb"))
    assert again.run(dx.name, FEEDS).tolist() == [6, 12]
    assert again.run("y_1", {"Mul:0": [1.0, 1.0]}).tolist() == [3, 3]


def test_an_override_is_saved(tmp_path):
    def program(ops, x):
        with ops.scope.graph.gradient_override_map({"Square": "Identity"}):
            return ops.math.square(x)

    graph = reloaded(graph_of(program), tmp_path / "graph.pb")
    (dx,) = ow.gradients([graph.output("y")], [graph.output("x")])
    assert ow.Session(graph).run(dx, FEEDS).tolist() == [1, 1]


FOREIGN = """
node { name: "sum" op: "AddV2" input: "odd:1" input: "odd:1"
       attr { key: "T" value { type: DT_INT32 } } attr { key: "_note" value { i: 1 } } }
node { name: "odd" op: "Odd" input: "old" attr { key: "mode" value { s: "\\377" } } }
node { name: "odder" op: "Odder" input: "odd" }
node { name: "old" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape {} } } }
versions { producer: 21 }
"""


def test_what_we_do_not_know_is_kept(tmp_path):
    from google.protobuf import text_format

    unknown_field = b"\xf8\x07\x2a"
    original = text_format.Parse(FOREIGN, GraphDef())
    for message in (original, original.node[0]):
        message.MergeFromString(unknown_field)
    content = original.SerializeToString(deterministic=True)
    (tmp_path / "in.pb").write_bytes(content)
    graph = ow.Graph.load(tmp_path / "in.pb")
    graph.save(tmp_path / "out.pb")
    assert (tmp_path / "out.pb").read_bytes() == content
    with pytest.raises(ow.OpError, match="only a binary file can keep"):
        graph.save(tmp_path / "out.pbtxt")


@pytest.mark.parametrize("encode", [str.encode, lambda t: t.encode("utf-8-sig")])
@pytest.mark.parametrize("name", ["text.pb", "my gräph.pbtxt"])
def test_unknown_ops_stop_only_runs_that_need_them(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode(FOREIGN.replace("\n", "\r\n")))
    graph = ow.Graph.load(tmp_path / name)
    assert graph.output("old").shape is None
    assert ow.Session(graph).run("sum", {"odd:1": 2}) == 4
    with pytest.raises(ow.UnimplementedError, match=r"(?s)'odd' \(Odd\).*\(Odder\)"):
        ow.Session(graph).run("odder", {"old": 1.0})


def test_a_function_with_attrs_as_an_op(tmp_path):
    (tmp_path / "graph.pbtxt").write_text("""
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
    node { name: "y" op: "Twice" input: "x" attr { key: "T" value { type: DT_INT32 } } }
    library { function {
      signature { name: "Twice" input_arg { name: "a" type_attr: "T" }
                  output_arg { name: "b" type_attr: "T" }
                  attr { name: "T" type: "type" } }
      node_def { name: "add" op: "AddV2" input: "a" input: "a"
                 attr { key: "T" value { placeholder: "T" } } }
      ret { key: "b" value: "add:z:0" } } }
    """)
    session = ow.Session(ow.Graph.load(tmp_path / "graph.pbtxt"))
    assert session.run("y", {"x": 21}) == 42


def test_a_failed_save_leaves_the_old_file(graph, ops, scope, tmp_path):
    path = tmp_path / "graph.pb"
    path.write_bytes(b"old")
    ops.array.identity(Ops(scope).variable(1.0))
    with pytest.raises(ow.OpError, match=r"graph\.pb: node 'Const'.*cannot be saved"):
        graph.save(path)
    with pytest.raises(ow.OpError, match="No such file"):
        ow.Graph().save(tmp_path / "absent" / "graph.pb")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_freeze_takes_the_present_values(graph, ops, tmp_path):
    x, weights = ops.withName("x").placeholder(np.float32), ops.variable([1.0, 1.0])
    y = ops.withName("y").math.mul(x, ops.read_variable_op(weights, np.float32))
    step = ops.assign_add_variable_op(weights, [1.0, 2.0])
    session = ow.Session(graph)
    session.run(step)
    frozen = session.freeze([y])
    session.run(step)
    types = {operation.type for operation in frozen.operations}
    assert types == {"Placeholder", "Const", "Identity", "Mul"}
    loaded = reloaded(frozen, tmp_path / "frozen.pb")
    assert ow.Session(loaded).run("y", FEEDS).tolist() == [2, 6]


def test_freeze_reaches_into_functions(tmp_path):
    built = graph_of(programs.variables_in_a_loop)
    for graph in (built, reloaded(built, tmp_path / "graph.pb")):
        frozen = reloaded(ow.Session(graph).freeze(["y"]), tmp_path / "frozen.pb")
        assert ow.resource not in {
            y.dtype for o in frozen.operations for y in o.outputs
        }
        assert ow.Session(frozen).run("y", FEEDS).tolist() == [21, 24]


def test_freeze_refuses_an_assignment():
    with pytest.raises(ow.InvalidArgumentError, match=r"AssignVariableOp.*be frozen"):
        ow.Session(graph_of(programs.effects_in_order)).freeze(["y"])
