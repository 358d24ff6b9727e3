"""A library is a generated package of ops together with its package of kernels."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

from opwright.runtime.ops.registrations import (
    EVERY_OP,
    Registration,
    Role,
    Table,
    on_import,
)
from opwright.runtime.values.errors import InternalError, InvalidArgumentError

ENTRY_POINT_GROUP = "opwright.libraries"
LOADED_PREFIX = "opwright_loaded_"
_BUILTIN_ENTRY_POINT = "opwright"
_BUILTIN_KERNELS = "opwright.runtime.kernels"
_BUILTIN_PACKAGE = "opwright.generated"

_imported: dict[str, Library] = {}


class Library:
    """Registers the generated `package`; `ops` says where in it each class is."""

    def __init__(
        self,
        package: str,
        *,
        kernels: str | None = None,
        ops: Mapping[str, str],
        made_by: Mapping[str, str] | None = None,
    ) -> None:
        self.package = package
        self.kernels = kernels
        self.ops = ops
        self.made_by = made_by or {}
        self.overrides = Table()
        """What was written for this library outside its kernel package."""
        _imported.pop(package, None)
        _imported[package] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.package,)

    def __repr__(self) -> str:
        return f"<Library {self.package} with {len(self.ops)} ops>"

    @property
    def is_builtin(self) -> bool:
        return (self.package, self.kernels) == (_BUILTIN_PACKAGE, _BUILTIN_KERNELS)

    @property
    def is_loaded(self) -> bool:
        """Whether `load_ops` made it, so that its name means nothing elsewhere."""
        return self.package.startswith(LOADED_PREFIX)

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(self.package)

    def classes(self) -> dict[str, str]:
        """The relative module of each generated class, by the name of the class."""
        paths = (path.rpartition(".") for path in self.ops.values())
        return {name: f".{module}" for module, _, name in paths}

    def wrapper(self, op: str) -> Any:
        """The generated class of `op`."""
        module, _, name = f"{self.package}.{self.ops[op]}".rpartition(".")
        return getattr(importlib.import_module(module), name)

    def holds(self, module: str) -> bool:
        """Whether `module` is part of this library's kernel package."""
        return self.kernels is not None and is_within(module, self.kernels)

    def find(self, op: str, role: Role) -> Registration | None:
        """The registration in force for an op, whatever the dtypes."""
        return next((each for each in self.search(op, role) if not each.dtypes), None)

    def search(self, op: str, role: Role) -> Iterator[Registration]:
        """The registrations for an op, each before those that it takes the place of.

        One that was written elsewhere, as in a notebook, comes before the library's
        own, even if that was imported later. Last comes one from a plain module that
        was imported before the library.
        """
        yield from self.overrides.search(op, role, self._may_override)
        yield from on_import.search(op, role, self.holds)
        yield from on_import.search(op, role, self._is_unclaimed)

    def traits(self, op: str, kernel: Registration | None) -> dict[str, Any]:
        """The traits of `kernel`. One that is replaced takes its promises along."""
        own = on_import.traits(EVERY_OP, self.holds) | on_import.traits(op, self.holds)
        if kernel is None or not self.holds(kernel.module):
            own = {"calls": own["calls"]} if "calls" in own else {}
        unclaimed = on_import.traits(op, self._is_unclaimed)
        return unclaimed | own | self.overrides.traits(op, self._may_override)

    def _may_override(self, module: str) -> bool:
        """A module turns out to be another library's if it was imported before that."""
        return not any(each.holds(module) for each in imported() if each is not self)

    def _is_unclaimed(self, module: str) -> bool:
        if self.is_builtin or is_within(module, _BUILTIN_KERNELS):
            return False
        return not any(each.holds(module) for each in imported())

    def kernel_module(self, family: str | None) -> str | None:
        """The name of the module that mirrors a family's definition file."""
        return f"{self.kernels}.{family}" if self.kernels and family else self.kernels

    def import_kernels(self, family: str | None) -> None:
        """Imports a family's kernel module, or as much of its path as exists."""
        module = self.kernel_module(family)
        if module is None:
            return
        try:
            importlib.import_module(module)
        except Exception as error:
            absent = error.name if isinstance(error, ModuleNotFoundError) else None
            if absent is None or not is_within(module, absent):
                cause = f"{type(error).__name__}: {error}"
                raise InternalError(f"importing {module} raised {cause}") from error


def _unpickled(package: str) -> Library:
    if package.startswith(LOADED_PREFIX) and package not in _imported:
        raise InvalidArgumentError(
            "this holds an op that was defined while another process ran; generate "
            "its library and import that, or define the op here first"
        )
    return as_library(package)


def is_within(module: str, package: str) -> bool:
    """Whether `module` is `package` or lies below it."""
    return f"{module}.".startswith(f"{package}.")


def imported() -> list[Library]:
    """Every library imported so far."""
    return list(_imported.values())


def owner_of(module: str) -> Library:
    """The library whose generated package holds `module`."""
    package = module
    while package and package not in _imported:
        package = package.rpartition(".")[0]
    if not package:
        raise InternalError(f"{module} must be imported through its generated package")
    return _imported[package]


def is_kernel_module(module: str) -> bool:
    """Whether a library's kernel package holds `module`; it is imported if need be."""
    if is_within(module, _BUILTIN_KERNELS):
        return True
    if not any(each.holds(module) for each in imported()):
        _import_installed(module.partition(".")[0])
    return any(each.holds(module) for each in imported())


@cache
def _import_installed(top_package: str) -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        if is_within(entry.module, top_package):
            with suppress(ImportError):  # it may not have been generated yet
                entry.load()


def builtin() -> Library:
    """The library of built-in ops, which is imported on first need."""
    if _BUILTIN_PACKAGE not in _imported:
        from importlib.metadata import entry_points

        for entry in entry_points(group=ENTRY_POINT_GROUP, name=_BUILTIN_ENTRY_POINT):
            entry.load()
    if _BUILTIN_PACKAGE not in _imported:
        raise InternalError("the built-in ops are missing; reinstall opwright")
    return _imported[_BUILTIN_PACKAGE]


def installed() -> list[Library]:
    """The users' libraries that announce themselves by an entry point."""
    from importlib.metadata import entry_points

    entries = sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda e: e.name)
    return [as_library(e.load()) for e in entries if e.name != _BUILTIN_ENTRY_POINT]


def as_library(value: Any) -> Library:
    """The library that a generated package, its name, or an op's class stands for."""
    if isinstance(value, str):
        try:
            value = importlib.import_module(value)
        except (ImportError, ValueError, TypeError) as error:
            raise InvalidArgumentError(f"library {value!r}: {error}") from None
    library = getattr(value, "__library__", value)
    if isinstance(value, type) and hasattr(value, "__op_type__"):
        library = value.__op_type__.library
    if not isinstance(library, Library):
        raise InvalidArgumentError(
            f"got {value!r} as a library; it must be a generated package or its name, "
            "or an op's class"
        )
    return library
