"""`@ow.vjp`, `@ow.jvp`, saved and non-differentiable outputs, and their checks."""

import pickle
from typing import NamedTuple, TypeVar

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright.testing import check_gradient, check_op

F = TypeVar("F", np.float32, np.float64)
X = np.array([0.1, -0.7, 2.0])


class Waved(NamedTuple):
    slope: ow.Saved[NDArray[F]]
    y: NDArray[F]


class Scaled(NamedTuple):
    y: NDArray[F]
    bound: ow.NonDifferentiable[NDArray[F]]
    table: ow.Saved[NDArray[F]]


@pytest.fixture
def runs():
    return []


@pytest.fixture
def wave(runs):
    @ow.op
    def wave(x: NDArray[F], rate: float = 1.0) -> Waved:
        runs.append(x)
        return Waved(np.cos(rate * x), np.sin(rate * x))

    ow.shape_rule(wave)(lambda x: (x, x))
    ow.vjp(wave)(lambda grad, *, slope, rate: grad * slope * rate)
    return wave


@pytest.fixture
def scaled():
    @ow.op
    def scaled(x: NDArray[F]) -> Scaled:
        return Scaled(x * 2, np.array([np.inf, x.max()]), np.full(2, np.inf))

    ow.vjp(scaled)(lambda grad, bound_grad: grad * 2 if bound_grad is None else None)
    return scaled


def test_callers_do_not_see_a_saved_result(wave, scaled, scope):
    np.testing.assert_allclose(wave(X), np.sin(X))
    built = wave.create(scope, X)
    assert built.outputs() == (built.y,) and not hasattr(built, "slope")
    assert scaled(X)._fields == ("y", "bound") and len(list(scaled(scope, X))) == 2
    assert pickle.loads(pickle.dumps(scaled(X))).y.tolist() == (X * 2).tolist()


def test_the_forward_kernel_runs_once(wave, runs, scope, graph, ops):
    x = scope.constant(X)
    with ow.GradientTape() as tape:
        y = wave(x, 3)
    np.testing.assert_allclose(tape.gradient(y, x).numpy(), 3 * np.cos(3 * X))
    assert len(runs) == 1
    x = ops.placeholder(np.float64)
    y = wave(x, 3)
    _, grad = ow.Session(graph).run([y, *ow.gradients([y], [x])], {x: X})
    np.testing.assert_allclose(grad, 3 * np.cos(3 * X))
    assert len(runs) == 2


def test_a_gradient_can_be_saved_and_pickled(wave, graph, ops):
    x = ops.constant(X)
    (grad,) = ow.gradients([wave(x, 1 + 1e-9)], [x])
    graph.save("graph.pb")
    for copy in (ow.Graph.load("graph.pb", [wave]), pickle.loads(pickle.dumps(graph))):
        expected = np.cos((1 + 1e-9) * X) * (1 + 1e-9)
        np.testing.assert_allclose(
            ow.Session(copy).run(grad.name), expected, rtol=1e-14
        )


def test_it_works_inside_a_loop(wave):
    def twice(scope, x):
        ops = ow.generated.Ops(scope)
        return ops.while_([0, x], lambda i, _: i < 2, lambda i, y: (i + 1, wave(y)))[1]

    check_gradient(twice, X)


@pytest.mark.parametrize("from_ops", [False, True])
def test_a_second_derivative_that_cannot_be_had_is_an_error(from_ops, wave, scope, ops):
    if from_ops:
        ow.register_gradient(wave)(lambda ops, op, grad: grad * op.outputs[0])
    x = scope.constant(X)
    with ow.GradientTape() as tape:
        first = tape.gradient(wave(x), x)
    with pytest.raises(ow.UnimplementedError, match="no second derivative"):
        tape.gradient(first, x)
    x = ops.constant(X)
    with pytest.raises(ow.UnimplementedError, match="no second derivative"):
        ow.gradients(ow.gradients([wave(x)], [x]), [x])


def test_a_linear_op_has_every_derivative_once_it_has_a_jvp():
    @ow.op
    def cumulative(x: NDArray[F]) -> NDArray[F]:
        return x.cumsum()

    ow.vjp(cumulative)(lambda grad: grad[::-1].cumsum()[::-1])
    with pytest.raises(ow.UnimplementedError, match=r"add @ow\.jvp if it is linear"):
        check_op(cumulative, X, gradient_order=2)
    ow.jvp(cumulative)(lambda d_x: d_x.cumsum())
    check_gradient(lambda scope, x: cumulative(x) * cumulative(x) * x, X, order=3)


