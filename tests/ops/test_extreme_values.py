"""No step overflows, underflows or rounds away what the result still holds."""

import mpmath
import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.testing.gradient import check_gradient

ops = Ops(ow.Scope())
math, nn, linalg = ops.math, ops.nn, ops.linalg
FLOATS = pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])


def gradient(function, x, weights=None):
    x = ops.constant(x)
    with ow.GradientTape() as tape:
        y = function(x)
    return tape.gradient([y], [x], None if weights is None else [weights])[0]


def assert_near(got, expected):
    tolerance = {2: 1e-2, 4: 1e-5}.get(got.numpy().itemsize, 1e-12)
    np.testing.assert_allclose(got.numpy(), np.asarray(expected, float), rtol=tolerance)


# For `x` of 3, 3 and -3 quarters of the largest float, the result in such quarters.
LINEAR = {
    "Sum": (lambda x: math.sum(x, 0), 3),
    "Mean": (lambda x: math.mean(x[:2], 0), 3),
    "AddN": (lambda x: math.add_n(list(x)), 3),
    "Cumsum": (lambda x: math.cumsum(x, 0)[2], 3),
    "SegmentSum": (lambda x: math.segment_sum(x, [0, 0, 0]), 3),
    "SegmentMean": (lambda x: math.segment_mean(x, [0, 0, 1]), [3, -3]),
    "UnsortedSegmentSum": (lambda x: math.unsorted_segment_sum(x, [0, 0, 0], 1), 3),
    "SparseSegmentMean": (lambda x: math.sparse_segment_mean(x, [0, 1], [0, 0]), 3),
    "BiasAddGrad": (lambda x: nn.bias_add_grad(x[:, None]), 3),
    "LinSpace": (lambda x: math.lin_space(x[2], x[0], 4), [-3, -1, 1, 3]),
}
PRODUCTS = {
    "Prod": lambda x: math.prod(x, 0),
    "Cumprod": lambda x: math.cumprod(x, 0)[-1],
    "SegmentProd": lambda x: math.segment_prod(x, [0] * len(x)),
    "UnsortedSegmentProd": lambda x: math.unsorted_segment_prod(x, [0] * len(x), 1),
}


@FLOATS
@pytest.mark.parametrize("name", LINEAR)
def test_sums_near_the_largest_float(name, dtype):
    (function, quarters), quarter = LINEAR[name], float(np.finfo(dtype).max) / 4
    x = (np.array([3, 3, -3]) * quarter).astype(dtype)
    assert_near(function(x), np.multiply(quarters, quarter))


@FLOATS
@pytest.mark.parametrize("name", PRODUCTS)
@pytest.mark.parametrize("step", [1, -1])
def test_products_that_leave_the_range_and_return(name, step, dtype):
    large = 2.0 ** (np.finfo(dtype).maxexp - 3)
    factors = [large] * 12 + [-1.5] + [1 / large] * 12
    assert_near(PRODUCTS[name](np.array(factors[::step], dtype)), -1.5)
    assert_near(PRODUCTS[name](np.array([*factors[:12], 0], dtype)), 0)


@FLOATS
@pytest.mark.parametrize("power", [0.7, -0.7])
def test_norms_whose_squares_leave_the_range(power, dtype):
    unit = float(np.finfo(dtype).max) ** power
    x = (np.array([[3, 4], [0, 0]]) * unit).astype(dtype)
    assert_near(math.euclidean_norm(x, 1), [5 * unit, 0])
    assert_near(gradient(lambda x: math.euclidean_norm(x, 1), x), [[0.6, 0.8], [0, 0]])


@FLOATS
def test_the_direction_of_a_vector_too_long_to_measure(dtype):
    x = np.full(4, np.finfo(dtype).max)
    assert_near(gradient(lambda x: math.euclidean_norm(x, 0), x), 0.5)


def test_a_range_whose_span_overflows():
    got = math.range(*np.float32([-3e38, 3e38, 1.3e38]))
    assert_near(got, [-3e38, -1.7e38, -0.4e38, 0.9e38, 2.2e38])


def test_the_gradient_of_a_product_that_leaves_the_range():
    x = np.float32([1e30, 1e30, 1e-30, 1e-30])
    assert_near(gradient(lambda x: math.prod(x, 0), x), 1 / x)


def test_float16_zeros_of_either_sign_are_one_value():
    x = np.float16([0, -0.0, np.inf, np.nan, np.nan])
    assert ow.generated.Unique.create(ops.scope, x).idx.numpy().tolist() == [
        0,
        0,
        1,
        2,
        3,
    ]


