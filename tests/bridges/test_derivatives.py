"""Forward mode, and derivatives that are written on arrays."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright import generated
from opwright.testing import check_op
from tests.bridges import ops
from tests.bridges.ops import F, X, assert_close

pytestmark = pytest.mark.slow

clip = partial(ops.soft_clip, limit=2.0)
HALF = X / 9


@ow.op
def cube(x: NDArray[F]) -> NDArray[F]:
    """Has only a VJP."""
    return x**3


ow.shape_rule(cube)(lambda x: x.shape)
ow.vjp(cube)(lambda grad, *, x: 3 * x * x * grad)


class Squared(NamedTuple):
    y: NDArray[F]
    slope: ow.Saved[NDArray[F]]


@ow.op
def square(x: NDArray[F]) -> Squared:
    """Has a gradient from ops that reads only a saved result."""
    return Squared(x * x, 2 * x)


ow.shape_rule(square)(lambda x: (x.shape, x.shape))
ow.register_gradient(square)(lambda ops, op, grad: [grad * op.outputs[1]])


def tangent(side, function, x, dx):
    tensors = [side.tensor(x)], [side.tensor(dx)]
    return side.array(side.driver.jvp(lambda x: [function(x)], *tensors)[0])


def test_forward_mode(side):
    assert_close(tangent(side, clip, X, X), X * ops.SLOPE)
    assert_close(tangent(side, square, X, X), 2 * X * X)
    total = tangent(side, lambda x: ops.sum_exp(x, 2.0).total, HALF, X)
    assert_close(total, (2 * np.exp(2 * HALF) * X).sum())
    z = np.complex64(X + 1j)
    assert_close(tangent(side, side.bridge(generated.Square), z, z * 1j), 2j * z * z)


def test_forward_mode_of_a_vjp_asks_for_a_jvp(side):
    with pytest.raises(ow.UnimplementedError, match=r"Cube.*@ow\.jvp"):
        tangent(side, cube, X, X)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_vjp_reads_saved_results_and_the_kernel_runs_once(side, is_compiled):
    def total(x):
        result = ops.sum_exp(x, 2.0)
        assert result._fields == ("total", "peak")
        return [result.total + result.peak]

    backward = side.driver.gradient(total, 1, [0])
    tensors = [side.tensor(HALF), side.tensor(np.float32(1)[...])]
    ops.seen.clear()
    (grad,) = (
        side.driver.compiled(backward, tensors) if is_compiled else backward(*tensors)
    )
    assert_close(grad, 2 * np.exp(2 * HALF))
    assert len(ops.seen) == 1


def test_a_kernel_inside_a_composite_runs_once(side):
    outer = ow.load_ops("""op {
      name: "Outer" composite: true
      input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT }
    }""").Outer
    ow.composite(outer)(lambda _, x: ops.sum_exp(x * 2).total * 3)
    ops.seen.clear()
    function = side.bridge(outer)
    (grad,) = side.gradients(lambda x: [function(x)], [HALF], [np.float32(1)[...]])
    assert_close(grad, 6 * np.exp(2 * HALF))
    assert len(ops.seen) == 1


@pytest.mark.parametrize("op", [cube, square])
def test_a_missing_second_derivative_is_an_error(side, op):
    first = side.driver.gradient(lambda x: [op(x)], 1, [0])
    with pytest.raises(ow.UnimplementedError, match="no second derivative"):
        side.gradients(first, [X, X], [X])


def test_check_op_covers_them(side):
    check_op(ops.sum_exp, np.float64([X, -X]) / 9, 2.0, frameworks=[side.name])
    for op in (cube, square, ops.jitter, ops.noisy):
        check_op(op, np.float64(X), frameworks=[side.name])


@pytest.mark.parametrize("inner", ["jacfwd", "jacrev"])
@pytest.mark.parametrize("outer", ["jacfwd", "jacrev"])
def test_hessians_in_pytorch_and_jax(torch, jax, outer, inner):
    for module, x in ((torch.func, torch.tensor(X)), (jax, jax.numpy.array(X))):
        hessian = getattr(module, outer)(
            getattr(module, inner)(lambda x: clip(x).sum())
        )
        assert_close(hessian(x), np.diag(ops.CURVATURE))
    assert_close(jax.jit(hessian)(x), np.diag(ops.CURVATURE))


def test_pytorchs_duals(torch):
    x = torch.tensor(np.float64(X), requires_grad=True)
    options = {"check_batched_grad": False, "check_undefined_grad": True}
    assert torch.autograd.gradcheck(clip, [x], check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(clip, [x], check_fwd_over_rev=True, **options)
    _, linear = torch.func.linearize(clip, x.detach())
    assert_close(linear(x.detach()), X * ops.SLOPE)


@pytest.mark.parametrize("traced", ["nothing", "the op", "all"])
def test_tensorflows_forward_over_reverse(tf, traced):
    function = tf.function(lambda x: clip(x)) if traced == "the op" else clip

    def derivatives(x):
        with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as accumulator:
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = function(x)
            slope = tape.gradient(y, x)
        return accumulator.jvp([y, slope])

    got = (tf.function(derivatives) if traced == "all" else derivatives)(tf.constant(X))
    assert_close(got, [ops.SLOPE, ops.CURVATURE])
