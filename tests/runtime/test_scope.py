import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opwright as ow
from opwright.generated import AddV2, NoOp


def test_a_scope_never_changes(graph):
    scope = ow.Scope(graph)
    scope.withName("a").withSubScope("b").withDevice("/cpu:0")
    operation = NoOp(scope).op()
    assert (operation.name, operation.device) == ("NoOp", "")


def test_snake_case_aliases(graph):
    first = NoOp(ow.Scope(graph))
    scope = ow.Scope(graph).with_sub_scope("s").with_name("n").with_device("/cpu:0")
    operation = NoOp(scope.with_control_dependencies([first])).op()
    assert (operation.name, operation.device) == ("s/n", "/cpu:0")
    assert operation.control_inputs == (first.op(),)


@pytest.mark.parametrize(
    ("asked", "given_names"),
    [("a a a", "a a_1 a_2"), ("a_1 a a", "a_1 a a_2"), ("a a a_1", "a a_1 a_1_1")],
)
def test_names_are_made_unique(graph, asked, given_names):
    names = [NoOp(ow.Scope(graph).withName(n)).op().name for n in asked.split()]
    assert names == given_names.split()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["a", "a_1", "a_2", "a_01", "a_1_1", "a_0"])))
def test_no_two_names_collide(asked):
    scope = ow.Scope(ow.Graph())
    assert len({NoOp(scope.withName(name)).op().name for name in asked}) == len(asked)


@pytest.mark.parametrize("name", ["", "a:0", "^a", "a b", "a//b", 3])
def test_bad_names(scope, name):
    with pytest.raises(ow.InvalidArgumentError, match="a name starts with"):
        scope.withName(name)


def test_control_dependencies_add_up(graph):
    scope = ow.Scope(graph)
    a, b = NoOp(scope), NoOp(scope)
    after = scope.withControlDependencies([a]).withControlDependencies([b, a])
    assert NoOp(after).op().control_inputs == (a.op(), b.op())


def test_graphs_do_not_mix(graph, scope):
    x = ow.Scope(graph).constant(1)
    for other in (ow.Scope(ow.Graph()), scope):
        with pytest.raises(ow.InvalidArgumentError, match="belongs to a graph"):
            AddV2(other, x, 1)
    with pytest.raises(ow.InvalidArgumentError, match="belongs to a graph"):
        ow.Scope(ow.Graph()).withControlDependencies([x])


def test_a_refused_op_leaves_nothing_in_the_graph(graph):
    with pytest.raises(ow.InvalidArgumentError):
        AddV2(ow.Scope(graph), [1, 2], [1, 2, 3])
    assert graph.operations == ()
