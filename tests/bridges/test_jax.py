from functools import partial

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from tests.bridges import ops
from tests.bridges.ops import X, assert_close, library

pytestmark = pytest.mark.slow


@pytest.fixture
def clip(jax):
    return partial(ow.to_jax(ops.soft_clip), limit=2.0)


def test_jit_grad_and_vmap_in_any_order(jax, clip):
    slope = jax.grad(clip)
    assert_close(jax.jit(clip)(X), ops.CLIPPED)
    assert_close(jax.jit(jax.vmap(slope))(X), ops.SLOPE)
    assert_close(jax.vmap(jax.grad(jax.jit(slope)))(X), ops.CURVATURE)
    assert_close(jax.grad(lambda x: jax.vmap(clip)(x).sum())(X), ops.SLOPE)
    assert_close(jax.grad(jax.checkpoint(lambda x: clip(x).sum()))(X), ops.SLOPE)


@pytest.mark.parametrize("op", [generated.Mul, generated.MatMul])
def test_nested_vmap_over_different_inputs(jax, op):
    a, b = np.random.default_rng(0).normal(size=(2, 3, 2, 2)).astype(np.float32)
    function = jax.vmap(jax.vmap(ow.to_jax(op), (None, 0)), (0, None))
    assert_close(
        function(a, b), a[:, None] * b if op is generated.Mul else a[:, None] @ b
    )


def test_inside_scan(jax, clip):
    def loss(function, start):
        return jax.lax.scan(lambda c, x: (function(c + x), c), start, X / 9)[0]

    native = jax.grad(partial(loss, lambda x: 2 * jax.numpy.tanh(x / 2)))
    assert_close(jax.jit(jax.grad(partial(loss, clip)))(0.5), native(0.5))


def test_stateful_ops_are_neither_merged_nor_dropped(jax):
    log, count = ow.to_jax(library.Log), ow.to_jax(library.Count)

    @jax.jit
    def step(x):
        log(x)
        return count(np.float32(1)) - count(np.float32(1))

    ops.logged.clear()
    assert [step(X), step(-X)] == [-1, -1]
    jax.effects_barrier()
    assert_close(ops.logged, [X, -X])
    assert np.diff(jax.vmap(count)(np.ones(3, np.float32))).tolist() == [1, 1]
    _, counts = jax.lax.scan(lambda c, x: (c, count(x)), 0, np.ones(3, np.float32))
    assert np.diff(counts).tolist() == [1, 1]


def test_a_stateful_op_has_its_gradient_under_jit(jax):
    def loss(x):
        y = ow.to_jax(library.Dropout)(x)
        return y.sum(), y

    step = jax.jit(jax.grad(loss, has_aux=True))
    (grad, y), (other, _) = (step(np.ones(200, np.float32)) for _ in range(2))
    assert_close(grad, y)
    assert (grad != other).any()


def test_32_bits_stand_for_64(jax):
    x = jax.numpy.asarray(X)
    assert jax.jit(lambda x: ow.to_jax(generated.ArgMax)(x, 0))(x).dtype == np.int32
    assert ow.to_jax(generated.Mul)(x, X.astype(np.float64)).dtype == np.float32
    indices = jax.numpy.array([[1], [0]])  # the op takes only int64
    assert ow.to_jax(generated.SparseReorder)(indices, x[:2], [2])[1][0] == X[1]
    with pytest.raises(ow.InvalidArgumentError, match=r"Cast: .*jax_enable_x64"):
        ow.to_jax(generated.Cast)(x * 1e12, jax.numpy.int64)


def test_shapes_must_be_known_only_while_jax_traces(jax):
    unique, reshape = ow.to_jax(generated.Unique), ow.to_jax(generated.Reshape)
    assert unique(jax.numpy.array([3, 1, 3]))[0].tolist() == [3, 1]
    with pytest.raises(ow.UnimplementedError, match=r"Unique: .* depend on the inputs"):
        jax.jit(unique)(X)
    with pytest.raises(ow.UnimplementedError, match=r'@ow.shape_rule\("Bare"\)'):
        jax.jit(ow.to_jax(ops.bare))(X)
    sizes = jax.numpy.array([2, 2])
    assert jax.jit(lambda x: reshape(x, sizes))(X).shape == (2, 2)


def test_symbolic_sizes(jax, clip):
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 3"), np.float32)
    assert jax.eval_shape(jax.grad(lambda x: clip(x).sum()), x).shape == x.shape


def test_a_kernels_error_under_jit_names_the_op(jax, clip):
    with pytest.raises(Exception, match=r"SoftClip.*x holds a NaN"):
        jax.jit(clip)(X * np.nan).block_until_ready()


@pytest.mark.parametrize("transform", ["jit", "grad", "vmap"])
def test_create_names_the_bridge(jax, scope, transform):
    with pytest.raises(ow.OpError, match=r"SoftClip: input x: .*ow\.to_jax"):
        getattr(jax, transform)(lambda x: ops.soft_clip(scope, x))(X)
