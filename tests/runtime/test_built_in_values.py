"""A value that was built into a gradient cannot be fed another, wherever it goes."""

import copy
import pickle

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops

X = np.float32([[1, 2], [3, 4]])
WEIGHTS = np.float32([[1, 10], [100, 1000]])
# How an op uses the constant, the value that it has, and another that fits.
USES = {
    "Sum": (lambda ops, x, c: ops.math.sum(x, c), 0, 1),
    "Mean": (lambda ops, x, c: ops.math.mean(x, c), 0, 1),
    "Max": (lambda ops, x, c: ops.math.max(x, c), 0, 1),
    "Prod": (lambda ops, x, c: ops.math.prod(x, c), [0], [1]),
    "Cumsum": (lambda ops, x, c: ops.math.cumsum(x, c), 0, 1),
    "computed": (lambda ops, x, c: ops.math.sum(x, 1 - c), 0, 1),
    "Transpose": (lambda ops, x, c: ops.array.transpose(x, c), [0, 1], [1, 0]),
    "Reverse": (lambda ops, x, c: ops.array.reverse_v2(x, c), [0], [1]),
    "Gather": (lambda ops, x, c: ops.array.gather_v2(x, [1, 1], c), 0, 1),
    "Concat": (lambda ops, x, c: ops.array.concat_v2([x, x * x], c)[1:3, 1:2], 0, 1),
    "Slice": (lambda ops, x, c: ops.array.slice(x, c, [1, 2]), [0, 0], [1, 0]),
    "Pad": (
        lambda ops, x, c: ops.array.pad(x[:1], c, 0.0),
        [[1, 0], [0, 0]],
        [[0, 1], [0, 0]],
    ),
    "Tile": (lambda ops, x, c: ops.array.tile(x[:1, :1], c), [2, 1], [1, 2]),
    "subscript": (lambda ops, x, c: x[c], 0, 1),
    "called": (
        lambda ops, x, c: ops.core.partitioned_call(
            [x], [np.float32], lambda x: ops.math.sum(x, c)
        )[0],
        0,
        1,
    ),
}


def with_gradient(use, value):
    ops = Ops(ow.Scope(ow.Graph()))
    x, c = ops.withName("x").constant(X), ops.withName("c").constant(np.int32(value))
    y = ops.withName("y").math.mul(use(ops, x, c), WEIGHTS)
    ops.withName("dx").array.identity(ow.gradients(y, x)[0])
    return ops.scope.graph


def is_right_or_refused(graph, use, other):
    try:
        found = ow.Session(graph).run("dx", {"c": np.int32(other)})
    except ow.InvalidArgumentError as error:
        return "'c:0' cannot be fed" in str(error)
    return np.array_equal(found, ow.Session(with_gradient(use, other)).run("dx"))


@pytest.mark.parametrize(("use", "value", "other"), USES.values(), ids=USES)
def test_another_value(use, value, other):
    graph = with_gradient(use, value)
    session = ow.Session(graph)
    np.testing.assert_array_equal(session.run("dx", {"c": value}), session.run("dx"))
    assert is_right_or_refused(graph, use, other)


def saved(graph, folder, name="graph.pb"):
    graph.save(folder / name)
    return ow.Graph.load(folder / name)


def as_model(graph, folder):
    ow.Session(graph).save(folder / "model", inputs={}, outputs={"dx": "dx"})
    return ow.load_model(folder / "model").graph


def frozen(graph, _):
    return ow.Session(graph).freeze(["dx", "y"])


JOURNEYS = {
    "none": lambda graph, _: graph,
    "binary": saved,
    "text": lambda graph, folder: saved(graph, folder, "graph.pbtxt"),
    "twice": lambda graph, folder: saved(saved(graph, folder), folder),
    "model": as_model,
    "frozen": frozen,
    "all": lambda graph, folder: saved(frozen(saved(graph, folder), folder), folder),
    "pickled": lambda graph, _: pickle.loads(pickle.dumps(graph)),
    "copied": lambda graph, _: copy.deepcopy(graph),
}


@pytest.mark.parametrize("journey", JOURNEYS.values(), ids=JOURNEYS)
@pytest.mark.parametrize("use", ["Sum", "computed"])
def test_the_refusal_goes_with_the_graph(use, journey, tmp_path):
    session = ow.Session(journey(with_gradient(USES[use][0], 0), tmp_path))
    with pytest.raises(ow.InvalidArgumentError, match="'c:0' cannot be fed 1: its val"):
        session.run("dx", {"c": 1})
    np.testing.assert_array_equal(session.run("dx", {"c": 0}), session.run("dx"))
    assert session.run("y", {"c": 1}).tolist() != session.run("y").tolist()


def test_a_gradient_that_is_added_after_loading(tmp_path):
    graph = saved(with_gradient(USES["Sum"][0], 0), tmp_path)
    ops, x = Ops(ow.Scope(graph)), graph.output("x")
    y = ops.math.sum(x, ops.withName("d").constant(1)) * [1.0, 10.0]
    ops.withName("later").array.identity(ow.gradients(y, x)[0])
    session = ow.Session(saved(graph, tmp_path))
    for fetch, feeds in (("dx", {"c": 1}), ("later", {"d": 0})):
        with pytest.raises(ow.InvalidArgumentError, match="cannot be fed"):
            session.run(fetch, feeds)
    assert session.run("later", {"c": 1}).tolist() == [[1, 1], [10, 10]]


@pytest.mark.parametrize("depth", [1, 2])
def test_a_gradient_that_is_taken_inside_a_function(depth, graph, ops, tmp_path):
    c = ops.withName("c").constant(0)

    def gradient(x, depth=depth):
        if depth:
            inner = lambda x: gradient(x, depth - 1)  # noqa: E731
            return ops.core.partitioned_call([x], [np.float32], inner)[0]
        return ow.gradients(ops.math.sum(x, c) * WEIGHTS, x)[0]

    ops.withName("dx").array.identity(gradient(ops.constant(X)))
    for each in (graph, saved(graph, tmp_path)):
        assert is_right_or_refused(each, USES["Sum"][0], 1)


def test_a_default_is_not_built_in():
    def use(ops, x, c):
        return ops.math.sum(x, ops.array.placeholder_with_default(c, []))

    found = ow.Session(with_gradient(use, 0)).run("dx", {"c": 1})
    assert found.tolist() == [[101, 101], [1010, 1010]]
