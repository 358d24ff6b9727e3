import importlib.util
import os
import subprocess
import sys

import pytest

# Keras chooses its backend once, so each gets a process.
PROGRAM = """
import keras
import numpy as np
from transformer_ops.layers import RMSNorm
from transformer_ops.train import train

ours, theirs = RMSNorm(), keras.layers.RMSNormalization(epsilon=1e-6)
losses = train(ours)
assert losses[-1] < losses[0] / 10
np.testing.assert_allclose(losses, train(theirs), rtol=1e-3)
np.testing.assert_allclose(ours.get_weights(), theirs.get_weights(), rtol=1e-3)
"""


@pytest.mark.parametrize("backend", ["torch", "jax", "tensorflow"])
def test_the_model_trains_as_with_the_layer_of_keras(backend):
    if not all(map(importlib.util.find_spec, ("keras", backend))):
        pytest.skip(f"needs keras and {backend}")
    settings = {"KERAS_BACKEND": backend, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(
        [sys.executable, "-c", PROGRAM], env=os.environ | settings, check=True
    )
