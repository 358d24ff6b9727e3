"""Builds the benchmark's Keras models, and saves each in the formats that are timed."""

import importlib.util
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common_ops import floats

FEED, FETCH = "x:0", "Identity:0"
_IMAGE = (1, 224, 224, 3)


class Network(NamedTuple):
    """A model, and the shape of its one input."""

    name: str
    work: str
    shape: tuple[int, ...]
    converts: bool = True
    """Whether tf2onnx knows all its ops."""

    def frozen(self, folder: Path) -> Path:
        return folder / f"{self.name}.pb"

    def saved_model(self, folder: Path) -> Path:
        return folder / self.name

    def onnx(self, folder: Path) -> Path:
        return folder / f"{self.name}.onnx"


CONVOLUTIONAL = [
    Network(name, f"{name}, one 224 × 224 image", _IMAGE)
    for name in ("MobileNetV2", "ResNet50", "EfficientNetV2B0")
]
NETWORKS = [
    *CONVOLUTIONAL,
    Network(
        "Transformer", "Transformer, 6 layers, 128 tokens of 384", (1, 128, 384), False
    ),
    Network("LSTM", "Two LSTM layers of 128, 200 steps", (1, 200, 64)),
]


def save(network: Network, folder: Path) -> None:
    """Writes the model, with random weights, unless `folder` has it already."""
    if network.frozen(folder).exists():
        return
    import keras
    import tensorflow as tf
    from tensorflow.python.framework import convert_to_constants

    keras.utils.set_random_seed(0)
    model = _BUILDERS.get(network.name, _application)(keras, network)
    signature = [tf.TensorSpec(network.shape, name="x")]
    model.export(network.saved_model(folder), input_signature=signature, verbose=False)
    traced = tf.function(lambda x: model(x)).get_concrete_function(*signature)
    graph = convert_to_constants.convert_variables_to_constants_v2(
        traced, lower_control_flow=False
    ).graph.as_graph_def()
    frozen = graph.SerializeToString()
    if network.converts and importlib.util.find_spec("tf2onnx"):
        _convert(graph, network.onnx(folder))
    network.frozen(folder).write_bytes(frozen)


def _convert(graph: Any, path: Path) -> None:
    import tf2onnx

    model, _ = tf2onnx.convert.from_graph_def(
        graph, input_names=[FEED], output_names=[FETCH]
    )
    path.write_bytes(model.SerializeToString())


def _application(keras: Any, network: Network) -> Any:
    model = getattr(keras.applications, network.name)(weights=None)
    # Left as they start, the batch norms do nothing and the activations fade to zero,
    # so any engine would agree. One batch gives them real statistics.
    random = np.random.default_rng(0)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.gamma.assign(random.uniform(0.5, 1.0, layer.gamma.shape))
            layer.beta.assign(random.uniform(0.1, 0.5, layer.beta.shape))
    model(floats(2, *network.shape[1:], seed=1), training=True)
    return model


def _transformer(keras: Any, network: Network) -> Any:
    layers, width, heads = keras.layers, network.shape[-1], 12
    x = tokens = keras.Input(network.shape[1:])
    for _ in range(6):
        attended = layers.MultiHeadAttention(heads, width // heads)(x, x)
        x = layers.LayerNormalization()(x + attended)
        hidden = layers.Dense(4 * width, activation="gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(hidden))
    return keras.Model(tokens, x)


def _lstm(keras: Any, network: Network) -> Any:
    steps = keras.Input(network.shape[1:])
    sequence = keras.layers.LSTM(128, return_sequences=True)(steps)
    return keras.Model(steps, keras.layers.LSTM(128)(sequence))


_BUILDERS = {"Transformer": _transformer, "LSTM": _lstm}
