"""TensorFlow 1's branches and loops."""

import copy

import numpy as np
import pytest

import opwright as ow

from .text_graphs import INT, attr, constant, enter, node


def carried(name, first, following, kind=""):
    """A value of the loop "loop": `name/body` in a round, and `name/exit` after all."""
    return (
        enter(f"{name}/enter", first, "loop", op=f"{kind}Enter")
        + node(
            name,
            f"{kind}Merge",
            f"{name}/next",
            f"{name}/enter",
            more=INT + attr("N", "i: 2"),
        )
        + node(f"{name}/switch", f"{kind}Switch", name, "go")
        + node(f"{name}/body", f"{kind}Identity", f"{name}/switch:1")
        + node(f"{name}/next", f"{kind}NextIteration", following)
        + node(f"{name}/exit", f"{kind}Exit", f"{name}/switch")
    )


COUNTING = (
    node("n", "Placeholder", more=attr("dtype", "type: DT_INT32"))
    + constant("zero", 0)
    + enter("limit", "n", "loop", True)
    + node("less", "Less", "i", "limit")
    + node("go", "LoopCond", "less", more="")
    + constant("one", 1, "^i/body")
    + node("plus", "AddV2", "i/body", "one")
    + carried("i", "zero", "plus")
)
SUMMING = (
    COUNTING
    + node("add", "AddV2", "sum/body", "i/body")
    + carried("sum", "zero", "add")
)


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "graph.pbtxt").write_text(text)
        return ow.Graph.load(tmp_path / "graph.pbtxt")

    return from_text


@pytest.mark.parametrize("count", [0, 1, 2000])
def test_a_loop_runs_and_survives_copies(load, count, tmp_path):
    graph = load(SUMMING)
    graph.save(tmp_path / "again.pb")
    frozen = ow.Session(graph).freeze(["sum/exit"])
    for each in (
        graph,
        ow.Graph.load(tmp_path / "again.pb"),
        copy.deepcopy(graph),
        frozen,
    ):
        for optimize in (True, False):
            session = ow.Session(each, optimize=optimize)
            assert session.run("sum/exit", {"n": count}) == sum(range(count))


def test_a_loop_carries_a_variable(load):
    declared = attr("dtype", "type: DT_INT32") + attr("shape", "shape {}")
    graph = load(
        COUNTING
        + node("variable", "VariableV2", more=declared)
        + node("start", "Assign", "variable", "n")
        + node("grown", "AssignAdd", "v/body", "i/body")
        + carried("v", "start", "grown", "Ref")
    )
    session = ow.Session(graph)
    assert (session.run("v/exit", {"n": 4}), session.run("variable")) == (10, 10)


@pytest.mark.parametrize(
    ("more", "fetch", "message"),
    [
        ("", "add", "add:0 is inside a loop"),
        (
            node("y", "AddV2", "i/body", "zero"),
            "y",
            "one input in the loop 'loop' and another out",
        ),
        (node("y", "Exit", "n"), "y", "must be in a loop"),
        (
            node("y", "Merge", "zero", "back", more=INT + attr("N", "i: 2"))
            + node("back", "NextIteration", "y"),
            "y",
            "must be in a loop",
        ),
        (
            enter("late", "i/exit", "loop") + node("y", "Exit", "late"),
            "y",
            "waits for its own end",
        ),
    ],
)
def test_a_bad_loop_is_refused(load, more, fetch, message):
    with pytest.raises(ow.InvalidArgumentError, match=message):
        ow.Session(load(SUMMING + more)).run(fetch, {"n": 1})


def test_a_loop_hides_no_missing_op(load):
    graph = load(
        SUMMING.replace('op: "AddV2"', 'op: "Odd"', 1).replace(
            'op: "AddV2"', 'op: "Rare"'
        )
    )
    with pytest.raises(ow.UnimplementedError, match=r"(?s)\(Odd\).*\(Rare\)"):
        ow.Session(graph).run("sum/exit", {"n": 1})


