"""Whatever adds many terms neither drifts, stalls nor overflows on its way."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops

ops = Ops(ow.Scope())
math, array, nn, sparse = ops.math, ops.array, ops.nn, ops.sparse


def gradient(function, x, weights):
    x = ops.constant(x)
    with ow.GradientTape() as tape:
        y = function(x)
    return tape.gradient([y], [x], [np.reshape(weights, y.shape)])[0]


def zeros(x, *shape):
    return np.zeros(shape, x.dtype)


def ids(x, *shape, dtype=np.int32):
    return np.zeros((len(x), *shape), dtype)


def columns(x):
    return np.stack([x, x], 1)


def squares(x):
    return math.square(math.cast(x, np.float64))


def f64(x):
    return math.cast(x, np.float64)


def updated(scatter, x, indices):
    handle = ops.variable(zeros(x, 1))
    scatter(handle, indices, x)
    return ops.read_variable_op(handle, x.dtype.type)


# Each adds up the vector `x`, whose elements are equal and whose length ends in 00.
SUMS = {
    "Sum": lambda x: math.sum(x, 0),
    "Sum down columns": lambda x: math.sum(columns(x), 0),
    "Sum across column-major rows": lambda x: math.sum(columns(x).T, 1),
    "Sum of a strided view": lambda x: math.sum(columns(x)[::-1], 0),
    "Sum of a broadcast": lambda x: math.sum(np.broadcast_to(x[0], (len(x), 2)), 0),
    "Sum of outer axes": lambda x: math.sum(columns(x).reshape(-1, 2, 2), [0, 2]),
    "Sum of inner axes": lambda x: math.sum(columns(x).reshape(2, -1, 1), 1),
    "Mean": lambda x: f64(math.mean(columns(x).reshape(10, -1, 2), [0, 1])) * len(x),
    "EuclideanNorm": lambda x: squares(math.euclidean_norm(columns(x), 0))
    / float(x[0]),
    "L2Loss": lambda x: 2 * f64(nn.l2_loss(x)) / float(x[0]),
    "Einsum": lambda x: ops.linalg.einsum([columns(x)], "ij->j"),
    "BiasAddGrad": lambda x: nn.bias_add_grad(columns(x)),
    "BiasAddGrad NCHW": lambda x: nn.bias_add_grad(
        columns(x).reshape(-1, 2, 2), data_format="NCHW"
    ),
    "Cumsum": lambda x: math.cumsum(x, 0)[-1],
    "Cumsum reversed": lambda x: math.cumsum(columns(x), 0, reverse=True)[0],
    "SegmentSum": lambda x: math.segment_sum(x, ids(x)),
    "SegmentMean": lambda x: f64(math.segment_mean(columns(x), ids(x))) * len(x),
    "UnsortedSegmentSum": lambda x: math.unsorted_segment_sum(columns(x), ids(x), 1),
    "UnsortedSegmentSum in turn": lambda x: math.sum(
        math.unsorted_segment_sum(x, np.arange(len(x)) % 16, 16), 0
    ),
    "SparseSegmentSum": lambda x: math.sparse_segment_sum(x[:1], ids(x), ids(x)),
    "ScatterNd": lambda x: array.scatter_nd(ids(x, 1), x, [1]),
    "TensorScatterAdd": lambda x: array.tensor_scatter_add(zeros(x, 1), ids(x, 1), x),
    "TensorScatterSub": lambda x: -array.tensor_scatter_sub(zeros(x, 1), ids(x, 1), x),
    "ResourceScatterAdd": lambda x: updated(array.resource_scatter_add, x, ids(x)),
    "ResourceScatterNdSub": lambda x: -updated(
        array.resource_scatter_nd_sub, x, ids(x, 1)
    ),
    "InplaceAdd": lambda x: array.inplace_add(zeros(x, 1), ids(x), x),
    "SparseTensorDenseAdd": lambda x: sparse.sparse_tensor_dense_add(
        ids(x, 1, dtype=np.int64), x, [1], zeros(x, 1)
    ),
    "SparseTensorDenseMatMul": lambda x: sparse.sparse_tensor_dense_mat_mul(
        ids(x, 2, dtype=np.int64), x, [1, 1], np.ones((1, 1), x.dtype)
    ),
    "SparseReduceSum": lambda x: sparse.sparse_reduce_sum(
        np.arange(len(x))[:, None], x, [len(x)], [0]
    ),
    "gradient of GatherV2": lambda x: gradient(
        lambda p: array.gather(p, ids(x), 0), x[:1], x
    ),
    "gradient of GatherNd": lambda x: gradient(
        lambda p: array.gather_nd(p, ids(x, 1)), x[:1], x
    ),
    "gradient of Tile": lambda x: gradient(
        lambda p: array.tile(p, [len(x)]), x[:2], columns(x)
    ),
    "gradient of BroadcastTo": lambda x: gradient(
        lambda p: array.broadcast_to(p, [len(x), 2]), x[:2], columns(x)
    ),
    "gradient of Mul": lambda x: gradient(
        lambda p: p * np.ones_like(columns(x)), x[:2], columns(x)
    ),
    "gradient of Dilation2D": lambda x: gradient(
        lambda p: nn.dilation2d(
            columns(x).reshape(1, -1, 100, 2),
            p,
            strides=[1] * 4,
            rates=[1] * 4,
            padding="VALID",
        ),
        zeros(x, 1, 1, 2),
        columns(x),
    ),
    "gradient of Cumsum": lambda x: gradient(lambda p: math.cumsum(p, 0), x, x)[0],
}
# These are for float32 only.
SINGLE_SUMS = {
    "Bincount": lambda x: math.bincount(ids(x), 1, x),
    "CropAndResizeGradImage": lambda x: 10
    * ops.image.crop_and_resize_grad_image(
        x[::10].reshape(1, -1, 10, 1), zeros(x, 1, 4), [0], [1] * 4, np.float32
    ),
    "Sum of complex columns": lambda x: math.real(math.sum(columns(x) + 0j, 0)),
    "AdjustContrastv2": lambda x: len(x)
    * ops.image.adjust_contrast(columns(x).reshape(-1, 1, 2), 0.0)[0],
    "FusedBatchNorm": lambda x: len(x)
    * nn.fused_batch_norm(
        columns(x).reshape(-1, 1, 1, 2), x[:2], x[:2], [], []
    ).batch_mean,
}


def assert_near(got, expected, tolerance):
    np.testing.assert_allclose(got.numpy().astype(np.float64), expected, rtol=tolerance)


@pytest.mark.parametrize("name", SUMS | SINGLE_SUMS)
@pytest.mark.parametrize("terms", [90_000, pytest.param(10**7, marks=pytest.mark.slow)])
def test_float32_terms(name, terms):
    x = np.full(terms, 200.7, np.float32)
    assert_near((SUMS | SINGLE_SUMS)[name](x), terms * float(x[0]), 1e-4)


@pytest.mark.parametrize("name", SUMS)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_terms(name, dtype):
    x = np.full(70_000, 0.5, getattr(ow, dtype))
    assert_near(SUMS[name](x), 35_000, 1e-2)


# Each shares a gradient equally among the elements of `x`.
SHARES = {
    "Mean": lambda x: math.mean(x, 0),
    "Max": lambda x: math.max(x, 0),
    "Min": lambda x: math.min(x, 0),
    "SegmentMean": lambda x: math.segment_mean(x, np.zeros(x.shape, int)),
    "SegmentMax": lambda x: math.segment_max(x, np.zeros(x.shape, int)),
    "UnsortedSegmentMin": lambda x: math.unsorted_segment_min(
        x, np.zeros(x.shape, int), 1
    ),
    "TensorScatterMax": lambda x: array.tensor_scatter_max(
        np.float16([-1]), np.zeros((*x.shape, 1), int), x
    ),
    "NthElement": lambda x: nn.nth_element(x, 5),
}


@pytest.mark.parametrize("name", SHARES)
def test_a_float16_gradient_counts_past_its_range(name):
    shares = gradient(SHARES[name], np.ones(70_000, np.float16), np.float16(7000))
    assert_near(shares, 0.1, 1e-2)


def test_log_softmax_counts_past_the_range_of_float16():
    x = np.zeros(70_000, np.float16)
    assert abs(gradient(nn.log_softmax, x, x + 1).numpy()).max() < 1e-3


@pytest.mark.parametrize(
    "function", [nn.softmax, lambda x: math.exp(nn.log_softmax(x))]
)
def test_softmax_of_long_column_major_rows(function):
    x = np.full((500_000, 2), -0.3)
    x[0] = 0
    expected = np.exp(x) / np.exp(x).sum(0)
    assert_near(function(x.astype(np.float32).T), expected.T, 1e-4)


def test_a_long_logarithmic_scan():
    x = np.zeros(10**6, np.float32)
    assert_near(math.cumulative_logsumexp(x, 0), np.log1p(np.arange(10**6)), 1e-6)


def test_many_inputs_of_add_n():
    x = ops.constant(np.float32(200.7))
    assert_near(math.add_n([x] * 30_000), 30_000 * 200.7, 1e-6)
