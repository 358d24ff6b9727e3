"""Gradients through branches, loops, calls and lists."""

import cProfile
import pstats
import tracemalloc

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.kernels.array._items import Items
from opwright.testing import check_gradient
from tests.graphs.differentiable import PROGRAMS, F, W, X, loop


def gradient_graph(program, path=None):
    """A graph whose "first" and "second" are derivatives, maybe of a loaded "y"."""
    graph = ow.Graph()
    ops = Ops(ow.Scope(graph))
    x = ops.withName("x").placeholder(F, shape=[2])
    w = ops.withName("w").placeholder(F, shape=[2, 2])
    ops.withName("y").array.identity(program(ops, x, w))
    if path:
        graph.save(path)
        graph = ow.Graph.load(path)
    ops, x, y = Ops(ow.Scope(graph)), graph.output("x"), graph.output("y")
    (first,) = ow.gradients([y], [x])
    (second,) = ow.gradients([first * first], [x])
    ops.withName("first").array.identity(first)
    ops.withName("second").array.identity(second)
    return graph


def derivatives(graph, **options):
    with ow.Session(graph, **options) as session:
        return session.run(["first", "second"], {"x": X, "w": W})


@pytest.mark.parametrize("program", PROGRAMS)
def test_to_second_order(program):
    check_gradient(lambda scope, x, w: program(Ops(scope), x, w), X, W, order=2)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_loaded_graph_has_gradients_that_can_be_saved(program, tmp_path):
    gradient_graph(program, tmp_path / "forward.pb").save(tmp_path / "both.pb")
    found = derivatives(ow.Graph.load(tmp_path / "both.pb"))
    np.testing.assert_allclose(found, derivatives(gradient_graph(program)), 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS)
def test_tensorflow_runs_a_saved_gradient(program, tmp_path):
    tf = pytest.importorskip("tensorflow")
    graph = gradient_graph(program)
    graph.save(tmp_path / "both.pb")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        saved = tf.compat.v1.GraphDef.FromString((tmp_path / "both.pb").read_bytes())
        tf.import_graph_def(saved, name="")
        found = session.run(["first:0", "second:0"], {"x:0": X, "w:0": W})
    np.testing.assert_allclose(found, derivatives(graph), 1e-10)


def differentiated(graph, function):
    """The value and gradients that `function(ops)` asks for, in either mode."""
    with ow.GradientTape() as tape:
        y, xs = function(Ops(ow.Scope(graph)))
    if graph is None:
        return [each.numpy() for each in (y, *tape.gradient(y, xs))]
    return ow.Session(graph).run([y, *ow.gradients([y], xs)])


either_mode = pytest.mark.parametrize(
    "make", [ow.Graph, lambda: None], ids=["graph", "tape"]
)


@either_mode
@pytest.mark.parametrize("rounds", [0, 3])
def test_a_variable_that_a_loop_reads_in_one_branch(make, rounds):
    def function(ops):
        weight = ops.variable(np.float32([2, 3]))

        def body(i, total):
            def scaled():
                return total * ops.read_variable_op(weight, np.float32)

            return i + 1, ops.if_(i > 0, [], [np.float32], scaled, lambda: total)[0]

        start = [0, np.ones(2, np.float32)]
        return ops.while_(start, lambda i, _: i < rounds, body)[1], [weight]

    if rounds or make():
        _, grad = differentiated(make(), function)
        assert grad.tolist() == ([4, 6] if rounds else [0, 0])
    else:  # a tape saw no op read it
        with ow.GradientTape() as tape:
            y, xs = function(Ops(ow.Scope()))
        assert tape.gradient(y, xs) == [None]


@either_mode
def test_random_numbers_and_effects_are_not_repeated(make):
    def function(ops):
        x, count = ops.constant(np.ones(50)), ops.variable(np.float64(0))

        def body(i, v):
            ops.assign_add_variable_op(count, np.float64(1))
            noise = ops.random.random_uniform([50], F)
            return i + 1, v * noise * ops.read_variable_op(count, F)

        def run():
            return ops.while_([0, x], lambda i, _: i < 3, body)[1]

        return ops.if_(True, [], [F], run, lambda: x)[0], [x]

    y, grad = differentiated(make(), function)
    np.testing.assert_allclose(grad, y)  # as y is x times the same factors
    assert 0.5 < y.max() < 6


