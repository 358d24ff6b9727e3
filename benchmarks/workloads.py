"""Models whose sizes are unknown until they are called, and requests for them."""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common_ops import Array, floats, integers

Request = dict[str, Array]
_VOCABULARY = 2000


class Workload(NamedTuple):
    """`export` writes a SavedModel. `requests` gives the same endless series."""

    name: str
    work: str
    export: Callable[[Path], None]
    requests: Callable[[], Iterator[Request]]
    cycle: int = 1
    """Any so many consecutive requests are about the same amount of work."""
    tolerance: float = 1e-4

    def save(self, folder: Path) -> None:
        """Writes the model, with random weights, unless `folder` has it already."""
        if not (folder / self.name / "saved_model.pb").exists():
            self.export(folder / self.name)


def _export(path: Path, function: Any, weights: Any, **inputs: Any) -> None:
    import tensorflow as tf

    specs = [tf.TensorSpec(*spec, name=name) for name, spec in inputs.items()]
    module = tf.Module()
    module.weights = [getattr(each, "_value", each) for each in weights]
    traced = tf.function(function, input_signature=specs, autograph=False)
    tf.saved_model.save(module, str(path), traced.get_concrete_function())


def _export_keras(path: Path, model: Any) -> None:
    spec = model.input.shape, model.input.dtype
    _export(path, lambda x: {"y": model(x)}, model.weights, x=spec)


