"""The private names that we use of TensorFlow."""

import weakref
from collections.abc import Sequence
from typing import Any

from tensorflow.core.function.trace_type import default_types
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.eager import record
from tensorflow.python.framework import op_def_registry
from tensorflow.python.ops import gradients_util

op_def = op_def_registry.get
is_recording = record.could_possibly_record
record_operation = record.record_operation
stop_recording = record.stop_recording


def is_watched(tensors: Sequence[Any]) -> bool:
    """Returns whether a tape or a forward accumulator follows any of `tensors`."""
    return bool(gradients_util.PossibleTapeGradientTypes(tensors))


def load_op_list(path: str) -> bytes:
    """Loads a compiled library, and returns the OpList that `load_op_library` hides."""
    return bytes(pywrap_tf_session.TF_GetOpList(pywrap_tf_session.TF_LoadLibrary(path)))


def replace_input(operation: Any, place: int, tensor: Any) -> None:
    """Changes an input of a node, which is the only way to close a loop's cycle."""
    operation._update_input(place, tensor)


def traced_by_identity(value: Any) -> Any:
    """Returns the `TraceType` that `tf.function` gives a plain function."""
    return default_types.Weakref(weakref.ref(value))


def forbid_saving(graph: Any, reason: str) -> None:
    """Makes `tf.saved_model.save` refuse a function's graph, and those around it."""
    while graph.building_function:
        graph.mark_as_unsaveable(reason)
        graph = graph.outer_graph