@either_mode
def test_sixteen_bit_terms_of_many_rounds_are_not_lost(make):
    def function(ops):
        x = ops.constant(np.float16(1))

        def body(i, total):
            return i + 1, total + ops.math.cast(x, np.float32)

        return ops.while_([0, 0.0], lambda i, _: i < 2100, body)[1], [x]

    assert differentiated(make(), function) == [2100, 2100]


@either_mode
def test_a_variable_is_not_kept_anew_for_each_round(make):
    def function(ops, rounds):
        weight = ops.variable(np.eye(300))

        def body(i, v):
            return i + 1, v @ ops.read_variable_op(weight, F)

        start = [0, np.ones((1, 300))]
        return ops.while_(start, lambda i, _: i < rounds, body)[1], [weight]

    differentiated(make(), lambda ops: function(ops, 1))
    tracemalloc.start()
    differentiated(make(), lambda ops: function(ops, 200))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 60 * np.eye(300).nbytes


def test_what_the_gradient_does_not_reach_needs_none(graph, ops):
    x, other = ops.constant(2.0), ops.constant(3.0)

    def body(i, a, b):
        return i + 1, a * x, ops.array.prevent_gradient(b * x)

    _, a, _ = ops.while_([0, x, other], lambda i, *_: i < 2, body)
    dx, none = ow.gradients([a], [x, other])
    assert (ow.Session(graph).run(dx), none) == (12, None)


def test_an_op_with_no_gradient_in_a_loop_is_named(ops):
    x = ops.constant(2.0)
    (y,) = ops.while_(
        [x], lambda v: v < 9.0, lambda v: ops.array.prevent_gradient(v * v)
    )
    with pytest.raises(ow.UnimplementedError, match=r"\(While\).*\(PreventGradient\)"):
        ow.gradients([y], [x])


def test_a_session_follows_a_loop_that_was_extended(graph, ops):
    x, session = ops.constant(X), ow.Session(graph)
    y = loop(ops, x, W)
    before = session.run(y)
    grads = [ow.gradients([y], [x])[0] for _ in range(2)]
    after, first, second = session.run([y, *grads])
    assert (after.tolist(), first.tolist()) == (before.tolist(), second.tolist())


def test_work_grows_with_the_rounds_and_no_faster(graph, ops):
    rows = ops.placeholder(F, shape=[None])
    items, count = ops.array.tensor_list_from_tensor(rows, []), ops.array.size(rows)

    def body(i, made):
        item = ops.array.tensor_list_get_item(items, i, [], F)
        return i + 1, ops.array.tensor_list_set_item(made, i, item * item)

    start = [0, ops.array.tensor_list_reserve([], count, F)]
    made = ops.while_(start, lambda i, _: i < count, body)[1]
    (grad,) = ow.gradients([ops.array.tensor_list_stack(made, [], F)], [rows])
    session, calls = ow.Session(graph), []
    session.run(grad, {rows: np.ones(1)})
    for size in (100, 800):
        profile = cProfile.Profile()
        found = profile.runcall(session.run, grad, {rows: np.arange(size, dtype=F)})
        assert found.tolist() == list(range(0, 2 * size, 2))
        calls.append(pstats.Stats(profile).total_calls)
    assert calls[1] < 10 * calls[0]


def test_edits_of_shared_items_match_a_list():
    random = np.random.default_rng(0)
    versions = [
        (Items.of([np.array(n) for n in range(70)]), list(range(70))),
        (Items(), []),
    ]
    for step in range(400):
        items, plain = versions[random.integers(len(versions))]
        size = int(
            random.choice([0, 1, 31, 32, 33, 1025, len(plain), max(len(plain) - 1, 0)])
        )
        if step % 3:
            padded = plain + [None] * (size + 1 - len(plain))
            edited = [*padded[:size], step, *padded[size + 1 :]]
            versions.append((items.with_item(size, np.array(step)), edited))
        else:
            versions.append((items.resized(size), (plain + [None] * size)[:size]))
    for items, plain in versions:
        assert list(items) == plain
        assert list(items.combined(items, np.add)) == [x and 2 * x for x in plain]