@pytest.mark.parametrize(("index", "expected"), [(0, 5), (1, -5), (9, 25), (-1, 25)])
def test_a_switch_with_several_sides(load, index, expected):
    graph = load(
        constant("x", 5)
        + constant("index", index)
        + node("sides", "_SwitchN", "x", "index", more=INT + attr("num_outs", "i: 3"))
        + node("neg", "Neg", "sides:1")
        + node("square", "Square", "sides:2")
        + node("y", "Merge", "sides", "neg", "square", more=INT + attr("N", "i: 3"))
    )
    assert ow.Session(graph).run("y") == expected


def test_only_the_side_that_is_taken_runs(graph, ops):
    x, is_on = ops.placeholder(np.float32), ops.placeholder(np.bool_)
    no, yes = ops.switch(x, is_on)
    yes = ops.array.identity(yes)
    failing = ops.withControlDependencies([yes]).assert_(x > 0.0, ["ran"])
    square = ops.withControlDependencies([failing]).math.mul(yes, yes)
    waiting = ops.withControlDependencies([square]).control_trigger()
    y = ops.withControlDependencies([waiting]).math.neg(ops.merge([no, square]).output)
    session, fetches = ow.Session(graph), [y, *ow.gradients([y], [x])]
    assert session.run(fetches, {x: -3.0, is_on: False}) == [3, -1]
    assert session.run(fetches, {x: 3.0, is_on: True}) == [-9, -6]
    with pytest.raises(ow.InvalidArgumentError, match="branch that was not taken"):
        session.run(square + 1.0, {x: 3.0, is_on: False})


def nested_loops(tf, x, n):
    def outer(i, total):
        def inner(j, v):
            return j + 1, tf.cond(j % 2 > 0, lambda: tf.sin(v) * x, lambda: v + x)

        return i + 1, tf.while_loop(lambda j, _: j < i, inner, [0, total])[1]

    return tf.while_loop(lambda i, _: i < n, outer, [0, x])[1]


def loop_in_a_case(tf, x, n):
    choices = [(n > 3, lambda: nested_loops(tf, x, n)), (n > 0, lambda: x * x)]
    return tf.case(choices, lambda: tf.exp(x))


def indexed_case(tf, x, n):
    return tf.switch_case(n, [lambda: x, lambda: x * x, lambda: tf.cos(x)])


def scans(tf, x, n):
    rows = tf.cast(tf.range(n + 1), x.dtype)[:, None] * x
    scanned = tf.scan(lambda state, row: tf.tanh(state * x + row), rows)
    return tf.map_fn(lambda row: tf.foldl(lambda a, b: a * b, row), scanned)


def growing(tf, x, n):
    def body(i, v):
        return i + 1, tf.concat([v * v, x], 0)

    shapes = [tf.TensorShape([]), tf.TensorShape([None])]
    return tf.while_loop(lambda i, _: i < n, body, [0, x], shapes)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "program", [nested_loops, loop_in_a_case, indexed_case, scans, growing]
)
def test_what_tensorflow_builds_and_its_gradient(program, tmp_path):
    tf = pytest.importorskip("tensorflow")
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as built:
            x, n = v1.placeholder(tf.float64, [2], "x"), v1.placeholder(
                tf.int32, [], "n"
            )
            y = program(tf, x, n)
            fetches = [y.name, v1.gradients(y, x)[0].name]
    finally:
        v1.enable_control_flow_v2()
    (tmp_path / "graph.pb").write_bytes(built.as_graph_def().SerializeToString())
    graph = ow.Graph.load(tmp_path / "graph.pb")
    assert {"Merge", "StatelessCase"} & {each.type for each in graph.operations}
    ours = [ow.Session(graph), ow.Session(graph, engine="tensorflow")]
    with v1.Session(graph=built) as theirs:
        for count in (0, 1, 5):
            feeds = {"x:0": np.array([0.3, -0.8]), "n:0": count}
            for session in ours:
                pairs = zip(
                    session.run(fetches, feeds), theirs.run(fetches, feeds), strict=True
                )
                for found, expected in pairs:
                    np.testing.assert_allclose(found, expected, 1e-12)
