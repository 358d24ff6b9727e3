"""The function that `to_torch` gives, as Dynamo, pickle and users see it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from opwright.runtime.bridges import registry, state
from opwright.runtime.bridges.bridge import bridge_of
from opwright.runtime.bridges.state import FunctionState, state_named
from opwright.runtime.bridges.torch import calling, discovery, names, operators
from opwright.runtime.bridges.torch.calling import FRAMEWORK
from opwright.runtime.bridges.torch.shortcut import Shortcut
from opwright.runtime.bridges.torch.tensors import is_tracing
from opwright.runtime.ops.op_type import OpType
from opwright.runtime.values.errors import require
from opwright.runtime.values.private import torch as private


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def call(key: str, token: str, /, *arguments: Any, **keywords: Any) -> list[Any]:
    """Runs an op, and returns a tensor or a list for each public output.

    Dynamo does not look inside. The strings stand for the op and for its state.
    """
    bridge = bridge_of(op_type := registry.op_with(key), FRAMEWORK)
    if not (torch.compiler.is_compiling() if bridge.is_native else is_tracing()):
        cache = registry.cache_of(op_type)
        shortcut = cache.get(Shortcut) or cache.setdefault(Shortcut, Shortcut(bridge))
        if results := shortcut.call(arguments, keywords):
            return list(results)
    kept = state_named(token) if token else state.DEFAULT
    return operators.apply(bridge, *bridge.read(arguments, keywords), kept)


private.hide_from_dynamo(call)


class _Function:
    def __init__(self, op_type: OpType, kept: FunctionState) -> None:
        self._bridge, self._kept = bridge_of(op_type, FRAMEWORK), kept
        self._signature = op_type.signature
        self._key, self._token = registry.key_of(op_type), kept.token
        self._bridge.describe(self)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        results = call(self._key, self._token, *arguments, **keywords)
        return self._signature.pack(results)

    def __repr__(self) -> str:
        return f"to_torch({self._signature.name})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a module that holds this function gets a copy of its state."""
        values = self._kept.locals if self._token else None
        return _restored, (self._bridge.op_type, values)

    def custom_op(self, /, *arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        """Returns the operator that runs a call's kernel, and its arguments.

        Pass both to `torch.library.opcheck`.
        """
        require(not self._bridge.is_native, f"{self!r} has no operator for a kernel")
        given = self._bridge.read(arguments, keywords)
        _, computation, tensors = self._bridge.prepare(*given, self._kept)
        return calling.operator_call(computation, tensors)


def _restored(op_type: OpType, values: Any) -> Callable[..., Any]:
    if values is None:
        return registry.default_function(op_type, "torch", function_of)
    kept = FunctionState()
    kept.locals.update({key: dict(each) for key, each in values.items()})
    return function_of(op_type, kept)


def function_of(op_type: OpType, kept: FunctionState) -> Callable[..., Any]:
    """Returns an op as a function of PyTorch tensors."""
    discovery.publish(names.module_of(op_type.library))
    return _Function(op_type, kept)
