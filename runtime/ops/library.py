"""A library is a set of ops, with the table of what is registered for them."""

from __future__ import annotations

import importlib
import itertools
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from types import ModuleType
from typing import Any

from opwright.runtime.ops.registrations import (
    EVERY_OP,
    Registration,
    RegistrationTable,
    Role,
    by_name,
)
from opwright.runtime.values.errors import InternalError, InvalidArgumentError
from opwright.runtime.values.weak import WeakIdentityMap

ENTRY_POINT_GROUP = "opwright.libraries"
_IN_MEMORY_PREFIX = "opwright_loaded_"
_BUILTIN_ENTRY_POINT = "opwright"
_BUILTIN_KERNELS = "opwright.runtime.kernels"
_BUILTIN_PACKAGE = "opwright.generated"

_imported: dict[str, Library] = {}
_of_functions: WeakIdentityMap[Library, None] = WeakIdentityMap()
_numbers = itertools.count(1)

loading_kernels: ContextVar[str | None] = ContextVar("kernel module", default=None)


class Library:
    """Registers the generated `package`; `ops` says where in it each class is."""

    defined_in: str | None = None
    """The module that made this library with `load_ops` or `@ow.op`, if one did."""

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
        self.table = RegistrationTable()
        self._earlier_modules: set[str] = set()
        self._announce()

    def _announce(self) -> None:
        """Makes the library known, and collects what was registered before it."""

        def is_own(op: str, module: str) -> bool:
            return op in self.ops and self.holds(module)

        def is_meant(op: str, module: str) -> bool:
            if self.is_builtin or op not in self.ops or self.holds(module):
                return self.holds(module)
            if module != "__main__" and not _is_claimed(module):
                self._earlier_modules.add(module)
            return module in self._earlier_modules

        _imported.pop(self.package, None)
        for other in imported():  # it got these for want of their real owner
            if self.kernels and not other.holds(self.kernels):
                by_name.copy_from(other.table, is_own)
                other.table.remove(is_own)
        _imported[self.package] = self
        self.table.copy_from(by_name, is_meant)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.package,)

    def __repr__(self) -> str:
        return f"<Library {self.package} with {len(self.ops)} ops>"

    def __str__(self) -> str:
        return self.package

    @property
    def is_builtin(self) -> bool:
        return (self.package, self.kernels) == (_BUILTIN_PACKAGE, _BUILTIN_KERNELS)

    @property
    def is_loaded(self) -> bool:
        """Whether `load_ops` made it, so that its name means nothing elsewhere."""
        return self.package.startswith(_IN_MEMORY_PREFIX) and self.package in _imported

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(self.package)

    def facade(self, scope: Any) -> Any:
        """The library's `Ops` in `scope`."""
        return self.module.Ops(scope)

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

    def search(self, op: str, role: Role) -> list[Registration]:
        """The registrations for an op, each before those that it overrides."""
        found = self.table.functions(op, role)
        return sorted(found, key=lambda x: (-self._priority(x.module), not x.dtypes))

    def traits(self, op: str, kernel: Registration | None) -> dict[str, Any]:
        """The traits of `kernel`. An override keeps only the library's `calls`."""
        is_own = kernel is not None and self.holds(kernel.module)
        declared = [
            *self.table.traits(EVERY_OP).items(),
            *self.table.traits(op).items(),
        ]
        return {
            name: value
            for module, traits in sorted(declared, key=lambda x: self._priority(x[0]))
            for name, value in traits.items()
            if is_own or name == "calls" or not self.holds(module)
        }

    def _priority(self, module: str) -> int:
        """Outside code overrides the kernel package, unless it predates the library."""
        return 1 if self.holds(module) else 0 if module in self._earlier_modules else 2

    def kernel_module(self, family: str | None) -> str | None:
        """The name of the module that mirrors a family's definition file."""
        return f"{self.kernels}.{family}" if self.kernels and family else self.kernels

    def import_kernels(self, family: str | None) -> None:
        """Imports a family's kernel module, or as much of its path as exists."""
        module = self.kernel_module(family)
        if module is None:
            return
        try:
            import_kernel_module(module)
        except Exception as error:
            absent = error.name if isinstance(error, ModuleNotFoundError) else None
            if absent is None or not is_within(module, absent):
                cause = f"{type(error).__name__}: {error}"
                raise InternalError(f"importing {module} raised {cause}") from error


class FunctionLibrary(Library):
    """The library of one `@ow.op`. Nothing global refers to it, so it can be freed."""

    wrapper_class: Any
    facade_class: Any

    def __init__(self, op: str, module: str) -> None:
        self.defined_in = module
        super().__init__(new_package_name(), ops={op: op})

    def _announce(self) -> None:
        _of_functions[self] = None

    def __str__(self) -> str:
        return str(self.wrapper_class.__op_type__.signature.function)

    def wrapper(self, op: str) -> Any:
        return self.wrapper_class

    def facade(self, scope: Any) -> Any:
        return self.facade_class(scope)


def new_package_name() -> str:
    """A unique name for a library that exists only in memory."""
    return f"{_IN_MEMORY_PREFIX}{next(_numbers)}"


def _unpickled(package: str) -> Library:
    if not package.startswith(_IN_MEMORY_PREFIX):
        return as_library(package)
    for library in of_users():
        if library.package == package:
            return library
    raise InvalidArgumentError(
        "this holds an op that was defined while another process ran; generate "
        "its library and import that, or define the op here first"
    )


def import_kernel_module(module: str) -> ModuleType:
    """Imports `module`, to which all that its helpers register by name then belongs."""
    token = loading_kernels.set(module)
    try:
        return importlib.import_module(module)
    finally:
        loading_kernels.reset(token)


def is_within(module: str, package: str) -> bool:
    """Whether `module` is `package` or lies below it."""
    return f"{module}.".startswith(f"{package}.")


def imported() -> list[Library]:
    """Every library imported so far."""
    return list(_imported.values())


def of_users() -> list[Library]:
    """Every library but the built-in one; those made in memory come last, in order."""

    def number(library: Library) -> int:
        digits = library.package.removeprefix(_IN_MEMORY_PREFIX)
        return int(digits) if digits.isdecimal() else 0

    found = [each for each in imported() if not each.is_builtin]
    return sorted([*found, *_of_functions], key=number)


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
    if not _is_claimed(module) and module != "__main__":
        _import_installed(module.partition(".")[0])
    return _is_claimed(module)


def _is_claimed(module: str) -> bool:
    is_builtin = is_within(module, _BUILTIN_KERNELS)
    return is_builtin or any(each.holds(module) for each in imported())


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
    """The library that a generated package, its name, or an op stands for."""
    if isinstance(value, str):
        try:
            value = importlib.import_module(value)
        except (ImportError, ValueError, TypeError) as error:
            raise InvalidArgumentError(f"library {value!r}: {error}") from None
    library = getattr(value, "__library__", value)
    if callable(value) and hasattr(value, "__op_type__"):
        library = value.__op_type__.library
    if not isinstance(library, Library):
        raise InvalidArgumentError(
            f"got {value!r} as a library; it must be a generated package or its name, "
            "an op's class, or an `@ow.op` function"
        )
    return library
