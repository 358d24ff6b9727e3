"""The backward pass, overrides, and the checker that tests every gradient."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import IdentityN, InplaceSub, Mul, Ops
from opwright.testing import check_gradient, check_op


@pytest.fixture(params=["tape", "graph"])
def differentiate(request):
    """Gives the gradients of `function(ops, *xs)`, with overrides while it builds."""

    def run(function, *values, overrides=None, grad_ys=None):
        graph = ow.Graph() if request.param == "graph" else None
        ops = Ops(ow.Scope(graph))
        xs = list(map(ops.constant, values))
        with (
            ow.GradientTape() as tape,
            (graph or tape).gradient_override_map(overrides or {}),
        ):
            ys = function(ops, *xs)
        grads = (ow.gradients if graph else tape.gradient)(ys, xs, grad_ys)
        value = ow.Session(graph).run if graph else np.asarray
        return [None if grad is None else value(grad).tolist() for grad in grads]

    return run


def test_broadcasting_and_reuse(differentiate):
    grads = differentiate(lambda ops, x, y: x * y + x, [[1.0], [2.0]], [3.0, 4.0])
    assert grads == [[[9], [9]], [3, 3]]


def test_an_unused_or_integer_input_has_none(differentiate):
    def function(ops, x, unused, count):
        return x * ops.math.cast(count, np.float32)

    assert differentiate(function, 1.0, 1.0, 3) == [3, None, None]


def test_grad_ys(differentiate):
    def function(ops, x):
        return [x * 2.0, x]

    assert differentiate(function, [1.0, 1.0], grad_ys=[[1, 10], None]) == [[3, 21]]
    with pytest.raises(ow.InvalidArgumentError, match=r"must have shape \(2,\)"):
        differentiate(function, [1.0, 1.0], grad_ys=[[1], None])


def test_an_op_with_no_gradient_is_named(differentiate):
    def function(ops, x):
        return ops.enter(x, "loop")

    with pytest.raises(ow.UnimplementedError, match="Enter has no gradient"):
        differentiate(function, 1.0)


def test_prevent_gradient_gives_its_reason(differentiate):
    with pytest.raises(ow.UnimplementedError, match="sampled"):
        differentiate(lambda o, x: o.array.prevent_gradient(x, message="sampled"), 1.0)


def test_no_recursion_limit(differentiate):
    def function(ops, x):
        y = x
        for _ in range(3000):
            y = -y
        return y

    assert differentiate(function, 1.0) == [1]


@ow.register_gradient("TripleForX")
def triple_for_x(ops, op, dy, _):
    return None, dy * 3.0


def test_override_through_identity_n(differentiate):
    def function(ops, x):
        hidden = ops.array.prevent_gradient(x * x)
        return IdentityN.create(ops.scope, [hidden, x])[0]

    assert differentiate(function, 5.0, overrides={"IdentityN": "TripleForX"}) == [3]
    with pytest.raises(ow.UnimplementedError, match="did you mean 'TripleForX'"):
        differentiate(function, 5.0, overrides={"IdentityN": "TripleFor"})


def test_an_override_may_name_an_op(differentiate):
    straight = {"Round": "Identity"}
    assert differentiate(lambda o, x: o.math.round(x), 0.3, overrides=straight) == [1]


def test_an_override_ends_with_its_block(graph, ops):
    x = ops.constant(2.0)
    with graph.gradient_override_map({"Square": "Identity"}):
        inside = ops.math.square(x)
    grads = [ow.gradients([y], [x]) for y in (inside, ops.math.square(x))]
    assert ow.Session(graph).run(grads) == [[1], [4]]


def test_a_gradients_nodes_are_named_after_it(graph, ops):
    x = ops.constant([1.0, 2.0])
    y = ops.math.square(x[::-1] / x)
    count = len(graph.operations)
    ow.gradients([y], [x])
    assert all(each.name.startswith("gradients/") for each in graph.operations[count:])


def test_second_derivative_on_one_tape(scope):
    x = scope.constant(2.0)
    with ow.GradientTape() as tape:
        first = tape.gradient(x * x * x, x)
    assert (float(first), float(tape.gradient(first, x))) == (12, 12)


@pytest.mark.parametrize("while_recording", [True, False])
def test_inplace_spares_what_a_tape_recorded(scope, while_recording):
    array = np.array([3.0, 4.0])
    x = scope.constant(array)
    with ow.GradientTape() as tape:
        y = x * x
        if while_recording:
            changed = InplaceSub(scope, x, [0], [1.0])
    if not while_recording:
        changed = InplaceSub(scope, array[:1], [0], [1.0])
    assert changed.numpy()[0] == 2
    assert tape.gradient(y, x).numpy().tolist() == [6, 8]


def test_tape_and_graph_do_not_mix(scope, ops):
    eager, node = scope.constant(1.0), ops.constant(1.0)
    with pytest.raises(ow.InvalidArgumentError, match="use a GradientTape"):
        ow.gradients([eager], [eager])
    with pytest.raises(ow.InvalidArgumentError, match="use gradients"):
        ow.GradientTape().gradient(node, node)


def test_the_checker_accepts_a_right_gradient():
    check_gradient(lambda scope, x, y: x * x / y, [1.0, 2.0], 3.0, order=2)
    assert check_op(Mul, [1.0, 2.0], 3.0, gradient_order=2)[0].tolist() == [3, 6]


def test_the_checker_finds_a_gradient_that_is_slightly_wrong():
    def function(scope, x):
        return x + Ops(scope).array.stop_gradient(x) * 0.001

    with pytest.raises(AssertionError, match="order 1 for input 0, taken eagerly"):
        check_gradient(function, [1.0, 2.0])


def test_the_checker_finds_a_wrong_second_derivative():
    def function(scope, x):
        fixed = Ops(scope).array.stop_gradient(x)
        return fixed * fixed + 2.0 * fixed * (x - fixed)

    check_gradient(function, [1.0, 2.0])
    with pytest.raises(AssertionError, match="order 2"):
        check_gradient(function, [1.0, 2.0], order=2)


def test_the_checker_refuses_to_check_nothing():
    with pytest.raises(ow.InvalidArgumentError, match="floating or complex inputs"):
        check_gradient(lambda scope, x: x, [1, 2])
