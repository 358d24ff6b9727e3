"""Reads another framework's tensor, without importing that framework."""

import sys
from typing import Any

import numpy as np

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
    """`np.asarray`, but a tracer or a tensor that needs a gradient names its bridge."""
    if type(tensor) is np.ndarray:
        return tensor
    if type(tensor).__module__.startswith("keras."):
        tensor = getattr(tensor, "value", tensor)  # a variable would drop its gradient
    if getattr(tensor, "requires_grad", False) and _is_recorded(tensor):
        raise _refusal(tensor, "needs a gradient, which `create` would lose")
    try:
        return np.asarray(tensor)
    except Exception as error:
        if _package_of(tensor) is None:
            raise
        raise _refusal(tensor, "is being traced, or that NumPy cannot read") from error


def _package_of(tensor: Any) -> str | None:
    packages = (each.__module__.partition(".")[0] for each in type(tensor).__mro__)
    return next(filter(_BRIDGES.__contains__, packages), None)


def _is_recorded(tensor: Any) -> bool:
    return _package_of(tensor) == "torch" and sys.modules["torch"].is_grad_enabled()


def _refusal(tensor: Any, problem: str) -> OperandUsageError:
    what, bridge = _BRIDGES[_package_of(tensor) or ""]
    return OperandUsageError(f"got {what} that {problem}; call the op through {bridge}")
