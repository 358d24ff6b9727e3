"""Ops' lowerings in a Session, beside their NumPy kernels in float64."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.jit import processor
from opwright.runtime.jit.loops import winograd
from opwright.runtime.kernels.nn import _convolve
from opwright.runtime.planning.passes import fusion
from opwright.runtime.planning.steps import Node

from .helpers import floats

UNIT = [1, 1, 1, 1]


@pytest.fixture
def check(monkeypatch):
    """Requires that `program(ops, *arrays)` runs no kernel, and gives its result."""
    monkeypatch.setattr(fusion, "COMPILED_FROM", 1)

    def check(program, *arrays):
        eager = Ops(ow.Scope())
        wanted = program(eager, *(eager.constant(x.astype(float)) for x in arrays))
        wanted = wanted.numpy().astype(np.float32)
        graph = ow.Graph()
        ops = Ops(ow.Scope(graph))
        inputs = [ops.placeholder(np.float32).asOutput() for _ in arrays]
        y = -program(ops, -inputs[0], *inputs[1:])
        with monkeypatch.context() as patch:
            patch.delattr(Node, "run")
            feeds = dict(zip(inputs, [-arrays[0], *arrays[1:]], strict=True))
            got = -ow.Session(graph).run(y, feeds)
        scale = abs(wanted[np.isfinite(wanted)]).max(initial=0)
        np.testing.assert_allclose(got, wanted, 1e-5, 2e-6 * scale, strict=True)

    return check


@pytest.fixture
def bands(monkeypatch):
    """Has every 3 x 3 convolution take Winograd's transform, in several bands."""
    made, tasks = [], winograd.convolve
    monkeypatch.setattr(_convolve, "WINOGRAD_CHANNELS", 1)
    monkeypatch.setattr(_convolve, "WINOGRAD_PIXELS", 1)
    monkeypatch.setattr(winograd, "_BAND_FLOATS", 1)
    monkeypatch.setattr(winograd, "_SHORTEST_BAND", 3)
    monkeypatch.setattr(winograd, "convolve", lambda *a: made.append(1) or tasks(*a))
    yield
    assert made


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize(
    ("shape", "filters"), [((1, 6, 6, 1), 1), ((2, 7, 9, 15), 17), ((3, 8, 7, 33), 16)]
)
def test_winograd_at_the_edges(check, bands, shape, filters, padding):
    def layer(ops, x, filter):
        return ops.nn.conv2d(x, filter, UNIT, padding)

    check(layer, floats(*shape), floats(3, 3, shape[-1], filters, seed=1))


