"""What has been registered for ops: functions by role, and traits."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from opwright.runtime.ops.dtype_filter import ANY_DTYPE, DTypeFilter

Role: TypeAlias = Literal["kernel", "shape rule", "value rule", "gradient", "composite"]
Routine: TypeAlias = Callable[..., Any]

EVERY_OP = "*"  # traits under this name are the default of a kernel package


class Registration(NamedTuple):
    """A function, or None for the mark that there is none, and where it was written."""

    function: Routine | None
    module: str
    dtypes: DTypeFilter = ANY_DTYPE


class Derived(Protocol):
    """Something worked out from an op's registrations."""

    is_current: bool


_derived: dict[str, weakref.WeakSet[Derived]] = {}


def outdate_with(op: str, derived: Derived) -> None:
    """Clears `derived.is_current` when anything is next registered for `op`."""
    _derived.setdefault(op, weakref.WeakSet()).add(derived)


def _outdate(op: str) -> None:
    for derived in list(_derived.pop(op, ())):
        derived.is_current = False


class Table:
    """Registrations by op, each with its module. Later ones come first in a search."""

    def __init__(self) -> None:
        self._functions: dict[tuple[str, Role], list[Registration]] = {}
        self._traits: dict[str, dict[str, dict[str, Any]]] = {}

    def add(self, op: str, role: Role, new: Registration) -> None:
        """Registers `new`, in place of any that its module gave for its dtypes."""
        self._functions[op, role] = [new] + [
            old
            for old in self._functions.get((op, role), ())
            if (old.module, old.dtypes) != (new.module, new.dtypes)
        ]
        _outdate(op)

    def declare(self, op: str, traits: Mapping[str, Any], module: str) -> None:
        """Adds to the traits of `op`."""
        self._traits.setdefault(op, {}).setdefault(module, {}).update(traits)
        _outdate(op)

    def find(
        self, op: str, role: Role, counts: Callable[[str], bool]
    ) -> Registration | None:
        """The latest registration for any dtype from a module that `counts`."""
        return next((x for x in self.search(op, role, counts) if not x.dtypes), None)

    def search(
        self, op: str, role: Role, counts: Callable[[str], bool]
    ) -> list[Registration]:
        """All from modules that `counts`; first those that are for some dtypes only."""
        found = (x for x in self._functions.get((op, role), ()) if counts(x.module))
        return sorted(found, key=lambda each: not each.dtypes)

    def traits(self, op: str, counts: Callable[[str], bool]) -> dict[str, Any]:
        """The traits that the modules which `counts` have declared."""
        declared = list(self._traits.get(op, {}).items())
        return {k: v for m, each in declared if counts(m) for k, v in each.items()}

    def __iter__(self) -> Iterator[tuple[str, Role, Registration]]:
        for (op, role), found in list(self._functions.items()):
            for each in reversed(found):
                yield op, role, each

    def forget(self, is_gone: Callable[[str], bool]) -> None:
        """Drops what the modules that are gone registered."""
        for (op, role), found in list(self._functions.items()):
            if any(is_gone(each.module) for each in found):
                self._functions[op, role] = [x for x in found if not is_gone(x.module)]
                _outdate(op)
        for op, by_module in list(self._traits.items()):
            for module in list(filter(is_gone, by_module)):
                del by_module[module]
                _outdate(op)


# What each module registered while it was imported. A library collects its own from
# here, since its kernel modules may be imported before it, or serve two libraries.
on_import = Table()