def test_no_gradient_flows_through_a_non_differentiable_output(scaled, scope):
    x = scope.constant(X)
    with ow.GradientTape() as tape:
        y, bound = scaled(x)
    assert tape.gradient(bound, x) is None
    assert tape.gradient([y, bound], x).numpy().tolist() == [2, 2, 2]
    assert len(check_op(scaled, X, wrt=["x"])) == 2


def test_lists_integers_and_optional_inputs():
    @ow.op
    def pick(
        xs: list[NDArray[F]], index: NDArray[np.int32], bias: NDArray[F] | None = None
    ) -> NDArray[F]:
        return xs[index] + (0 if bias is None else bias)

    @ow.vjp(pick)
    def _(grad, *, xs, index, bias):
        picked = [grad if i == index else None for i in range(len(xs))]
        return picked, None, None if bias is None else grad

    @ow.jvp(pick)
    def _(d_xs, d_index, d_bias, *, index):
        return d_xs[index] + (0 if d_bias is None else d_bias)

    for bias in (None, X):
        check_op(pick, [X, -X], 1, bias)


@pytest.mark.parametrize(
    ("rule", "error", "words"),
    [
        (lambda grad, *, slope: grad, AssertionError, "finite differences give"),
        (lambda grad: None, AssertionError, "gives the slope 0"),
        (lambda grad: grad[:1], ow.InternalError, r"shape \(1,\) for x"),
        (lambda grad, *, table: grad, ow.InternalError, "by name any of.*slope"),
        (lambda: 0, ow.InternalError, "a gradient for each of"),
        (lambda grad, *, slope: slope.sort(), ow.InternalError, "read-only"),
    ],
)
def test_a_wrong_vjp_is_found(rule, error, words, wave):
    ow.vjp(wave)(rule)
    with pytest.raises(error, match=words):
        check_op(wave, X)


def test_a_wrong_jvp_or_shape_of_a_saved_result_is_found(wave):
    ow.jvp(wave)(lambda d_x, *, slope, rate: d_x * slope * rate)
    check_op(wave, X, 2)
    ow.jvp(wave)(lambda d_x, *, slope: d_x * slope)
    with pytest.raises(AssertionError, match="the jvp for x gives"):
        check_op(wave, X, 2)
    ow.shape_rule(wave)(lambda x: ((1,), x))
    with pytest.raises(AssertionError, match=r"output slope.*shape rule gave \(1,\)"):
        check_op(wave, X)


def test_two_answers_for_one_input_fail_unless_the_op_is_stateful():
    def noisy(x: NDArray[F]) -> NDArray[F]:
        return x + np.random.default_rng().normal()

    with pytest.raises(AssertionError, match=r"for the same inputs.*rng"):
        check_op(ow.op(noisy), X)
    assert check_op(ow.op(stateful=True)(noisy), X)[0].shape == (3,)


def test_none_from_a_vjp_is_none_on_a_tape_and_zeros_in_a_graph(scope, graph):
    @ow.op
    def shift(x: NDArray[F], by: NDArray[F]) -> NDArray[F]:
        return x + np.floor(by)

    ow.vjp(shift)(lambda grad: (grad, None))
    x, by = scope.constant(X), scope.constant(X)
    with ow.GradientTape() as tape:
        y = shift(x, by)
    dx, d_by = tape.gradient(y, [x, by])
    assert dx.numpy().all() and d_by is None
    check_op(shift, X, X + 0.25)
    by = ow.Scope(graph).constant(X)
    assert not ow.Session(graph).run(ow.gradients(shift(X, by), [by]))[0].any()


@pytest.mark.parametrize("shape", [(), (1,), (3,), (2, 1), (4, 1, 1)])
def test_the_gradient_of_a_broadcast_input_is_summed(shape):
    @ow.op(elementwise=True)
    def times(a: NDArray[F], b: NDArray[F]) -> NDArray[F]:
        return a * b

    ow.vjp(times)(lambda grad, *, a, b: (grad * b, grad * a))
    check_op(times, np.arange(6.0).reshape(2, 3), np.full(shape, 2.0), wrt=["a", "b"])


def test_a_vjp_that_writes_into_a_saved_result_is_told_to_copy_it(wave):
    @ow.vjp(wave)
    def _(grad, *, slope):
        slope *= grad
        return slope

    with pytest.raises(ow.InternalError, match=r"the vjp wrote .* x\.copy\(\)"):
        check_op(wave, X)
