"""The base classes of a generated `Ops` and of its groups."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self, overload

import numpy as np

from opwright.runtime.graph.operand import D, Output, Typed
from opwright.runtime.graph.operation import HasOperation, Operation
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values.errors import OperandUsageError


class OpGroup:
    """A group of ops, as methods that all use one scope."""

    __slots__ = ("_scope",)

    def __init__(self, scope: Scope) -> None:
        if not isinstance(scope, Scope):
            raise OperandUsageError(
                f"{type(self).__name__} takes a Scope, such as ow.Scope(); "
                f"got {type(scope).__name__}"
            )
        self._scope = scope

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in {self._scope!r}>"


class Facade(OpGroup):
    """What every `Ops` has besides its groups: the methods of its scope."""

    __slots__ = ()

    @property
    def scope(self) -> Scope:
        """The scope that every method uses."""
        return self._scope

    def withName(self, name: str) -> Self:
        """The same ops, in `scope.withName(name)`."""
        return type(self)(self._scope.withName(name))

    def withSubScope(self, name: str) -> Self:
        """The same ops, in `scope.withSubScope(name)`."""
        return type(self)(self._scope.withSubScope(name))

    def withControlDependencies(
        self, operations: Iterable[Operation | HasOperation]
    ) -> Self:
        """The same ops, in `scope.withControlDependencies(operations)`."""
        return type(self)(self._scope.withControlDependencies(operations))

    def withDevice(self, device: str) -> Self:
        """The same ops, in `scope.withDevice(device)`."""
        return type(self)(self._scope.withDevice(device))

    with_name = withName
    with_sub_scope = withSubScope
    with_control_dependencies = withControlDependencies
    with_device = withDevice

    @overload
    def constant(self, value: Typed[D], dtype: None = None) -> Output[D]: ...
    @overload
    def constant(self, value: object, dtype: type[D] | np.dtype[D]) -> Output[D]: ...
    @overload
    def constant(self, value: object, dtype: None = None) -> Output[Any]: ...
    def constant(self, value: object, dtype: Any = None) -> Output[Any]:
        """An operand that holds `value`."""
        return self._scope.constant(value, dtype)
