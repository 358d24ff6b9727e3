"""Resources and variants of a user's own."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

import opwright as ow
from opwright.authoring import Resource, Variant, unbox
from opwright.testing import check_gradient, check_op

OPS = """
op {
  name: "Tally" output_arg { name: "tally" type: DT_RESOURCE } is_stateful: true
  attr { name: "shared_name" type: "string" default_value { s: "" } }
}
op {
  name: "Count" is_stateful: true output_arg { name: "count" type: DT_INT32 }
  input_arg { name: "tally" type: DT_RESOURCE } input_arg { name: "key" type: DT_INT32 }
}
op {
  name: "Wrap"
  input_arg { name: "x" type: DT_DOUBLE } output_arg { name: "box" type: DT_VARIANT }
}
op {
  name: "Unwrap"
  input_arg { name: "box" type: DT_VARIANT } output_arg { name: "x" type: DT_DOUBLE }
}
"""


@dataclass
class Box(Variant):
    x: np.ndarray

    def zeros_like(self):
        return Box(np.zeros_like(self.x))

    def __add__(self, other):
        return Box(self.x + other.x)


@pytest.fixture
def lib():
    lib = ow.load_ops(OPS)

    @ow.kernel("Tally")
    def _(*, shared_name, context):
        return context.resource("", shared_name, Counter)

    @ow.kernel("Count")
    def _(tally, key):
        counts = unbox(tally, Counter)
        counts[int(key)] += 1
        return counts[int(key)]

    ow.kernel("Wrap")(lambda x: Box(x))
    ow.kernel("Unwrap")(lambda box: unbox(box, Box).x)
    ow.register_gradient("Wrap")(lambda ops, op, grad: ops.unwrap(grad))
    ow.register_gradient("Unwrap")(lambda ops, op, grad: ops.wrap(grad))
    return lib


def test_eager_ops_share_a_resource_by_its_handle_or_its_name(lib, scope):
    ops = lib.Ops(scope)
    first, second = ops.tally(), ops.tally()
    named = [ops.tally(shared_name="n") for _ in range(2)]
    counts = [int(ops.count(x, 7)) for x in (first, first, second, *named)]
    assert counts == [1, 2, 1, 1, 2]
    assert first.numpy().item() == {7: 2}


def test_a_resource_lasts_as_long_as_its_session(lib, graph, tmp_path):
    ops = lib.Ops(ow.Scope(graph))
    ops.withName("y").count(ops.tally(), 7)
    graph.save("tally.pb")
    for each in (graph, graph, ow.Graph.load("tally.pb", [lib])):
        session = ow.Session(each)
        assert [session.run("y") for _ in range(3)] == [1, 2, 3]


def test_a_function_captures_a_resource(lib, ops, graph):
    tally = lib.Tally(ops.scope)
    (y,) = ops.core.stateful_partitioned_call(
        [], [np.int32], lambda: lib.Count(ops.scope, tally, 7)
    )
    session = ow.Session(graph)
    assert [session.run(y) for _ in range(3)] == [1, 2, 3]


def test_a_program_passes_and_feeds_its_own_objects(lib, scope, ops, graph):
    class Mine(Counter, Resource): ...

    mine, handle = Mine({7: 10}), ops.array.placeholder(ow.resource)
    assert int(lib.Count(scope, mine, 7)) == 11
    session, box = ow.Session(graph), lib.Wrap(ops.scope, 1.0)
    assert session.run(lib.Count(ops.scope, handle, 7), {handle: mine}) == 12
    assert mine == {7: 12}
    assert session.run(box).item() == Box(1.0)
    assert session.run(lib.Unwrap(ops.scope, box), {box: Box(5.0)}) == 5


def test_a_gradient_flows_through_a_variant(lib):
    def square(scope, x):
        box = lib.Wrap(scope, x)
        return lib.Unwrap(scope, box) * lib.Unwrap(scope, box)

    check_gradient(square, np.array([1.0, -2.0]), order=2)


def test_check_op_takes_and_gives_objects(lib):
    assert check_op(lib.Unwrap, Box(np.float64(2))) == [2]
    assert check_op(lib.Wrap, np.float64(2))[0].item() == Box(2.0)


def test_the_wrong_object_is_named(lib, scope):
    variable = ow.generated.Ops(scope).variable(1.0)
    with pytest.raises(ow.InvalidArgumentError, match=r"Count: .* Counter, got <var"):
        lib.Count(scope, variable, 7)
    with pytest.raises(ow.InvalidArgumentError, match=r"a Box, got shape \(2,\)"):
        lib.Unwrap(scope, [Box(1.0), Box(2.0)])
    with pytest.raises(ow.InvalidArgumentError, match="of a variable, got Counter"):
        ow.generated.ReadVariableOp(scope, lib.Tally(scope), np.float32)


def test_an_object_array_is_still_taken_and_none_is_not(lib, scope):
    ow.kernel("Tally")(lambda: np.array(Counter(), object))
    assert int(lib.Count(scope, lib.Tally(scope), 7)) == 1
    ow.kernel("Tally")(lambda: None)
    with pytest.raises(ow.InternalError, match="output tally: got None"):
        lib.Tally(scope)
