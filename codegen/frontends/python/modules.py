"""Imports a library's modules, to get the definitions of the ops in them."""

from __future__ import annotations

import importlib
import sys
import traceback
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.frontends.module_places import Module
from opwright.codegen.frontends.sources import Source
from opwright.codegen.model.definitions import Definition

_ALWAYS_IMPORTED = frozenset((*sys.stdlib_module_names, "opwright", "numpy"))


def read_modules(
    sources: Iterable[Source], findings: list[Finding]
) -> dict[Source, list[Definition]]:
    """The ops of those `sources` that are Python modules, as they are on disk now."""
    definitions = {}
    for root, modules in _by_root(sources).items():
        with _importing_afresh(root, modules.values()):
            for source, module in modules.items():
                try:
                    definitions[source] = _definitions(source, module, findings)
                except BadInput as error:
                    findings += error.findings
    return definitions


@contextmanager
def importable(sources: Iterable[Source]) -> Iterator[None]:
    """Makes the modules among `sources` importable, as they are on disk now."""
    with ExitStack() as stack:
        for root, modules in _by_root(sources).items():
            stack.enter_context(_importing_afresh(root, modules.values()))
        yield


def _by_root(sources: Iterable[Source]) -> dict[Path, dict[Source, Module]]:
    by_root: dict[Path, dict[Source, Module]] = defaultdict(dict)
    for source in sources:
        if source.module:
            by_root[source.module.root][source] = source.module
    return by_root


def _definitions(
    source: Source, module: Module, findings: list[Finding]
) -> list[Definition]:
    # Only a library of functions needs the runtime.
    from opwright.codegen.frontends.python.definitions import definition_of

    try:
        imported = importlib.import_module(module.name)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        raise _failure(error, source, module) from None
    if real(Path(imported.__file__ or "")) != real(module.file):
        message = f"`import {module.name}` gives another module; rename this one"
        raise BadInput(Finding(Location(source.file), Rule.BAD_MODULE, message))
    definitions = []
    for name, function in _ops_in(imported):
        op = definition_of(function)
        start = _labelled(op.origin.location, source, module)
        origin = replace(op.origin, start=start)  # type: ignore[type-var]
        path = f"{module.name}.{name}"
        definitions.append(
            replace(op, origin=origin, source=source.name, function=path)
        )
        if function.__op_type__.signature.is_garbled:
            message = (
                f'the docstring of {name} holds TeX, so write it as r"""..."""; the '
                "generated docs have it as you wrote it, but `help` shows it garbled"
            )
            findings.append(origin.finding(Rule.GARBLED_DOCSTRING, message, True))
    if not definitions and module.is_named:
        message = "no function at the top level of this module has @ow.op"
        raise BadInput(Finding(Location(source.file), Rule.BAD_MODULE, message))
    return definitions


def _ops_in(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """Yields each op once, under its first name, unless another module defines it."""
    seen = set()
    for name, value in list(vars(module).items()):
        is_op = isinstance(value, FunctionType) and hasattr(value, "__op_options__")
        if is_op and value not in seen:
            seen.add(value)
            home = sys.modules.get(value.__module__, module)
            if home is module or all(x is not value for x in vars(home).values()):
                yield name, value


def _labelled(place: Location, source: Source, module: Module) -> Location:
    """Replaces the module's real path in `place` by the path that the user gave."""
    is_own = real(Path(place.file)) == real(module.file)
    return replace(place, file=source.file) if is_own else place


def _failure(error: BaseException, source: Source, module: Module) -> BadInput:
    from opwright.runtime.authoring.reading.function import BadFunctionError

    if isinstance(error, BadFunctionError):
        at = _labelled(Location(*error.span[:3]), source, module)
        return BadInput(*(Finding(at, Rule.BAD_FUNCTION, p) for p in error.problems))
    place = Location(source.file)
    for frame, line in traceback.walk_tb(error.__traceback__):
        name = frame.f_globals.get("__name__", "")
        if name.partition(".")[0] == module.name.partition(".")[0]:
            place = Location(frame.f_code.co_filename, line, 1)
    if isinstance(error, SyntaxError) and error.filename:
        place = Location(error.filename, error.lineno or 0, error.offset or 1)
    message = f"importing {module.name} raised {type(error).__name__}: {error}"
    return BadInput(Finding(_labelled(place, source, module), Rule.BAD_MODULE, message))


@contextmanager
def _importing_afresh(root: Path, modules: Iterable[Module]) -> Iterator[None]:
    """Hides earlier imports, since `--watch` and `diff` load a package again."""
    packages = {each.name.partition(".")[0] for each in modules} - _ALWAYS_IMPORTED
    known = dict(sys.modules)
    aside = [name for name in known if name.partition(".")[0] in packages]
    for name in aside:
        del sys.modules[name]
    path, wrote_bytecode = sys.path[:], sys.dont_write_bytecode
    sys.path.insert(0, str(root))
    # Bytecode would hide an edit that is made within the same second.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        with redirect_stdout(sys.stderr):  # what a module prints is no part of a report
            yield
    finally:
        sys.path[:], sys.dont_write_bytecode = path, wrote_bytecode
        for name in list(sys.modules):
            top = name.partition(".")[0]
            is_new_and_local = top not in known and _is_below(root, top)
            if top in packages or is_new_and_local:
                del sys.modules[name]
        sys.modules.update({name: known[name] for name in aside})


def _is_below(root: Path, top: str) -> bool:
    return (root / f"{top}.py").exists() or (root / top / "__init__.py").exists()
