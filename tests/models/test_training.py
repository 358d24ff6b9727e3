"""A model that was exported is trained further, and goes back to TensorFlow."""

from pathlib import Path

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops

pytestmark = pytest.mark.slow
RATE = np.float32(0.1)


def lstm(layers):
    return [layers.LSTM(5, return_sequences=True), layers.LSTM(4), layers.Dense(2)]


def masked_gru(layers):
    both_ways = layers.Bidirectional(layers.GRU(4, dropout=0.2))
    return [layers.Masking(), both_ways, layers.Dense(2)]


@pytest.mark.filterwarnings("ignore:Layer .* mask")
@pytest.mark.parametrize("layers", [lstm, masked_gru])
def test_a_recurrent_model(layers, tmp_path):
    tf, keras = pytest.importorskip("tensorflow"), pytest.importorskip("keras")
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((None, 4), name="x"), *layers(keras.layers)])
    batch = np.random.default_rng(0).random((3, 6, 4), np.float32)
    batch[0, 4:] = 0
    with tf.GradientTape() as tape:
        their_loss = tf.reduce_sum(model(batch) ** 2)
    weights = model.trainable_variables
    expected = tape.gradient(their_loss, weights)
    model.export(tmp_path / "1", verbose=False)

    loaded = ow.load_model(tmp_path / "1")
    signature, ops = loaded.signatures["serving_default"], Ops(ow.Scope(loaded.graph))
    x, y = signature.inputs["x"], signature.outputs["output_0"]
    handles = [loaded.variables[each.path] for each in weights]
    grads = ow.gradients(ops.math.sum(y * y, [0, 1]), handles)
    for found, theirs in zip(loaded.run(grads, {x: batch}), expected, strict=True):
        np.testing.assert_allclose(found, theirs, rtol=1e-4, atol=1e-6)

    steps = [
        ops.train.resource_apply_gradient_descent(handle, RATE, grad)
        for handle, grad in zip(handles, grads, strict=True)
    ]
    before = model(batch).numpy()
    loaded.run(steps, {x: batch})
    loaded.session.save(tmp_path / "2", inputs={"x": x}, outputs={"y": y})
    for weight, grad in zip(weights, expected, strict=True):
        weight.assign_sub(RATE * grad)
    after = model(batch).numpy()
    assert np.abs(after - before).max() > 1e-2
    in_tensorflow = tf.saved_model.load(str(tmp_path / "2"))
    for again in (ow.load_model(tmp_path), in_tensorflow.signatures["serving_default"]):
        np.testing.assert_allclose(again(x=batch)["y"], after, atol=1e-5)


def test_custom_gradients_are_followed_and_saved_again(tmp_path):
    tf = pytest.importorskip("tensorflow")

    @tf.custom_gradient
    def rounded(x, count):
        inner = tf.exp(x)
        return tf.round(x), lambda grad: (-grad * inner * x, None)

    def function(Value):
        for i in tf.range(2):
            Value = tf.nn.silu(Value) + rounded(Value * 2, i)
        return rounded(tf.nn.silu(Value), 0)

    def first(Value):
        return rounded(Value, 0) * function(Value)

    x, module = tf.constant([0.3, -0.8], tf.float64), tf.Module()
    module.f = tf.function(first, [tf.TensorSpec([2], tf.float64)])
    tf.saved_model.save(module, str(tmp_path / "0"), module.f)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = first(x)
    expected = tape.gradient(y, x)
    for version in range(3):  # each holds the gradient that the one before added
        loaded = ow.load_model(tmp_path)
        signature = loaded.signatures["serving_default"]
        (given,), (result,) = signature.inputs.values(), signature.outputs.values()
        (grad,) = ow.gradients([result], [given])
        np.testing.assert_allclose(loaded.run(grad, {given: x.numpy()}), expected)
        folder = tmp_path / str(version + 1)
        loaded.session.save(folder, inputs={"x": given}, outputs={"y": result})
    assert np.allclose(
        tf.saved_model.load(str(folder)).signatures["serving_default"](x=x)["y"], y
    )


def test_only_trainable_variables_are_trained_and_a_save_keeps_the_flags(tmp_path):
    tf, keras = pytest.importorskip("tensorflow"), pytest.importorskip("keras")
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((3,), name="x"),
            layers.Dense(4, trainable=False),
            layers.BatchNormalization(),
            layers.Dense(2),
        ]
    )
    model.export(tmp_path / "1", verbose=False)
    loaded = ow.load_model(tmp_path / "1")
    signature, ops = loaded.signatures["serving_default"], Ops(ow.Scope(loaded.graph))
    x, y = signature.inputs["x"], signature.outputs["output_0"]
    weights = loaded.trainable_variables
    grads = ow.gradients(ops.math.sum(y * y, [0, 1]), list(weights.values()))
    trained = {k for k, grad in zip(weights, grads, strict=True) if grad is not None}
    assert trained == {each.path for each in model.trainable_variables}
    loaded.session.save(tmp_path / "2", inputs={"x": x}, outputs={"y": y})
    assert ow.load_model(tmp_path / "2").trainable_variables.keys() == weights.keys()
    theirs = tf.saved_model.load(str(tmp_path / "2")).variables
    assert {v.name[:-2] for v in theirs if v.trainable} == weights.keys()


def test_a_models_assets_are_saved_again_for_tensorflow_too(tmp_path):
    tf = pytest.importorskip("tensorflow")
    (words := tmp_path / "words.txt").write_text("no\nyes\n")
    module = tf.Module()
    module.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1), -1
    )
    module.asset = tf.saved_model.Asset(str(words))
    module.f = tf.function(
        lambda x: {"y": module.table.lookup(x), "path": tf.identity(module.asset)},
        [tf.TensorSpec([], tf.string, "x")],
    )
    tf.saved_model.save(module, tmp_path / "1", module.f)
    for old, new in ("12", "23"):
        model = ow.load_model(tmp_path / old)
        signature = model.signatures["serving_default"]
        model.session.save(
            tmp_path / new, inputs=signature.inputs, outputs=signature.outputs
        )
    frozen = model.session.freeze(model.variables.values())
    frozen.save(tmp_path / "3/frozen.pb")
    moved = (tmp_path / "3").rename(tmp_path / "moved")
    for file in filter(Path.is_file, moved.rglob("*")):
        assert bytes(tmp_path) not in file.read_bytes(), file
    theirs = tf.saved_model.load(str(moved))
    for call in (ow.load_model(moved), theirs.signatures["serving_default"]):
        results = {key: np.asarray(y).item() for key, y in call(x="yes").items()}
        assert results == {"y": 1, "path": bytes(moved / "assets/words.txt")}
