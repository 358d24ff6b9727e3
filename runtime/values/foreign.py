"""Reads another framework's tensor, without importing that framework."""

import sys
from typing import Any

import numpy as np

from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OperandUsageError

# By the package that defines a tensor's class: what it is, and the bridge for it.
_BRIDGES = {
    "torch": ("a PyTorch tensor", "ow.to_torch(op)"),
    "jax": ("a JAX tracer", "ow.to_jax(op)"),
    "tensorflow": ("a TensorFlow tensor", "ow.to_tensorflow(op)"),
    "keras": (
        "a Keras tensor",
        "the backend's bridge, such as ow.to_jax(op), in a layer",
    ),
}


def values_of(tensor: Any) -> Array:
    """Converts to an array. A framework's tensor gives a read-only view.

    An in-place op then copies it first, and never changes it behind the framework's
    back. If it is traced or differentiated, the error names its bridge.
    """
    if type(tensor) is np.ndarray or _package_of(tensor) is None:
        return np.asarray(tensor)
    if type(tensor).__module__.startswith("keras."):
        tensor = getattr(tensor, "value", tensor)  # a variable would drop its gradient
    if _is_recorded(tensor):
        raise _refusal(
            tensor, "is being differentiated or traced, which `create` loses"
        )
    try:
        return read_only(np.asarray(tensor))
    except Exception as error:
        raise _refusal(tensor, "is being traced, or that NumPy cannot read") from error


def _package_of(tensor: Any) -> str | None:
    packages = (each.__module__.partition(".")[0] for each in type(tensor).__mro__)
    return next(filter(_BRIDGES.__contains__, packages), None)


def _is_recorded(tensor: Any) -> bool:
    package = _package_of(tensor)
    if package == "torch":
        torch = sys.modules["torch"]
        return bool(
            (tensor.requires_grad and torch.is_grad_enabled())
            or torch.jit.is_tracing()
            or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
        )
    if package == "tensorflow":
        from opwright.runtime.values.private import tensorflow as private

        tf = sys.modules["tensorflow"]
        if private.is_recording() and isinstance(tensor, tf.Tensor | tf.Variable):
            return private.is_watched([tf.convert_to_tensor(tensor)])
    return False


def _refusal(tensor: Any, problem: str) -> OperandUsageError:
    what, bridge = _BRIDGES[_package_of(tensor) or ""]
    return OperandUsageError(f"got {what} that {problem}; call the op through {bridge}")
