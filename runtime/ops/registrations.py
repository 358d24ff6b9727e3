"""The table in which a library keeps its ops' functions and traits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from opwright.runtime.ops.dtype_filter import ANY_DTYPE, DTypeFilter
from opwright.runtime.values.weak import WeakIdentityMap

Role: TypeAlias = Literal[
    "kernel",
    "framework kernel",
    "shape rule",
    "value rule",
    "gradient",
    "vjp",
    "jvp",
    "composite",
]
Routine: TypeAlias = Callable[..., Any]
Selector: TypeAlias = Callable[[str, str], bool]  # takes an op's name and a module's

EVERY_OP = "*"  # traits under this name are the default of a kernel package


class Registration(NamedTuple):
    """A function, or None to say that there is none, and the registering module."""

    function: Routine | None
    module: str
    dtypes: DTypeFilter = ANY_DTYPE
    target: tuple[str, str | None] | None = None
    """The framework and device of a framework kernel."""


class Cached(Protocol):
    """A value computed from an op's registrations."""

    is_current: bool


_cached: dict[str, WeakIdentityMap[Cached, None]] = {}


def invalidate_with(op: str, cached: Cached) -> None:
    """Clears `cached.is_current` when anything is next registered for `op`."""
    _cached.setdefault(op, WeakIdentityMap())[cached] = None


def _invalidate(op: str) -> None:
    for cached in list(_cached.pop(op, ())):
        cached.is_current = False


class RegistrationTable:
    """Functions by op and role, and traits by op. Each entry knows its module."""

    def __init__(self) -> None:
        self._functions: dict[tuple[str, Role], list[Registration]] = {}
        self._traits: dict[str, dict[str, dict[str, Any]]] = {}

    def add(self, op: str, role: Role, new: Registration) -> None:
        """Adds `new`, replacing its module's function for the same dtypes or device."""
        others = (old for old in self.functions(op, role) if old[1:] != new[1:])
        self._functions[op, role] = [new, *others]
        _invalidate(op)

    def declare(self, op: str, traits: Mapping[str, Any], module: str) -> None:
        """Adds to the traits of `op`."""
        self._traits.setdefault(op, {}).setdefault(module, {}).update(traits)
        _invalidate(op)

    def functions(self, op: str, role: Role) -> list[Registration]:
        """The registrations for `op` in `role`, latest first."""
        return self._functions.get((op, role), [])

    def traits(self, op: str) -> Mapping[str, Mapping[str, Any]]:
        """The traits of `op`, by the module that declared them."""
        return self._traits.get(op, {})

    def __iter__(self) -> Iterator[tuple[str, Role, Registration]]:
        for (op, role), found in list(self._functions.items()):
            for each in reversed(found):
                yield op, role, each

    def copy_from(self, other: RegistrationTable, selects: Selector) -> None:
        """Adds the selected entries of `other`."""
        for op, role, each in other:
            if selects(op, each.module):
                self.add(op, role, each)
        for op, by_module in list(other._traits.items()):
            for module, traits in list(by_module.items()):
                if selects(op, module):
                    self.declare(op, traits, module)

    def remove(self, selects: Selector) -> None:
        """Drops the selected entries."""
        for op, role, each in self:
            if selects(op, each.module):
                self._functions[op, role] = [
                    x for x in self._functions[op, role] if x is not each
                ]
                _invalidate(op)
        for op, by_module in list(self._traits.items()):
            for module in [each for each in by_module if selects(op, each)]:
                del by_module[module]
                _invalidate(op)


# What was registered by name in a kernel package, or for an op that no library had. A
# new library takes its entries from here, since its kernels may be imported before it,
# or serve two libraries. Gradients for `gradient_override_map` stay here.
by_name = RegistrationTable()
