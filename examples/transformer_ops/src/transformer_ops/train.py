"""Trains a small Keras model with RMSNorm in it, on the backend in KERAS_BACKEND."""

import keras
import numpy as np

from transformer_ops.layers import RMSNorm


def train(norm: keras.layers.Layer, epochs: int = 10) -> list[float]:
    """The loss after each epoch of a model that learns the direction of a vector."""
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(250, 4)).astype(np.float32)
    y = x / np.linalg.norm(x, axis=1, keepdims=True)
    dense = keras.layers.Dense
    model = keras.Sequential([keras.Input([4]), dense(8), norm, dense(4)])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    history = model.fit(x, y, epochs=epochs, shuffle=False, verbose=0)
    return list(history.history["loss"])


if __name__ == "__main__":
    first, *_, last = train(RMSNorm())
    print(f"{keras.backend.backend()}: the loss fell from {first:.3f} to {last:.3f}")
