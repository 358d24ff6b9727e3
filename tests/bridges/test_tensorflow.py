import numpy as np
import pytest

import opwright as ow
from opwright import generated
from tests.bridges import ops
from tests.bridges.ops import X, assert_close, library

pytestmark = pytest.mark.slow


def clip(x):
    return ow.to_tensorflow(ops.soft_clip)(x, limit=2.0)


@pytest.mark.parametrize("compiled", ["nothing", "the op", "the tapes"])
@pytest.mark.parametrize("shape", [[None], None])
def test_second_order_of_a_variable(tf, compiled, shape):
    x = tf.Variable(X, shape=tf.TensorShape(shape))
    signature = [tf.TensorSpec(shape)]
    function = tf.function(clip, signature) if compiled == "the op" else clip

    def derivatives():
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                y = function(x)
            slope = inner.gradient(y, x)
        return y, slope, outer.gradient(slope, x)

    got = tf.function(derivatives)() if compiled == "the tapes" else derivatives()
    assert_close(got, [ops.CLIPPED, ops.SLOPE, ops.CURVATURE])


def test_output_shapes_are_inferred(tf):
    @tf.function
    def function(x):
        y = ow.to_tensorflow(generated.MatMul)(x, tf.ones([4, 6]))
        z = ow.to_tensorflow(generated.Reshape)(y, [tf.shape(y)[0], 2, 3])
        total = ow.to_tensorflow(generated.Sum)(z, tf.constant(1))
        return y, z, total, ow.to_tensorflow(ops.bare)(x)

    traced = function.get_concrete_function(tf.TensorSpec([None, 4]))
    shapes = [(None, 6), (None, 2, 3), (None, 3), None]
    assert [y.shape for y in traced.outputs] == list(map(tf.TensorShape, shapes))
    assert_close(traced(tf.ones([5, 4]))[2], np.full((5, 3), 8))


def test_inside_a_loop_and_before_a_gather(tf):
    def slope(function):
        x = tf.constant(X / 9)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for _ in tf.range(3):
                y = function(y)
            picked = tf.gather(function(y), [0, 2])
        return tf.convert_to_tensor(tape.gradient(picked, x))

    assert_close(tf.function(slope)(clip), slope(lambda x: 2 * tf.tanh(x / 2)))


def test_stateful_ops_are_neither_merged_nor_dropped(tf):
    log, count = ow.to_tensorflow(library.Log), ow.to_tensorflow(library.Count)

    @tf.function
    def step(x):
        log(x)
        return count(1.0) - count(1.0)

    ops.logged.clear()
    assert [step(X), step(X)] == [-1, -1]
    assert_close(ops.logged, [X, X])


def test_strings_keep_their_zero_bytes(tf):
    join = ow.to_tensorflow(generated.StringJoin)
    for function in (join, tf.function(join)):
        assert function([tf.constant(b"a\0"), tf.constant(b"\0")]) == b"a\0\0"


def test_a_write_to_a_variable_does_not_reach_a_result(tf):
    variable = tf.Variable(X)
    y = ow.to_tensorflow(generated.Identity)(variable)
    variable.assign_add(X)
    assert_close(y, X)


def test_errors_in_a_graph_name_the_op(tf):
    with pytest.raises(tf.errors.OpError, match=r"SoftClip.*x holds a NaN"):
        tf.function(clip)(tf.constant(np.nan))
    with pytest.raises(ow.UnimplementedError, match="resource of TensorFlow's"):
        ow.to_tensorflow(generated.Identity)(tf.Variable(X).handle)


def test_create_names_the_bridge(tf, scope):
    with pytest.raises(ow.OpError, match=r"SoftClip: input x: .*ow\.to_tensorflow"):
        tf.function(lambda x: ops.soft_clip(scope, x))(tf.constant(X))


def test_create_refuses_what_a_tape_or_an_accumulator_follows(tf, scope):
    x = tf.constant(X)
    with tf.GradientTape() as tape:
        assert_close(ops.soft_clip(scope, x, limit=2.0), ops.CLIPPED)
        tape.watch(x)
        for given in (x, x * 2, [x, x], tf.Variable(X)):
            with pytest.raises(ow.OpError, match=r"ow\.to_tensorflow"):
                ops.soft_clip(scope, given)
    with (
        tf.autodiff.ForwardAccumulator(x, x),
        pytest.raises(ow.OpError, match="to_tens"),
    ):
        ops.soft_clip(scope, x)


@pytest.mark.parametrize("is_traced", [False, True])
def test_the_gradient_through_vectorized_map(tf, is_traced):
    def slopes(rows):
        with tf.GradientTape() as tape:
            tape.watch(rows)
            y = tf.vectorized_map(clip, rows)
            totals = tf.vectorized_map(lambda x: ops.sum_exp(x).total, rows * 0)
            y += totals[:, None]
        return tape.gradient(y, rows), tf.vectorized_map(slope, rows)

    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = clip(x)
        return tape.gradient(y, x)

    got = (tf.function(slopes) if is_traced else slopes)(tf.constant([X, -X]))
    assert_close(got, [[ops.SLOPE] * 2] * 2)


@pytest.mark.parametrize("place", ["alone", "nested", "in a loop", "nested in a loop"])
def test_saving_names_the_op(tf, tmp_path, place):
    inner = tf.function(clip) if "nested" in place else clip

    def loop(x):
        for _ in tf.range(tf.size(x)):
            x = inner(x)
        return x

    module = tf.Module()
    module.f = tf.function(loop if "loop" in place else lambda x: inner(x))
    module.f(tf.constant(X))
    with pytest.raises(ValueError, match="SoftClip has a kernel in Python"):
        tf.saved_model.save(module, tmp_path)


def test_autograph_leaves_the_bridge_alone(tf, monkeypatch):
    from tensorflow.python.autograph.impl import api

    converted, convert = [], api._convert_actual
    monkeypatch.setattr(
        api,
        "_convert_actual",
        lambda f, c: converted.append(f.__name__) or convert(f, c),
    )

    @tf.function
    def apply(function, x):
        return function(x, limit=2.0)

    for function in (ow.to_tensorflow(ops.soft_clip), ops.soft_clip):
        assert_close(apply(function, tf.constant(X)), ops.CLIPPED)
        assert_close(tf.function(function)(tf.constant(X), limit=2.0), ops.CLIPPED)
    assert set(converted) == {"apply"}


def test_sparse_and_ragged_tensors_are_refused(tf):
    with pytest.raises(ow.UnimplementedError, match=r"SoftClip: .*sparse\.to_dense"):
        clip(tf.sparse.from_dense(X))
    with pytest.raises(ow.UnimplementedError, match=r"SoftClip: .*to_tensor"):
        ops.soft_clip(tf.ragged.constant([[1.0], []]))