def test_other_sums_of_squares():
    assert_near(nn.l2_loss(np.float32([2e19])), 2e38)
    assert_near(nn.l2_loss(np.full(10**6, 3e-22, np.float32)), 4.5e-38)
    assert_near(math.real(math.euclidean_norm(np.complex64([3e20, 4e20j]), 0)), 5e20)
    assert_near(nn.lrn(np.float32([[[[3e20, 4e20]]]])), [[[[0.6, 0.8]]]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_class_that_is_all_but_certain(dtype):
    x, second, rest = np.array([[1, 44]], dtype), np.array([[0, 1]], dtype), np.exp(-43)
    assert_near(nn.log_softmax(x), [[-43, -rest]])
    assert_near(gradient(nn.log_softmax, x, second), [[-rest, rest]])
    assert_near(gradient(nn.softmax, x, second), [[-rest, rest]])
    for losses in (
        lambda x: nn.softmax_cross_entropy_with_logits(x, second),
        lambda x: nn.sparse_softmax_cross_entropy_with_logits(x, [1]),
    ):
        assert_near(losses(x).loss, [rest])
        assert_near(losses(x).backprop, [[rest, -rest]])
        assert_near(gradient(lambda x, f=losses: f(x).loss, x), [[rest, -rest]])


def test_logits_too_far_apart_to_subtract():
    x, labels = np.float32([[3e38, -3e38]]), np.float32([[1, 0]])
    assert_near(nn.softmax_cross_entropy_with_logits(x, labels).loss, [0])


def test_float16_gradients_with_a_step_out_of_range():
    assert_near(gradient(lambda y: math.atan2(y, y.numpy()), np.float16(300)), 1 / 600)
    x = np.float16([300, 300, 1 / 300, 1 / 300])
    assert_near(gradient(lambda x: math.prod(x, 0), x), 1 / x)


@FLOATS
def test_the_gradient_of_a_singular_determinant(dtype):
    x = np.array([[[2, 6], [3, 9]], [[1, 2], [3, 4]]], dtype)
    expected = [[[9, -3], [-6, 2]], [[4, -3], [-2, 1]]]
    assert_near(gradient(linalg.matrix_determinant, x), expected)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_gradient_of_a_determinant_out_of_range(size):
    assert_near(gradient(linalg.matrix_determinant, np.eye(2) * size), np.eye(2) * size)


@pytest.mark.parametrize(
    "matrix",
    [
        np.arange(1.0, 10).reshape(3, 3),
        np.arange(1.0, 10).reshape(3, 3) * (0.1 + 0.3j),
        np.stack([np.ones((3, 3)), np.eye(3), np.zeros((3, 3))]),
        np.zeros((2, 2)),
        np.zeros((1, 1)),
    ],
)
def test_a_singular_determinant_to_second_order(matrix):
    check_gradient(ow.generated.MatrixDeterminant.create, matrix, order=2)


@pytest.mark.parametrize(
    ("order", "x"), [(171, 60), (400, 150), (100, 2000), (900, 400)]
)
def test_polygamma_where_the_factorial_or_zeta_is_out_of_range(order, x):
    expected = float(mpmath.polygamma(order, x))
    assert_near(math.polygamma(np.float64(order), np.float64(x)), expected)


def test_a_batch_norm_whose_variance_overflows():
    def normalized(x):
        one, none = np.float32([1]), np.float32([])
        x = ops.array.reshape(x, [4, 1, 1, 1])
        return nn.fused_batch_norm_v3(x, one, 0 * one, none, none, epsilon=0.0).y[
            :, 0, 0, 0
        ]

    x, weights = np.float32([3, -3, 1, 0]), np.float32([1, 2, 4, 8])
    assert_near(normalized(x * 1e20), normalized(x).numpy())
    expected = gradient(normalized, x, weights).numpy() / 1e20
    assert_near(gradient(normalized, x * 1e20, weights), expected)


@pytest.mark.parametrize(
    "factors", [[1e-22, 1e-22, 1e22, 1e22], [1e30j, 1e30, 1e-30j, -1e-30]]
)
def test_a_product_that_leaves_the_range_on_its_way(factors):
    x = ops.constant(factors)
    for y in (math.prod(x, 0), math.cumprod(x, 0)[3], math.segment_prod(x, [0] * 4)[0]):
        assert abs(y.numpy() - 1) < 1e-6


@pytest.mark.parametrize("terms", [2**14, 2**21 + 5])
def test_a_long_matmul_does_not_drift(terms):
    x = np.full((terms, 2), 0.1, np.float32)
    image = x.reshape(1, 1, terms, 2)
    for y in (
        math.mat_mul(x, x, transpose_a=True),
        math.mat_mul(x[:, :1], x, transpose_a=True),
        linalg.einsum([x, x], "ij,ik->jk"),
        nn.conv2d_backprop_filter(image, [1, 1, 2, 2], image, [1] * 4, "VALID"),
    ):
        np.testing.assert_allclose(y.numpy(), terms * float(x[0, 0]) ** 2, rtol=1e-4)


def test_text_is_rounded_to_float32_once():
    texts = ["16777217.00000000001", "16777217", "16777218.99999999999", "0x1.000001p0"]
    found = ops.strings.string_to_number(texts).numpy().tolist()
    assert found == [16777218, 16777216, 16777218, 1]


def test_a_literal_is_not_rounded_where_no_result_has_its_dtype():
    assert int(math.cast(16777217.0, np.int64)) == 16777217
    assert math.cast([0.1, 1e300], np.float64).numpy().tolist() == [0.1, 1e300]
    assert math.less(16777216.0, 16777217.0) and not math.equal(0.1, 0.1 + 1e-12)
    assert int(math.arg_max([16777216.0, 16777217.0], 0)) == 1
