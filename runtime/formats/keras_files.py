"""Says how to export a Keras file, which depends on what it holds and who wrote it."""

from __future__ import annotations

import mmap
import os
import re
from typing import BinaryIO

_EXPORT = 'load_model(path, compile=False).export("folder")'
_KERAS_2 = rb'"batch_input_shape"|"keras_version": "2\.'


def advice(file: BinaryIO) -> str:
    """How to get a SavedModel from a `.keras` or HDF5 file."""
    if os.fstat(file.fileno()).st_size:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content[:4] == b"\x89HDF" and content.find(b"model_config") < 0:
                return (
                    "it has weights but no layers, so build the model in the Keras "
                    "that wrote it, then call model.load_weights(path) and "
                    'model.export("folder")'
                )
            if re.search(_KERAS_2, content):
                return (
                    "Keras 2 wrote it, so install tf_keras and export it with "
                    f"tf_keras.models.{_EXPORT}"
                )
    return f"on the TensorFlow backend, export it with keras.saving.{_EXPORT}"