def test_winograd_gives_the_same_bits_for_any_threads(graph, ops, bands, monkeypatch):
    x, results = ops.placeholder(np.float32), set()
    y = ops.nn.relu(ops.nn.conv2d(x, floats(3, 3, 40, 40), UNIT, "SAME"))
    for threads in "1", "2", "5":
        monkeypatch.setenv("OPWRIGHT_NUM_THREADS", threads)
        results.add(ow.Session(graph).run(y, {x: floats(1, 21, 21, 40)}).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("odd", [np.nan, np.inf, 3e38])
def test_winograd_keeps_infinities_and_nan_in_their_places(check, bands, odd):
    def layer(ops, x, filter):
        padded = {"explicit_paddings": [0, 0, 0, 0, 2, 0, 1, 3], "data_format": "NCHW"}
        return ops.nn.conv2d(x, filter, UNIT, "EXPLICIT", **padded)

    x, filter = floats(1, 17, 8, 8), floats(3, 3, 17, 17, seed=1) / 10
    x[0, 3, 4, 3:5] = odd
    check(layer, x, filter)
    filter[0, 0, 0, 16] = odd / 1e3
    check(layer, floats(1, 17, 8, 8), filter)


@pytest.mark.parametrize(
    ("size", "window", "stride", "gap", "padding"),
    [
        (7, 3, 1, 1, "SAME"),
        (7, 1, 1, 1, "VALID"),
        (8, 3, 2, 1, "SAME"),
        (8, 3, 2, 1, "VALID"),
        (9, 5, 3, 1, "SAME"),
        (6, 2, 2, 1, "VALID"),
        (9, 3, 1, 2, "SAME"),
    ],
)
def test_the_gradients_of_a_convolution(check, size, window, stride, gap, padding):
    x, filter = floats(4, size, size + 1, 5), floats(window, window, 5, 6, seed=1)
    attrs = {"strides": [1, stride, stride, 1], "padding": padding}
    attrs["dilations"] = [1, gap, gap, 1]
    grad = Ops(ow.Scope()).nn.conv2d(x, filter, **attrs).numpy()
    check(lambda o, *a: o.nn.conv2d_backprop_input(x.shape, *a, **attrs), filter, grad)
    check(
        lambda o, x, g: o.nn.conv2d_backprop_filter(x, filter.shape, g, **attrs),
        x,
        grad,
    )


@pytest.mark.parametrize("shape", [(6, 3, 3, 2), (2, 6, 5, 2), (1, 2, 40, 2)])
def test_a_filters_gradient_in_parts(check, monkeypatch, shape):
    def gradient(ops, x, grad):
        return ops.nn.conv2d_backprop_filter(x, [3, 3, 2, 2], grad, UNIT, "SAME")

    monkeypatch.setattr(_convolve, "_CACHED_PIXELS", 1)
    check(gradient, floats(*shape), floats(*shape, seed=1))


@pytest.mark.parametrize("window", [[1, 2, 2, 1], [1, 3, 1, 1]])
def test_the_gradients_of_pools(check, window):
    x, attrs = floats(2, 7, 9, 5).round(), (window, window, "VALID")
    x[0, :3, :2, 0], x[0, 0, 0, 1], x[1, :3, :2, 0] = np.nan, np.nan, -np.inf
    grad = floats(2, 7 // window[1], 9 // window[2], 5)
    check(lambda o, x, g: o.nn.max_pool_grad_v1(x, g, g, *attrs), x, grad)
    check(lambda o, g: o.nn.avg_pool_grad(x.shape, g, *attrs), grad)


PROGRAMS = {
    "relu": lambda o, x: o.nn.relu_grad(x + 1, x) + o.nn.relu6_grad(x + 1, x * 4),
    "leaky": lambda o, x: o.nn.leaky_relu_grad(x + 1, x) + o.nn.elu_grad(x + 1, x),
    "bounded": lambda o, x: o.math.tanh_grad(x, x + 1) * o.math.sigmoid_grad(x, x + 1),
    "smooth": lambda o, x: o.nn.selu_grad(x + 1, x) * o.nn.softplus_grad(x + 2, x),
    "bias": lambda o, x: o.nn.bias_add_grad(x, data_format="NCHW"),
    "log_softmax": lambda o, x: o.nn.log_softmax(x * 30),
    "tile": lambda o, x: o.array.tile(x, [2, 1, 3]),
    "pack": lambda o, x: o.array.pack(o.array.unpack(x, 5, axis=-2).outputs(), axis=-1),
    "split": lambda o, x: o.array.split_v(x, [2, -1, 1], -1, 3).outputs()[1],
    "reverse": lambda o, x: o.array.reverse(x, [0, -1]),
    "axes apart": lambda o, x: o.math.sum(x, [0, 2]),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_other_forms(check, name):
    x = floats(4, 5, 19).round(1)
    x[0, 0, :3] = np.nan, -np.inf, 0
    check(PROGRAMS[name], x)


@pytest.mark.parametrize("shape", [(2**18, 1), (3 * 2**15, 3), (4099, 2)])
def test_long_sums_do_not_drift(check, shape):
    x = np.full(shape, 0.1, np.float32) + floats(*shape) / 100
    check(lambda ops, x: ops.math.mean(x, 0), x)


def test_no_text_of_a_graph_reaches_compiled_source(graph, ops, monkeypatch, tmp_path):
    sources, assemble = [], processor.assemble
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(
        processor,
        "assemble",
        lambda text, to: sources.append(text) or assemble(text, to),
    )
    x = ops.withName("telltale").placeholder(np.float32).asOutput()
    y = ops.withName("telltale_too").nn.leaky_relu(abs(x), alpha=1234.5)
    ow.Session(graph).run(ops.math.erf(ops.math.log1p(y)), {x: floats(77_777)})
    words = "telltale", "77777", f"{np.float64(1234.5).view(np.uint64):x}"
    assert sources
    assert not any(word in text for text in sources for word in words)


@pytest.mark.parametrize("is_training", [True, False])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_a_batch_norm_and_its_gradient(graph, ops, monkeypatch, layout, is_training):
    def program(ops, x, vectors):
        attrs = {"data_format": layout, "is_training": is_training}
        y, *rest = ops.nn.fused_batch_norm(
            x, *vectors, exponential_avg_factor=0.25, **attrs
        ).outputs()
        grads = ops.nn.fused_batch_norm_grad(y * x, x, *vectors[:3], rest[-1], **attrs)
        return [y, *rest, *grads.outputs()]

    value, vectors = floats(9, 24, 5, 24) + 3, abs(floats(4, 24)) + 0.5
    eager, x = Ops(ow.Scope()), ops.placeholder(np.float32).asOutput()
    wanted = program(eager, eager.constant(value), vectors)
    monkeypatch.delattr(Node, "run")
    got = ow.Session(graph).run(program(ops, x, vectors), {x: value})
    for mine, theirs in zip(got, (y.numpy() for y in wanted), strict=True):
        scale = abs(theirs).max(initial=0)
        np.testing.assert_allclose(mine, theirs, 0, 1e-5 * scale, strict=True)
