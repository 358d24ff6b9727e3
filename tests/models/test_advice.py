"""Follows the advice of each error about a model, to the letter."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import opwright as ow
from opwright.codegen.cli.app import app

pytestmark = pytest.mark.slow
BATCH = np.float32([[1, 2, 3]])


def advice_for(path):
    with pytest.raises(ow.OpError) as raised:
        ow.load_model(path)
    return str(raised.value)


def dense(keras):
    return keras.Sequential([keras.Input((3,), name="x"), keras.layers.Dense(2)])


def require_same(model, folder="folder", **options):
    (result,) = ow.load_model(folder, **options)(BATCH).values()
    np.testing.assert_allclose(result, model(BATCH), rtol=1e-5)


@pytest.mark.parametrize("name", ["net.keras", "net.h5", "net.weights.h5"])
@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_a_keras_file(tmp_path, monkeypatch, package, name):
    keras = pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    model = dense(keras)
    model.compile("sgd", lambda y, z: (y - z) ** 2)  # a loss that no loader knows
    (model.save_weights if "weights" in name else model.save)(name)
    names = {package: keras, "path": name, "model": dense(keras)}
    steps = re.findall(r"\w+\.\w+\S*\((?:[^()]|\)\.export\()*\)", advice_for(name))
    for step in steps:
        exec(step, names)
    require_same(model)


def test_a_checkpoint_without_a_graph(tmp_path, monkeypatch):
    keras, tf = pytest.importorskip("keras"), pytest.importorskip("tensorflow")
    monkeypatch.chdir(tmp_path)
    model, rebuilt = dense(keras), dense(keras)
    prefix = tf.train.Checkpoint(model).save("run/ckpt")
    assert 'restore it, and call model.export("folder")' in advice_for("run")
    tf.train.Checkpoint(rebuilt).restore(prefix)
    rebuilt.export("folder")
    require_same(model)


def test_a_missing_op(tmp_path):
    tf = pytest.importorskip("tensorflow")
    module = tf.Module()
    module.scale = tf.Variable(2.0)
    module.f = tf.function(
        lambda x: tf.raw_ops.Snapshot(input=tf.raw_ops.DebugIdentityV2(input=x))
        * module.scale,
        [tf.TensorSpec([1], name="x")],
    )
    tf.saved_model.save(module, tmp_path, module.f)
    with pytest.raises(ow.UnimplementedError, match=r'engine="tensorflow" \(--engine'):
        ow.load_model(tmp_path)(x=[3.0])
    assert ow.load_model(tmp_path, engine="tensorflow")(x=[3.0])["output_0"] == 6
    run, engine = ["run", str(tmp_path)], ["--engine", "tensorflow"]
    assert CliRunner().invoke(app, [*run, "--check"]).exit_code == 1
    assert CliRunner().invoke(app, [*run, "--check", *engine]).exit_code == 0
    assert "[6.]" in CliRunner().invoke(app, [*run, "--feed", "x=[3]", *engine]).output


ON_JAX = """
import keras
model = keras.Sequential([keras.Input((3,), name="x"), keras.layers.Dense(2)])
model.save("net.keras")
model.export("on_jax")
"""


def test_a_model_made_with_jax(tmp_path, monkeypatch):
    keras, _ = pytest.importorskip("keras"), pytest.importorskip("jax")
    monkeypatch.chdir(tmp_path)
    backend = os.environ | {"KERAS_BACKEND": "jax"}
    subprocess.run([sys.executable, "-c", ON_JAX], env=backend, check=True)
    with pytest.raises(ow.UnimplementedError, match=r"JAX.*KERAS_BACKEND=tensorflow"):
        ow.load_model("on_jax")(BATCH)
    model = keras.saving.load_model("net.keras")
    require_same(model, "on_jax", engine="tensorflow")
    model.export("folder")
    require_same(model)
