"""RMSNorm as a Keras layer, for whichever backend Keras has."""

import importlib
from typing import Any

import keras

# The generated subpackages are named as Keras names its backends.
_ops = importlib.import_module(f"{__package__}.generated.{keras.backend.backend()}")


class RMSNorm(keras.layers.Layer):
    """Normalizes the last axis, and learns a gain for each position along it."""

    def __init__(self, epsilon: float = 1e-6, **options: Any) -> None:
        super().__init__(**options)
        self.epsilon = epsilon
        # XLA cannot call back into Python from a graph of TensorFlow's.
        self.supports_jit = keras.backend.backend() != "tensorflow"

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.gain = self.add_weight(input_shape[-1:], "ones", name="gain")

    def call(self, x: Any) -> Any:
        return _ops.rms_norm(x, self.gain, epsilon=self.epsilon)
