"""The rows that run a frozen Keras model on one image."""

import functools
from pathlib import Path

import numpy as np

from benchmarks.common_ops import floats
from benchmarks.rows import OURS, TENSORFLOW, Row, Run, Target

_IMAGE = (1, 224, 224, 3)
_FEED, _FETCH = "image:0", "Identity:0"


def freeze(name: str, path: Path) -> None:
    """Saves a Keras application, with random weights, as a frozen graph."""
    import keras
    import tensorflow as tf
    from tensorflow.python.framework import convert_to_constants

    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(weights=None)
    # Left as they start, the batch norms do nothing and the activations fade to zero,
    # so any engine would agree. One batch gives them real statistics.
    random = np.random.default_rng(0)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.gamma.assign(random.uniform(0.5, 1.0, layer.gamma.shape))
            layer.beta.assign(random.uniform(0.1, 0.5, layer.beta.shape))
    model(floats(2, *_IMAGE[1:], seed=1), training=True)
    traced = tf.function(lambda image: model(image))
    frozen = convert_to_constants.convert_variables_to_constants_v2(
        traced.get_concrete_function(tf.TensorSpec(_IMAGE))
    )
    path.write_bytes(frozen.graph.as_graph_def().SerializeToString())


def _tensorflow(name: str, folder: Path) -> Run:
    import tensorflow as tf

    path = folder / f"{name}.pb"
    freeze(name, path)
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(
            tf.compat.v1.GraphDef.FromString(path.read_bytes()), name=""
        )
    session = tf.compat.v1.Session(graph=graph)
    return functools.partial(session.run, _FETCH, {_FEED: floats(*_IMAGE)})


def _ours(name: str, folder: Path) -> Run:
    import opwright as ow

    session = ow.Session(ow.Graph.load(folder / f"{name}.pb"))
    return functools.partial(session.run, _FETCH, {_FEED: floats(*_IMAGE)})


MODELS = [
    Row(
        name,
        f"Frozen {name}, one 224 × 224 image",
        {
            TENSORFLOW: functools.partial(_tensorflow, name),
            OURS: functools.partial(_ours, name),
        },
        Target(tensorflow=2.0),
    )
    for name in ("MobileNetV2", "ResNet50")
]
