"""Kernels that are written for one framework and device."""

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright.testing import check_op
from tests.bridges.ops import F, X, assert_close, compiled

pytestmark = pytest.mark.slow


@pytest.fixture
def ran():
    return []


@pytest.fixture
def affine(ran):
    @ow.op
    def affine(x: NDArray[F], bias: NDArray[F], gain: float = 2.0) -> NDArray[F]:
        ran.append("numpy")
        return x * gain + bias

    ow.shape_rule(affine)(lambda x, bias: x.shape)
    ow.vjp(affine)(lambda grad, *, gain, bias: (grad * gain, grad.sum()))
    return affine


@pytest.mark.parametrize("device", ["cpu", None, "cuda"])
def test_the_kernel_for_the_device_runs(side, affine, ran, device):
    @ow.kernel(affine, framework=side.name, device=device)
    def _(x, bias, *, gain):
        ran.append("theirs")
        return x * gain + bias

    def function(x):
        return [affine(x, 1.0, 3.0)]

    assert_close(function(side.tensor(X))[0], 3 * X + 1)
    assert_close(side.gradients(function, [X], [X])[0], 3 * X)
    backward = side.driver.gradient(function, 1, [0])
    assert_close(side.driver.compiled(backward, [side.tensor(X)] * 2)[0], 3 * X)
    assert set(ran) == {"numpy" if device == "cuda" else "theirs"}
    check_op(affine, np.float64(X), 1.0, frameworks=[side.name])


def test_a_faulty_kernel_is_found(side, affine):
    register = ow.kernel(affine, framework=side.name)
    register(lambda x, bias: x + bias)
    with pytest.raises(AssertionError, match="the NumPy kernel gives"):
        check_op(affine, np.float64(X), 1.0, frameworks=[side.name])
    register(lambda x, bias: x[1:])
    with pytest.raises(ow.InternalError, match=r"Affine: an output has shape \(3,\)"):
        affine(side.tensor(X), 1.0)
    register(lambda x, bias: X)
    with pytest.raises(ow.InternalError, match=r"Affine: the kernel for .* ndarray"):
        affine(side.tensor(X), 1.0)


def test_pytorch_compiles_around_it_and_no_result_is_an_alias(torch, affine):
    ow.kernel(affine, framework="torch", device="cpu")(lambda x, bias: x.T.T)
    x = torch.ones(2, 3).T
    affine(x, 0.0).zero_()
    assert compiled(lambda x: affine(x, 0.0) + 1, backend="inductor")(x).eq(2).all()
    assert affine(torch.empty(5, device="meta"), 0.0).device.type == "meta"


def test_tensorflow_saves_its_own_kernel(tf, affine, tmp_path):
    ow.kernel(affine, framework="tensorflow")(lambda x, bias, *, gain: x * gain + bias)
    module = tf.Module()
    module.f = tf.function(
        lambda x: affine(x, 1.0), [tf.TensorSpec([None])], jit_compile=True
    )
    tf.saved_model.save(module, tmp_path)
    assert_close(tf.saved_model.load(tmp_path).f(X), 2 * X + 1)
    rows = tf.constant([X, X])
    with tf.GradientTape() as tape:
        tape.watch(rows)
        y = tf.vectorized_map(lambda x: affine(x, 1.0), rows)
    assert_close(tape.gradient(y, rows), np.full((2, 4), 2))


def test_a_random_kernel_gets_the_frameworks_generator(torch, jax, tf):
    @ow.op
    def noise(x: NDArray[F], rng: np.random.Generator) -> NDArray[F]:
        return rng.random(x.shape)

    ow.kernel(noise, framework="torch")(
        lambda x, rng: torch.rand(x.shape, generator=rng)
    )
    ow.kernel(noise, framework="jax")(lambda x, rng: jax.random.uniform(rng, x.shape))
    ow.kernel(noise, framework="tensorflow")(
        lambda x, rng: tf.random.stateless_uniform(x.shape, rng)
    )
    for x in (torch.tensor(X), jax.numpy.array(X), tf.constant(X)):
        draws = [tuple(np.asarray(noise(x, rng))) for rng in (1, 1, 2, None, None)]
        assert draws[0] == draws[1] and len(set(draws)) == 4
