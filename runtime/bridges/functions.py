"""`to_torch`, `to_jax` and `to_tensorflow`. Each imports its framework when called."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

from opwright.runtime.building.wrappers import Op
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values.errors import FailedPreconditionError, OperandUsageError

FRAMEWORKS = ("torch", "jax", "tensorflow")

_scope = Scope()  # holds the state of every bridged op


def to_torch(op: type[Op], /) -> Callable[..., Any]:
    """`op` as a function of PyTorch tensors, called as `create` with no scope.

    It gives a tensor, a list for a list output, or a tuple for several outputs. It
    works with autograd, `torch.compile` and `torch.vmap`.
    """
    return _shared(_checked(op, "torch"), "torch")


def to_jax(op: type[Op], /) -> Callable[..., Any]:
    """`op` as a function of JAX arrays, called as `create` with no scope.

    It gives an array, a list for a list output, or a tuple for several outputs. It
    works with `jit`, `grad`, `vmap` and `scan`.
    """
    return _shared(_checked(op, "jax"), "jax")


def to_tensorflow(op: type[Op], /) -> Callable[..., Any]:
    """`op` as a function of TensorFlow's tensors, called as `create` with no scope.

    It gives a tensor, a list for a list output, or a tuple for several outputs. It
    works with `tf.function` and `tf.GradientTape`.
    """
    return _shared(_checked(op, "tensorflow"), "tensorflow")


def bridged(op: type[Op], framework: str, scope: Scope) -> Callable[..., Any]:
    """The function of `op` in `framework`. The eager `scope` holds its state."""
    try:
        importlib.import_module(framework)
    except ImportError as error:
        raise FailedPreconditionError(
            f"to_{framework} needs a package that cannot be imported; install it with "
            f"`pip install {framework}` ({error})"
        ) from None
    module = importlib.import_module(f"{__package__}.{framework}")
    function: Callable[..., Any] = module.function_of(op, scope)
    return function


@cache
def _shared(op: type[Op], framework: str) -> Callable[..., Any]:
    return bridged(op, framework, _scope)


def _checked(op: object, framework: str) -> Any:
    if not (isinstance(op, type) and hasattr(op, "__op_type__")):
        raise OperandUsageError(
            f"to_{framework} takes an op's wrapper class, such as opwright.generated."
            f"Tanh or a function under @ow.op; got {op!r}"
        )
    return op
