"""The base classes of a generated `Ops` and of its groups."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from opwright.runtime.building.suggestions import closest_method
from opwright.runtime.graph.operand import D, Output, Typed
from opwright.runtime.graph.operation import HasOperation, Operation
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values.errors import OperandUsageError


class OpGroup:
    """A group of ops, as methods that all use one scope."""

    __slots__ = ("_scope",)

    def __init_subclass__(cls, group: str = "") -> None:
        """Names the class and its methods `ops.group.name`, for Python's errors."""
        super().__init_subclass__()
        if group:
            cls.__name__ = f"ops.{group}"
            for name, member in vars(cls).items():
                if type(member) is FunctionType:
                    member.__qualname__ = f"ops.{group}.{name}"

    def __init__(self, scope: Scope) -> None:
        if not isinstance(scope, Scope):
            raise OperandUsageError(
                f"{type(self).__name__} takes a Scope, such as ow.Scope(); "
                f"got {type(scope).__name__}"
            )
        self._scope = scope

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in {self._scope!r}>"

    if not TYPE_CHECKING:  # or type checkers would accept any method

        def __getattr__(self, name):
            try:
                return object.__getattribute__(self, name)
            except AttributeError as error:
                is_public = not name.startswith("_")
                if not (is_public and (method := closest_method(name, self))):
                    raise
                raise AttributeError(f"{error}; did you mean ops.{method}?") from None


class _PendingMethod:
    """A descriptor that imports a group's method on first use."""

    def __init__(self, find: Callable[[], Any]) -> None:
        self._find = find

    def __get__(self, instance: object, owner: type) -> Any:
        return self._find().__get__(instance, owner)


def lazy_families(package: str, methods: Mapping[str, Iterable[str]]) -> type[OpGroup]:
    """A base class with the methods of several, each imported when first needed.

    `methods` gives the names in each "module.Class" of `package`.
    """

    def load(path: str) -> None:
        module, _, title = path.rpartition(".")
        family = getattr(importlib.import_module(f".{module}", package), title)
        for name, member in vars(family).items():
            if not name.startswith("__"):
                setattr(Families, name, member)
        for name in set(methods[path]) - vars(family).keys():  # a template left it out
            with suppress(AttributeError):
                delattr(Families, name)

    def find(path: str, name: str) -> Any:
        load(path)
        return getattr(Families, name)

    class Families(OpGroup):
        __slots__ = ()

        def __getattr__(self, name: str) -> Any:
            """Finds members that a user's template has added to one of the classes."""
            for path in () if name.startswith("__") else methods:
                load(path)
            return super().__getattr__(name)  # type: ignore[misc]

    for path, names in methods.items():
        for name in names:
            setattr(Families, name, _PendingMethod(partial(find, path, name)))
    return Families


class Facade(OpGroup):
    """The base class of every `Ops`, with the methods of its scope."""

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


def facade_of(create: Callable[..., Any], endpoints: Iterable[str]) -> type[Facade]:
    """An `Ops` class for one op, with a method at each dotted endpoint."""

    def method(group: OpGroup, /, *arguments: Any, **keywords: Any) -> Any:
        return create(group._scope, *arguments, **keywords)

    def members(paths: list[list[str]]) -> dict[str, Any]:
        found: dict[str, Any] = {path[0]: method for path in paths if len(path) == 1}
        for name in {path[0] for path in paths if len(path) > 1}:
            below = [path[1:] for path in paths if path[1:] and path[0] == name]
            group = type(name, (OpGroup,), members(below))
            found[name] = property(partial(_subgroup, group))
        return found

    return type("Ops", (Facade,), members([each.split(".") for each in endpoints]))


def _subgroup(group: type[OpGroup], outer: OpGroup) -> OpGroup:
    return group(outer._scope)
