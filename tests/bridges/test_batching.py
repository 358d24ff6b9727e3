"""`vmap` makes one call for an op that declares how it treats a batch."""

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright.testing import check_op
from tests.bridges import ops
from tests.bridges.ops import F, assert_close

pytestmark = pytest.mark.slow

ROWS = np.random.default_rng(0).normal(size=(3, 2, 4)).astype(np.float32)
calls = []


@ow.op(elementwise=True)
def product(x: NDArray[F], y: NDArray[F]) -> NDArray[F]:
    calls.append("product")
    return x * y


ow.shape_rule(product)(ow.authoring.broadcast_shape)


@ow.register_gradient(product)
def _(ops, op, grad):
    x, y = op.inputs
    return [ow.authoring.unbroadcast(ops, grad * b, a) for a, b in ((x, y), (y, x))]


@ow.op(batched=["x"])
def dot(x: NDArray[F], weights: NDArray[F]) -> NDArray[F]:
    calls.append("dot")
    return x @ weights


@ow.shape_rule(dot)
def _(x, weights):
    weights.with_rank(1)
    return x.dims[:-1]


@ow.vjp(dot)
def _(grad, *, x, weights):
    calls.append("vjp")
    return grad[..., None] * weights, np.tensordot(grad, x, grad.ndim)


@pytest.fixture(params=["torch", "jax"])
def transforms(request):
    """The module with `vmap` and `grad`, and what makes its tensors."""
    module = pytest.importorskip(request.param)
    calls.clear()
    is_torch = request.param == "torch"
    return (module.func, module.tensor) if is_torch else (module, module.numpy.array)


def test_an_elementwise_op_broadcasts_within_each_row(transforms):
    f, tensor = transforms
    scales = ROWS[:, 0, 0]
    assert_close(
        f.vmap(product)(tensor(ROWS), tensor(scales)), ROWS * scales[:, None, None]
    )
    slope = f.grad(lambda y, x: product(x, y).sum())
    assert_close(f.vmap(slope)(tensor(scales), tensor(ROWS)), ROWS.sum((1, 2)))
    assert_close(
        f.vmap(lambda y: product(ROWS[0], y))(tensor(scales)),
        ROWS[0] * scales[:, None, None],
    )
    assert calls == ["product"] * 3


def test_nested_maps_and_their_gradients_make_one_call(transforms):
    f, tensor = transforms
    ops.seen.clear()
    slopes = f.vmap(f.vmap(f.grad(lambda x: ops.sum_exp(x).total)))(tensor(ROWS))
    assert_close(slopes, np.exp(ROWS))
    assert [x.shape for x in ops.seen] == [ROWS.shape]


def test_an_input_that_is_not_batched_is_shared(transforms):
    f, tensor = transforms
    rows, weights = ROWS[:, 0], ROWS[0, 1]
    slopes = f.vmap(f.grad(dot), (0, None))(tensor(rows), tensor(weights))
    assert_close(slopes, [weights] * 3)
    assert calls == ["dot", "vjp"]
    by_row = f.vmap(f.grad(dot, 1), (0, None))(tensor(rows), tensor(weights))
    assert_close(by_row, rows)
    assert_close(f.vmap(dot)(tensor(rows), tensor(rows)), (rows * rows).sum(1))


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_check_op_finds_a_false_claim(framework):
    pytest.importorskip(framework)

    @ow.op(batched=True)
    def center(x: NDArray[F]) -> NDArray[F]:
        return x - x.mean()

    ow.shape_rule(center)(lambda x: x.shape)
    x = np.float64([1, 2, 4])
    with pytest.raises(
        AssertionError, match="under vmap, which trusts that it is batch"
    ):
        check_op(center, x, frameworks=[framework])
    check_op(dot, x, x + 1, frameworks=[framework])
    check_op(product, x, 2.0, frameworks=[framework])