def _encoder(policy: str, path: Path) -> None:
    import keras
    import tensorflow as tf

    class Places(keras.Layer):  # type: ignore[misc]
        def call(self, ids: Any) -> Any:
            return tf.range(tf.shape(ids)[1])[None]

    keras.utils.set_random_seed(0)
    layers, width, heads = keras.layers, 128, 4
    keras.config.set_dtype_policy(policy)
    try:
        ids = keras.Input([None], dtype="int32")
        places = Places()(ids)
        x = layers.Embedding(_VOCABULARY, width)(ids)
        x += layers.Embedding(512, width)(places)
        for _ in range(4):
            attended = layers.MultiHeadAttention(heads, width // heads)(x, x)
            x = layers.LayerNormalization()(x + attended)
            hidden = layers.Dense(4 * width, activation="gelu")(x)
            x = layers.LayerNormalization()(x + layers.Dense(width)(hidden))
        model = keras.Model(ids, layers.Identity(dtype="float32")(x))
    finally:
        keras.config.set_dtype_policy("float32")
    _export_keras(path, model)


def _sentences(batch: int) -> Iterator[Request]:
    """Every length from 6 to 160 in turn, spread so that any 12 cover the range."""
    for number in itertools.count():
        yield {"x": integers(_VOCABULARY, batch, 6 + number * 64 % 155, seed=number)}


def _convolutional(path: Path) -> None:
    import keras

    keras.utils.set_random_seed(0)
    layers = keras.layers

    def block(x: Any, layer: Any) -> Any:
        return layers.ReLU()(layers.BatchNormalization()(layer(x)))

    images = keras.Input([None, None, 3])
    x = block(images, layers.Conv2D(32, 3, 2, "same"))
    for width in 32, 64, 128:
        x = block(x, layers.Conv2D(width, 3, padding="same"))
        x += block(x, layers.SeparableConv2D(width, 3, padding="same"))
        x = layers.MaxPooling2D()(x)
    y = layers.Dense(10)(layers.GlobalAveragePooling2D()(x))
    _export_keras(path, keras.Model(images, y))


def _images() -> Iterator[Request]:
    """Sides from 64 to 192. No size comes twice in 16,383 requests."""
    pixels = floats(192 * 192 * 3)
    for number in itertools.count():
        shape = 1, 64 + number * 53 % 129, 64 + number * 74 % 127, 3
        yield {"x": pixels[: np.prod(shape)].reshape(shape)}


def _volumetric(path: Path) -> None:
    import keras

    keras.utils.set_random_seed(0)
    layers = keras.layers
    x = volumes = keras.Input([None, None, None, 1])
    for width in 16, 32, 64:
        x = layers.Conv3D(width, 3, padding="same")(x)
        x = layers.MaxPooling3D()(layers.ReLU()(layers.BatchNormalization()(x)))
    y = layers.Dense(10)(layers.GlobalAveragePooling3D()(x))
    _export_keras(path, keras.Model(volumes, y))


def _volumes() -> Iterator[Request]:
    return itertools.cycle([{"x": floats(1, n, 32, 32, 1)} for n in (24, 32, 40, 48)])


def _decoder(path: Path) -> None:
    import tensorflow as tf

    width, heads, depth = 256, 4, 4
    variables: list[Any] = []

    def weights(*shape: int) -> Any:
        value = floats(*shape, seed=len(variables)) / np.float32(shape[0] ** 0.5)
        variables.append(tf.Variable(value))
        return variables[-1]

    def normalized(x: Any) -> Any:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5)

    words, places = weights(_VOCABULARY, width), weights(512, width)
    head = weights(width, _VOCABULARY)
    sizes = (width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)
    blocks = [[weights(*size) for size in sizes] for _ in range(depth)]

    def step(t: Any, token: Any, tokens: Any, cache: Any) -> Any:
        x, grown = tf.gather(words, token) + tf.gather(places, t), []
        for (qkv, out, up, down), (keys, values) in zip(blocks, cache, strict=True):
            parts = tf.reshape(normalized(x) @ qkv, [-1, 3 * heads, 1, width // heads])
            query, key, value = tf.split(parts, 3, 1)
            keys, values = tf.concat([keys, key], 2), tf.concat([values, value], 2)
            scores = tf.matmul(query, keys, transpose_b=True) / (width // heads) ** 0.5
            x += tf.reshape(tf.nn.softmax(scores) @ values, [-1, width]) @ out
            x += tf.nn.gelu(normalized(x) @ up) @ down
            grown.append((keys, values))
        token = tf.argmax(normalized(x) @ head, -1, tf.int32)
        return t + 1, token, tf.concat([tokens, token[:, None]], 1), grown

    def decode(x: Any, count: Any) -> dict[str, Any]:
        empty = tf.zeros([tf.shape(x)[0], heads, 0, width // heads])
        any_length = tf.TensorShape([None, heads, None, width // heads])
        shapes = [*map(tf.TensorShape, ([], [None], [None, None]))]
        ends = tf.while_loop(
            lambda t, *_: t < count,
            step,
            (0, x, x[:, None], [(empty, empty)] * depth),
            (*shapes, [(any_length, any_length)] * depth),
        )
        return {"y": ends[2]}

    _export(path, decode, variables, x=([None], "int32"), count=([], "int32"))


def _prompts() -> Iterator[Request]:
    for token in itertools.cycle(range(_VOCABULARY)):
        yield {"x": np.array([token], np.int32), "count": np.array(64, np.int32)}


def _dynamic_rnn(path: Path) -> None:
    import tensorflow as tf
    from tensorflow.python.keras.layers.legacy_rnn import rnn_cell_impl as cells

    v1 = tf.compat.v1
    v1.disable_control_flow_v2()  # which gives frames and TensorArrays
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            v1.set_random_seed(0)
            x = v1.placeholder(tf.float32, [None, None, 64])
            lengths = v1.placeholder(tf.int32, [None])
            cell = cells.MultiRNNCell([cells.LSTMCell(128), cells.GRUCell(128)])
            y, _ = v1.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32)
            session.run(v1.global_variables_initializer())
            inputs = {"x": x, "lengths": lengths}
            v1.saved_model.simple_save(session, str(path), inputs, {"y": y})
    finally:
        v1.enable_control_flow_v2()


def _sequences() -> Iterator[Request]:
    features = floats(4 * 120, 64)
    for number in itertools.count():
        steps = 40 + number % 4 * 20 + number // 4 % 20
        lengths = integers(steps, 4, seed=number) + 1
        lengths[0] = steps
        yield {"x": features[: 4 * steps].reshape(4, steps, 64), "lengths": lengths}


def _speech(path: Path) -> None:
    import tensorflow as tf

    hidden = tf.Variable(floats(5, 40, 128) / 20)
    letters = tf.Variable(floats(128, 29, seed=1) / 2)

    def recognize(x: Any) -> dict[str, Any]:
        power = tf.abs(tf.signal.stft(x, 400, 160, 512)) ** 2
        bands = tf.signal.linear_to_mel_weight_matrix(40, 257, 16_000, 20, 7600)
        features = tf.math.log(tf.tensordot(power, bands, 1) + 1e-6)
        features -= tf.reduce_mean(features, 1, keepdims=True)
        logits = tf.nn.relu(tf.nn.conv1d(features, hidden, 2, "SAME")) @ letters
        batch, steps = tf.shape(logits)[0], tf.shape(logits)[1]
        (best,), scores = tf.nn.ctc_beam_search_decoder(
            tf.transpose(logits, [1, 0, 2]), tf.fill([batch], steps), beam_width=16
        )
        return {"letters": tf.sparse.to_dense(best), "scores": scores}

    _export(path, recognize, [hidden, letters], x=([None, None], "float32"))


def _recordings() -> Iterator[Request]:
    samples = floats(1, 80_000)
    for number in itertools.count():
        yield {"x": samples[:, : 16_000 * (1 + number % 4) + number * 37 % 16_000]}


def _encoding(name: str, work: str, policy: str, batch: int) -> Workload:
    tolerance = {"mixed_float16": 1e-2, "mixed_bfloat16": 1e-1}.get(policy, 1e-4)
    export = functools.partial(_encoder, policy)
    requests = functools.partial(_sentences, batch)
    return Workload(name, work, export, requests, 12, tolerance)


ENCODER = _encoding("encoder", "Transformer encoder, 6 to 160 tokens", "float32", 1)
FLOAT16 = _encoding("float16", "The encoder in float16, batch 4", "mixed_float16", 4)
BFLOAT16 = _encoding("bfloat16", "The same in bfloat16", "mixed_bfloat16", 4)
IMAGES = Workload(
    "images", "Convolutional network, a new size each time", _convolutional, _images, 12
)
DECODER = Workload("decoder", "Greedy decoding of 64 tokens", _decoder, _prompts)
FOR_OPENVINO = [
    ENCODER,
    IMAGES,
    DECODER,
    FLOAT16,
    Workload("volumes", "3-D convolutional network", _volumetric, _volumes, 4),
]
WORKLOADS = [
    *FOR_OPENVINO,
    Workload(
        "dynamic_rnn",
        "dynamic_rnn with sequence lengths",
        _dynamic_rnn,
        _sequences,
        4,
    ),
    Workload("speech", "STFT and CTC beam search", _speech, _recordings, 4),
]
