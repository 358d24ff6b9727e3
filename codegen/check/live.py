"""Loads a library to check it: wrappers made in memory, and its kernels."""

from __future__ import annotations

import importlib
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from opwright.codegen.cache import DiskCache
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.model.library import Library
from opwright.codegen.mounting import Mount, make_importable
from opwright.codegen.settings import Settings
from opwright.runtime.ops import inventory
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.registry import in_kernel_package


@contextmanager
def running(
    library: Library, settings: Settings, cache: DiskCache
) -> Iterator[libraries.Library]:
    """Imports `library` from its definitions, and ignores its output folder."""
    make_importable(settings)
    mount = Mount(library, settings, cache)
    # What the user's code prints must not end up in a report.
    with redirect_stdout(sys.stderr):
        try:
            try:
                package = mount.attach()
            except BadInput:
                raise
            except (Exception, SystemExit) as error:  # from a package around it
                raise BadInput(_failure(settings.import_name, error)) from None
            yield libraries.as_library(package)
        finally:
            mount.detach()


def import_code(library: Library, kernels: str | None) -> Iterator[Finding]:
    """Imports the modules of ops and of kernels, and reports each that fails."""
    for module in library.function_modules:
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:
            yield _failure(module, error)
    if kernels:
        yield from import_all(kernels)


def import_all(module: str) -> Iterator[Finding]:
    """Imports `module` and all below it, and reports each that fails."""
    try:
        folders = getattr(libraries.import_kernel_module(module), "__path__", [])
    except (Exception, SystemExit) as error:
        yield _failure(module, error)
        return
    # Unlike pkgutil, Python takes a folder without `__init__.py` for a package.
    names = {found.name for found in pkgutil.iter_modules(folders)}
    names |= {f.parent.name for each in folders for f in Path(each).glob("*/*.py")}
    for name in sorted(filter(str.isidentifier, names - {"__main__"})):
        yield from import_all(f"{module}.{name}")


def modules_loaded_by(module: str, package: str) -> set[str]:
    """Which of a kernel package's modules importing `module` alone would load."""

    def imported() -> list[str]:
        return [name for name in sys.modules if libraries.is_within(name, package)]

    registered = list(inventory.written_in(package))
    modules = {name: sys.modules.pop(name) for name in imported()}
    try:
        with suppress(ModuleNotFoundError):  # a family need not have a module
            libraries.import_kernel_module(module)
        return set(imported())
    finally:
        sys.modules.update(modules)
        parent, _, name = package.rpartition(".")
        if parent:
            setattr(sys.modules[parent], name, modules[package])
        for op, role, registration in registered:
            for each in in_kernel_package(op, registration.module):
                each.table.add(op, role, registration)


def _failure(module: str, error: BaseException) -> Finding:
    message = f"importing {module} raised {type(error).__name__}: {error}"
    return Finding(_culprit(module, error), Rule.BAD_KERNELS, message)


def _culprit(module: str, error: BaseException) -> Location:
    """The last line of the user's own code in the error's traceback."""
    if isinstance(error, SyntaxError) and error.filename:
        return place_in(error.filename, error.lineno or 0, error.offset or 1)
    package, place = module.partition(".")[0], Location(module)
    for frame, line in traceback.walk_tb(error.__traceback__):
        name = frame.f_globals.get("__name__", "")
        if name != __name__ and libraries.is_within(name, package):
            place = place_in(frame.f_code.co_filename, line)
    return place


def place_in(file: str, line: int = 0, column: int = 1) -> Location:
    """A location in Python code, relative to the working folder if possible."""
    path = Path(file).resolve()
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return Location(str(path), line, column if line else 0)
