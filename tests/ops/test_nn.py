"""What the op table cannot say about the neural network and quantization ops."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.testing import check_gradient

ops = Ops(ow.Scope())
LOGITS = np.random.default_rng(0).normal(size=(5, 2, 3))
LABELS = np.int64([[0, 0], [0, 1], [1, 0]]), [0, 0, 1], [5, 3]


def gradients(function, *inputs):
    operands = [ops.constant(each) for each in inputs]
    with ow.GradientTape() as tape:
        y = function(*operands)
    return [grad.numpy() for grad in tape.gradient([y], operands)]


@pytest.mark.parametrize("merge", [False, True])
def test_the_gradient_of_the_ctc_loss(merge):
    def loss(scope, logits):
        return Ops(scope).nn.ctc_loss(logits, *LABELS, ctc_merge_repeated=merge).loss

    check_gradient(loss, LOGITS)
    with pytest.raises(ow.UnimplementedError, match="no second derivative"):
        check_gradient(loss, LOGITS, order=2)


def test_the_gradient_of_a_saturated_softmax_keeps_its_precision():
    (grad,) = gradients(lambda x: ops.nn.softmax(x)[0], np.float32([30, 0]))
    np.testing.assert_allclose(grad, [np.exp(-30), -np.exp(-30)], rtol=1e-5)


def test_ties_share_the_gradient_of_the_nth_element():
    (grad,) = gradients(lambda x: ops.nn.nth_element(x, 1), [2.0, 1.0, 2.0])
    assert grad.tolist() == [0.5, 0, 0.5]


def test_gradients_pass_straight_through_fake_quantization():
    x, inside = [-5.0, -4.0, 0.3, 7.0], [0, 0, 1, 0]
    quantization = ops.quantization
    fixed = gradients(lambda x: quantization.fake_quant_with_min_max_args(x, min=-1), x)
    learned = gradients(quantization.fake_quant_with_min_max_vars, x, -1.0, 1.0)
    assert [grad.tolist() for grad in fixed + learned] == [inside, inside, 2, 1]


@pytest.mark.parametrize("shape", [(2, 64, 64, 3), (1, 127, 9, 16), (1, 1, 7, 5)])
def test_short_rows_are_joined_without_mixing_channels(shape):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    bias = np.arange(shape[-1], dtype=np.float32)
    assert np.array_equal(ops.nn.bias_add(x, bias), x + bias)
    y = ops.nn.fused_batch_norm(x, bias + 1, bias, [], [], epsilon=0).y.numpy()
    np.testing.assert_allclose(y.mean((0, 1, 2), float), bias, atol=1e-4)
    np.testing.assert_allclose(y.std((0, 1, 2), float), bias + 1, rtol=1e-4)


def test_sums_over_a_large_batch_do_not_drift():
    sums = ops.nn.bias_add_grad(np.full((10**6, 2), 0.1, np.float32))
    np.testing.assert_allclose(sums.numpy(), 10**5, rtol=1e-4)


def test_the_second_derivative_of_3d_max_pooling_in_two_dtypes():
    x = np.float16([1, 2]).reshape(1, 1, 1, 2, 1)
    window = {"ksize": [1, 1, 1, 2, 1], "strides": [1] * 5, "padding": "VALID"}
    y = ops.nn.max_pool3d(x, **window)
    (grad,) = gradients(
        lambda dy: ops.nn.max_pool3d_grad(x, y, dy, **window) * [[3.0], [5.0]],
        np.ones((1,) * 5, np.float32),
    )
    assert (grad.dtype, grad.item()) == (np.float32, 5)
