"""What a user's op gains by declaring its traits."""

import numpy as np
import pytest

import opwright as ow
from opwright.authoring import Calls, elementwise, traits
from opwright.testing import check_op

UNARY = """input_arg { name: "x" type_attr: "T" }
output_arg { name: "y" type_attr: "T" } attr { name: "T" type: "type" }"""
MAP_ROWS = f"""op {{
  name: "MapRows" {UNARY} attr {{ name: "f" type: "func" }}
  input_arg {{ name: "others" type_list_attr: "Tothers" }}
  attr {{ name: "Tothers" type: "list(type)" has_minimum: true minimum: 0 }}
}}"""
X = np.float32([[1, 2], [3, 4]])


@pytest.fixture
def lib():
    lib = ow.load_ops(MAP_ROWS)

    @ow.kernel("MapRows")
    def _(x, others, *, f, context):
        return np.stack([context.call(f, row, *others)[0] for row in x])

    return lib


def declare():
    def row(x, others):
        return [ow.Spec(x.dtype, x.shape and x.shape[1:])]

    traits("MapRows", calls=Calls("others", leading=row))


def test_a_function_captures_graph_tensors_and_is_saved(lib, graph, ops):
    declare()
    scale, shift = ops.withName("scale").placeholder(np.float32), ops.variable(0.5)
    lib.MapRows(ops.scope.withName("y"), X, [], lambda row: row[::-1] * scale + shift)
    graph.save("mapped.pb")
    for each in (graph, ow.Graph.load("mapped.pb", [lib])):
        found = ow.Session(each).run("y", {"scale": 10})
        assert found.tolist() == [[20.5, 10.5], [40.5, 30.5]]


def test_such_an_op_is_frozen_with_its_variables(lib, graph, ops):
    declare()
    shift = ops.variable(0.5)
    y = lib.MapRows(ops.scope, X, [], lambda row: row + shift)
    frozen = ow.Session(graph).freeze([y])
    assert "VarHandleOp" not in {each.type for each in frozen.operations}
    np.testing.assert_array_equal(ow.Session(frozen).run(y.name), X + 0.5)


def test_it_runs_eagerly_with_its_own_arguments(lib, scope):
    declare()
    two = scope.constant(2.0)
    y = lib.MapRows(scope, X, [1.0], lambda row, one: row * two + one)
    np.testing.assert_array_equal(y, X * 2 + 1)


def test_without_the_trait_it_runs_and_saving_says_what_is_missing(lib, graph):
    y = lib.MapRows(ow.Scope(graph), X, [], lambda row: -row)
    np.testing.assert_array_equal(ow.Session(graph).run(y), -X)
    with pytest.raises(ow.InvalidArgumentError, match=r"traits\(\.\.\., calls="):
        graph.save("mapped.pb")


def test_without_the_trait_a_capture_says_what_is_missing(lib, graph, ops):
    scale = ops.constant(2.0)
    y = lib.MapRows(ops.scope, X, [], lambda row: row * scale)
    with pytest.raises(ow.InvalidArgumentError, match=r"traits\(\.\.\., calls="):
        ow.Session(graph).run(y)


@pytest.mark.parametrize(
    ("declared", "stateful", "runs"),
    [({}, "false", 3), ({"pure": True}, "false", 1), ({"pure": True}, "true", 3)],
)
def test_only_a_pure_kernel_is_folded(declared, stateful, runs, graph):
    lib, calls = (
        ow.load_ops(f'op {{ name: "Spy" {UNARY} is_stateful: {stateful} }}'),
        [],
    )
    ow.kernel("Spy")(lambda x: calls.append(x) or x)
    ow.shape_rule("Spy")(lambda x: x)
    traits("Spy", **declared)
    y, session = lib.Spy(ow.Scope(graph), [2]), ow.Session(graph)
    ow.generated.Zeros(ow.Scope(graph), y, np.float32)
    assert not calls
    assert [session.run(y) for _ in range(3)] == [2, 2, 2] and len(calls) == runs


def test_a_kernel_that_replaces_a_built_in_one_promises_nothing(graph, ops):
    counts = iter(range(9))
    ow.kernel(ow.generated.Neg)(lambda x: next(counts))
    y, session = ops.math.neg(5), ow.Session(graph)
    assert [session.run(y) for _ in range(3)] == [0, 1, 2]


def test_an_unknown_trait():
    with pytest.raises(ow.InvalidArgumentError, match="did you mean 'pure'"):
        traits(ow.generated.Neg, pur=True)


def test_an_elementwise_op_in_one_call():
    text = UNARY.replace(
        "output_arg", 'input_arg { name: "w" type_attr: "T" } output_arg'
    )
    lib = ow.load_ops(f'op {{ name: "Hypot" {text} }}')
    elementwise("Hypot", np.hypot, lambda _, x, w, y: x / y, lambda _, x, w, y: w / y)
    x, w = np.array([[3.0], [6.0]]), np.array([4.0, 8.0])
    assert check_op(lib.Hypot, x, w, gradient_order=2)[0].diagonal().tolist() == [5, 10]
