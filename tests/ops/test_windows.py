"""The fast paths of window ops give what the plain ones do."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.kernels.common.windows import Sliding
from opwright.runtime.kernels.nn import (
    _convolution_ops,
    _convolve,
    _depthwise,
    _pooling,
)
from opwright.runtime.values.arrays import read_only
from tests.jit.helpers import lowering_of
from tests.ops import naive_windows
from tests.ops.variations import assert_matches

nn = Ops(ow.Scope()).nn
MOVES = [
    {"strides": [1, 1, 1, 1], "padding": "SAME"},
    {"strides": [1, 3, 2, 1], "padding": "VALID"},
    {
        "strides": [1, 2, 1, 1],
        "padding": "EXPLICIT",
        "explicit_paddings": [0, 0, 2, 0, 1, 1, 0, 0],
    },
]


def awkward(*shape):
    """A strided, read-only array with many ties."""
    values = np.random.default_rng(shape).integers(-9, 9, (*shape, 2))
    return read_only(values.astype(np.float32)[..., 0])


def thresholds(*ops):
    return [(lowering_of(op), "threshold") for op in ops]


def compare_paths(monkeypatch, settings, compute):
    """Runs `compute` with a threshold that nothing reaches, then with one of 0."""
    for setting in settings:
        monkeypatch.setattr(*setting, math.inf)
    plain = [result.numpy() for result in compute()]
    for setting in settings:
        monkeypatch.setattr(*setting, 0)
    for fast, expected in zip(compute(), plain, strict=True):
        np.testing.assert_array_equal(fast.numpy(), expected, strict=True)


def with_backprops(method, x, filter, **attrs):
    y = getattr(nn, method)(x, filter, **attrs)
    grad = awkward(*y.shape)
    return [
        y,
        getattr(nn, f"{method}_backprop_input")(x.shape, filter, grad, **attrs),
        getattr(nn, f"{method}_backprop_filter")(x, filter.shape, grad, **attrs),
    ]


@pytest.mark.parametrize("padding", ["SAME", "VALID", "EXPLICIT"])
def test_every_small_axis_reads_what_a_plain_loop_does(padding):
    amounts = (3, 1) if padding == "EXPLICIT" else ()
    for size, window, stride, dilation in itertools.product(range(7), *[[1, 2, 3]] * 3):
        settings = (size,), (window,), (stride,), padding, (dilation,), amounts
        shape, reads = naive_windows.slide(*settings)
        if not reads:
            continue
        sliding = Sliding((stride,), (dilation,), padding, amounts)
        (axis,) = sliding.over((size,), (window,)).axes
        expected = np.full((*shape, window), -1)
        for output, offset, (at,) in reads:
            expected[output + offset] = at
        by_taps = np.full_like(expected, -1)
        for offset, outputs, inputs in axis.taps():
            by_taps[outputs, offset] = np.arange(size)[inputs]
        assert by_taps.tolist() == axis.reads().tolist() == expected.tolist()


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize(("batch", "multiplier"), [(0, 1), (1, 1), (3, 2)])
def test_compiled_depthwise_convolution(monkeypatch, move, width, batch, multiplier):
    x, filter = awkward(batch, 7, 6, 19), awkward(3, width, 19, multiplier)
    attrs = move | {"dilations": [1, 1, 2, 1]}
    compare_paths(
        monkeypatch,
        [(_depthwise, "COMPILED_FROM"), *thresholds("DepthwiseConv2dNative")],
        lambda: with_backprops("depthwise_conv2d_native", x, filter, **attrs),
    )


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(
    "filter",
    [(3, 2, 6, 17), (1, 1, 6, 1), (2, 3, 2, 9), (3, 3, 1, 6), (3, 2, 1, 12)],
)
def test_compiled_convolution(monkeypatch, move, filter):
    x, weights = awkward(2, 6, 6, 6).copy(), awkward(*filter).copy()
    x[0, 3, 3, 1], weights[0, 0, 0, 0] = np.nan, np.inf
    attrs = move | {"dilations": [1, 1, 2, 1]}

    def compute():
        yield nn.conv2d(x, weights, **attrs)
        yield nn.conv2d(x, weights, [1, 1, 2, 1], "SAME", data_format="NCHW")
        yield nn.conv3d(x[None], np.stack([weights] * 2), [1, 1, 2, 1, 1], "SAME")

    compare_paths(monkeypatch, thresholds("Conv2D", "Conv3D"), compute)


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("batch", [0, 2])
def test_compiled_pooling(monkeypatch, move, batch):
    x, attrs = awkward(batch, 7, 6, 19), move | {"ksize": [1, 3, 2, 1]}
    odd = np.select([x < -4, x < -2], [np.nan, -np.inf], x)

    def compute():
        for each in (x, odd):
            y = nn.max_pool_v1(each, **attrs)
            yield y
            yield nn.max_pool_grad_v1(each, y, awkward(*y.shape), **attrs)
            if move["padding"] != "EXPLICIT":
                yield nn.avg_pool(each, **attrs)
                yield nn.max_pool_grad_grad_v1(each, y, x, **attrs)
                yield from nn.max_pool_with_argmax(each, **attrs)

    lowered = thresholds("MaxPool", "MaxPoolV2", "AvgPool", "MaxPoolGrad")
    compare_paths(monkeypatch, [(_pooling, "COMPILED_FROM"), *lowered], compute)


@pytest.mark.parametrize("extra", [-1, 0])
def test_on_either_side_of_the_thresholds(extra):
    plain = {"strides": [1, 1, 1, 1], "padding": "VALID"}
    x = awkward(1, 1, lowering_of("MaxPool").threshold + extra, 1)
    pooled = nn.max_pool_v1(x, ksize=[1, 1, 2, 1], **plain)
    assert np.array_equal(pooled, np.maximum(x[:, :, 1:], x[:, :, :-1]))
    x = awkward(1, 1, _convolution_ops.THRESHOLD // 4 + extra, 2)
    summed = nn.depthwise_conv2d_native(x, np.ones((1, 2, 2, 1), x.dtype), **plain)
    assert np.array_equal(summed, x[:, :, 1:] + x[:, :, :-1])


@pytest.mark.parametrize("block", [1, 200, 1000])
def test_convolution_in_blocks(monkeypatch, block):
    x, filter = awkward(3, 7, 6, 2), awkward(3, 2, 2, 3)
    whole = with_backprops("conv2d", x, filter, **MOVES[0])
    monkeypatch.setattr(_convolve, "BLOCK", block)
    for got, expected in zip(
        with_backprops("conv2d", x, filter, **MOVES[0]), whole, strict=True
    ):
        assert_matches(got.numpy(), expected.numpy())


def test_compiled_loops_from_several_threads(monkeypatch):
    monkeypatch.setattr(lowering_of("MaxPoolV2"), "threshold", 0)
    x = awkward(2, 8, 8, 19)

    def pool(shift):
        return nn.max_pool(x + shift, [1, 2, 2, 1], [1, 2, 2, 1], "VALID").numpy()

    expected = x.reshape(2, 4, 2, 4, 2, 19).max((2, 4))
    with ThreadPoolExecutor(4) as threads:
        for shift, result in enumerate(threads.map(pool, range(16))):
            assert np.array_equal(result, expected + shift)
