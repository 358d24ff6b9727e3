"""`to_torch`, `to_jax` and `to_tensorflow`. Each imports its framework when called."""

from __future__ import annotations

import enum
import importlib
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from opwright.runtime.bridges import registry, state
from opwright.runtime.bridges.torch import discovery, names
from opwright.runtime.building.wrappers import Op
from opwright.runtime.ops.op_type import OpType, is_wrapper, op_type_of
from opwright.runtime.ops.registry import FRAMEWORKS
from opwright.runtime.values.errors import FailedPreconditionError, OperandUsageError
from opwright.runtime.values.private import NOT_FOR_AUTOGRAPH

IN_A_BODY = "array_api"
"""What `framework_of` returns for the arrays of a composite's body."""

_CONSTANTS = (np.ndarray, np.generic, int, float, complex, str, bytes, type, enum.Enum)
_BY_PACKAGE = {"jaxlib": "jax", **{name: name for name in FRAMEWORKS}}


def to_torch(op: Callable[..., Any], /) -> Callable[..., Any]:
    """Returns `op` as a function of PyTorch tensors, called as `create` with no scope.

    The function returns a tensor, a list for a list output, or a tuple for several
    outputs. It works with autograd, `torch.func`, `torch.compile` and `torch.export`.
    For a stateful op, each call of `to_torch` makes a function with state of its own.
    """
    return _function_of(op, "torch")


def to_jax(op: Callable[..., Any], /) -> Callable[..., Any]:
    """Returns `op` as a function of JAX arrays, called as `create` with no scope.

    The function returns an array, a list for a list output, or a tuple for several
    outputs. It works with `jit`, `grad`, `jvp`, `vmap` and `scan`. A random op takes a
    key as `rng`.
    """
    return _function_of(op, "jax")


def to_tensorflow(op: Callable[..., Any], /) -> Callable[..., Any]:
    """Returns `op` as a function of TensorFlow tensors, called as `create` is.

    The function takes no scope, and returns a tensor, a list for a list output, or a
    tuple for several outputs. It works with `tf.function` and `tf.GradientTape`.
    """
    return _function_of(op, "tensorflow")


def _function_of(op: object, framework: str) -> Callable[..., Any]:
    if not (is_wrapper(op) and not isinstance(op, Op)):
        raise OperandUsageError(
            f"to_{framework} takes an op's wrapper class, such as opwright.generated."
            f"Tanh or a function under @ow.op; got {op!r}"
        )
    op_type = op_type_of(op)
    if op_type.signature.stateful or op_type.signature.composite:
        return _new_function(framework, op_type, state.FunctionState())
    return _default_function(op_type, framework)


def _default_function(op_type: OpType, framework: str) -> Callable[..., Any]:
    return registry.default_function(
        op_type, framework, partial(_new_function, framework)
    )


def _new_function(
    framework: str, op_type: OpType, kept: state.FunctionState
) -> Callable[..., Any]:
    function: Callable[..., Any] = module_for(framework).function_of(op_type, kept)
    return function


def module_for(framework: str) -> ModuleType:
    """Imports a framework, and returns the module of its bridge."""
    try:
        importlib.import_module(framework)
    except ImportError as error:
        raise FailedPreconditionError(
            f"to_{framework} needs a package that cannot be imported; install it with "
            f"`pip install {framework}` ({error})"
        ) from None
    module = "torch.function" if framework == "torch" else framework
    return importlib.import_module(f"{__package__}.{module}")


def expose(function: Any, name: str) -> str:
    """Prepares an `@ow.op` function for the frameworks. Returns a key for `call_in`."""
    op_type, module = op_type_of(function), function.__module__
    is_top_level = "<locals>" not in function.__qualname__
    names.add(op_type, module, name, replaces=is_top_level)
    discovery.publish(module)

    # Dynamo limits the compilations of each code object, which all ops would share.
    function.__code__ = function.__code__.replace(co_name=function.__name__)

    def tracing_type(context: Any) -> Any:
        """Without this, `tf.function` replaces an argument by its `__wrapped__`."""
        from opwright.runtime.values.private import tensorflow as private

        return private.traced_by_identity(function)

    vars(function).update(NOT_FOR_AUTOGRAPH, __tf_tracing_type__=tracing_type)
    return registry.key_of(op_type)


# Dynamo traces the next two functions, so they stay plain and change no global state.


def framework_of(values: Iterable[Any]) -> str | None:
    """Returns the name of the framework of the first tensor among `values`."""
    for value in values:
        if isinstance(value, (list, tuple)):
            if found := framework_of(value):
                return found
        elif value is not None and not isinstance(value, _CONSTANTS):
            if type(value).__module__.startswith("opwright.runtime.array_api"):
                return IN_A_BODY
            for base in type(value).__mro__ if hasattr(value, "shape") else ():
                package = base.__module__.partition(".")[0]
                if package == "keras":
                    package = sys.modules["keras"].backend.backend()
                if package in _BY_PACKAGE:
                    return _BY_PACKAGE[package]
    return None


def call_in(
    framework: str,
    op_type: OpType,
    key: str,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
) -> Any:
    """Calls an `@ow.op` function through the bridge to `framework`."""
    if framework != "torch":
        return _default_function(op_type, framework)(*arguments, **keywords)
    from opwright.runtime.bridges.torch.function import call

    return op_type.signature.pack(call(key, "", *arguments, **keywords))
