"""Compiled code keeps the rules of accuracy that eager code keeps."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.jit.tensors import apply, number
from opwright.runtime.planning.passes import fusion
from opwright.runtime.planning.steps import Node

from .helpers import floats

UNIT = [1, 1, 1, 1]
EAGER = Ops(ow.Scope())


@pytest.fixture
def fused(monkeypatch):
    """Gives `program(ops, x)` from a Session in which no kernel may run."""
    monkeypatch.setattr(fusion, "COMPILED_FROM", 1)

    def fused(program, value, is_static=True):
        graph = ow.Graph()
        ops, shape = Ops(ow.Scope(graph)), value.shape if is_static else None
        x = ops.placeholder(value.dtype.type, shape=shape).asOutput()
        y = -program(ops, -x)
        with monkeypatch.context() as patch:
            patch.delattr(Node, "run")
            return -ow.Session(graph).run(y, {x: -value})

    return fused


def every_size_of_float():
    bits = np.random.default_rng(0).integers(-(2**31), 2**31, 2**18, np.int32)
    edges = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -1])
    return np.concatenate([bits.view("f"), np.linspace(-9, 9, 2**16, dtype="f"), edges])


@pytest.mark.parametrize("is_static", [True, False])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((32, 1024), [1]),
        ((1024, 32), [0]),
        ((1024, 3), [0]),
        ((2**17,), [0]),
        ((2**15, 2), [0]),
        ((32, 3, 32), [0, 2]),
    ],
)
def test_sums_and_means_do_not_overflow_on_the_way(fused, shape, axes, is_static):
    x = np.full(shape, 1e36, np.float32)
    means = fused(lambda ops, x: ops.math.mean(x, axes), x, is_static)
    np.testing.assert_allclose(means, 1e36, 1e-6)
    np.moveaxis(x, axes[0], 0)[shape[axes[0]] // 2 :] *= -1
    assert not fused(lambda ops, x: ops.math.sum(x, axes), x, is_static).any()


def test_other_sums_near_the_largest_float(fused):
    x = np.float32([[3e38] * 2, [3e38] * 2, [-3e38] * 2])
    for program in (
        lambda ops, x: ops.math.add_n([x[0], x[1], x[2]]),
        lambda ops, x: ops.nn.bias_add_grad(x),
    ):
        np.testing.assert_allclose(fused(program, x), 3e38, 1e-6)


def test_short_rows_near_the_largest_float(fused):
    x = np.tile(np.float32([3e38, 3e38, -3e38]), (99, 1))
    np.testing.assert_allclose(fused(lambda o, x: o.math.sum(x, 1), x), 3e38, 1e-6)
    np.testing.assert_allclose(fused(lambda o, x: o.math.mean(x, 1), x), 1e38, 1e-6)


def test_a_batch_norm_whose_variance_overflows(fused):
    def normalized(ops, x):
        one, zero = np.ones(1, "f"), np.zeros(1, "f")
        return ops.nn.fused_batch_norm(x, one, zero, zero, one).outputs()

    def gradient(ops, x):
        reserved = normalized(ops, x)[3:]
        grad = np.float32([1e20, 0, 0, 0]).reshape(4, 1, 1, 1)
        return ops.nn.fused_batch_norm_grad(grad, x, np.ones(1, "f"), *reserved)

    x = np.float32([3e20, -3e20, 1e20, -1e20]).reshape(4, 1, 1, 1)
    for program in lambda *a: normalized(*a)[0], lambda *a: gradient(*a).outputs()[0]:
        wanted = program(EAGER, EAGER.constant(x)).numpy()
        np.testing.assert_allclose(fused(program, x), wanted, 1e-5)


CROSS = np.float32([[0, 1, 0], [1, 1, 1], [0, 1, 0]])[:, :, None, None]


@pytest.mark.parametrize(
    "filter",
    [
        CROSS * abs(floats(3, 3, 32, 32)),
        CROSS * floats(3, 3, 32, 32),
        (CROSS + 1e-12) * abs(floats(3, 3, 32, 32)),
        (CROSS + 1e-12) * -abs(floats(3, 3, 32, 32)),
    ],
    ids=["positive cross", "cross", "positive", "negative"],
)
@pytest.mark.parametrize("is_variable", [False, True])
def test_a_convolution_keeps_exact_zeros_and_signs(graph, ops, filter, is_variable):
    image = floats(1, 32, 32, 32) ** 2 * (floats(1, 32, 32, 1) > 2)
    x, session = ops.placeholder(np.float32, shape=image.shape), ow.Session(graph)
    variable = ops.variable(floats(3, 3, 32, 32))
    weights = ops.read_variable_op(variable, np.float32) if is_variable else filter
    y = ops.nn.conv2d(x, weights, UNIT, "SAME") * 1.0
    session.run(y, {x: image})  # with weights that suit Winograd's transform
    session.run(ops.assign_variable_op(variable, filter))
    wanted = EAGER.nn.conv2d(image, filter, UNIT, "SAME").numpy()
    got = session.run(y, {x: image})
    np.testing.assert_array_equal(np.sign(got), np.sign(wanted))


@pytest.mark.parametrize("name", ["tan", "atan"])
def test_tan_and_atan_over_the_whole_range(fused, name):
    poles = np.arange(1, 2**15) ** 2 * (np.pi / 2)
    hardest = 16367173 * 2.0**72  # the float32 nearest to a multiple of π / 2
    x = np.concatenate([every_size_of_float(), poles, [hardest]], dtype=np.float32)
    with np.errstate(invalid="ignore"):
        wanted = getattr(np, name)(x.astype(float))
    eager = getattr(EAGER.math, name)(x).numpy()
    np.testing.assert_allclose(eager, wanted, 1e-6)
    np.testing.assert_array_equal(np.signbit(eager[x == 0]), np.signbit(x[x == 0]))
    np.testing.assert_array_equal(
        fused(lambda o, x: getattr(o.math, name)(x), x), eager
    )


@pytest.mark.parametrize("exponent", [1.5, 0.25, -0.3, 0.5, 4, 5, -3, 31.7])
@pytest.mark.slow
def test_constant_powers_over_the_whole_range(fused, exponent):
    x = every_size_of_float()
    with np.errstate(all="ignore"):
        wanted = np.power(x.astype(float), float(np.float32(exponent))).astype("f")
    got = fused(lambda ops, x: ops.math.pow(x, exponent), x)
    np.testing.assert_allclose(got, wanted, 5e-6, 3e-45)


@pytest.mark.parametrize("dtype", [np.float16, ow.bfloat16])
def test_each_fused_node_rounds_as_its_kernel_does(fused, dtype):
    def program(ops, x):
        narrow = ops.math.cast(x, dtype)
        return ops.math.cast((narrow * narrow + narrow) / 3, np.float32)

    x = every_size_of_float()[::4]
    wanted = program(EAGER, EAGER.constant(x)).numpy()
    np.testing.assert_array_equal(fused(program, x), wanted)


def test_a_missing_primitive_is_named():
    with pytest.raises(ow.InternalError, match=r"no primitive 'cbrt'.*primitives\.py"):
        apply("cbrt", number(1))
