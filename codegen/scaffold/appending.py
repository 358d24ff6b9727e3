"""Appends functions to a Python module that the user edits."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import black
from black.mode import TargetVersion

from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.scaffold import authored

_MODE: Final = black.Mode(target_versions={TargetVersion.PY311})


def appended(module: str, code: str, imports: Mapping[str, str]) -> str:
    """`module` with `code`, and those `imports` that it needs. Raises `SyntaxError`."""
    code = black.format_str(code, mode=_MODE)
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    unbound = used - names_bound(module)
    missing = [line for name, line in imports.items() if name in unbound]
    lines = module.rstrip().replace("\r\n", "\n").split("\n")
    end = _end_of_imports(_tree(module))
    if missing:
        lines[end:end] = ["", "\n".join(missing).rstrip()]
    return authored.like(module, "\n".join(lines).lstrip("\n") + "\n\n\n" + code)


def import_of(module: str, members: Iterable[str]) -> str:
    """The statement that imports `members`."""
    statement = f"from {module} import {', '.join(sorted(members))}"
    return black.format_str(statement, mode=_MODE)


@contextmanager
def reporting(file: Path) -> Iterator[None]:
    """Turns an error from parsing `file` into `BadInput`."""
    try:
        yield
    except (SyntaxError, ValueError) as error:
        place = Location(str(file), getattr(error, "lineno", None) or 0, 1)
        message = f"no function can be added to this: {getattr(error, 'msg', error)}"
        raise BadInput(Finding(place, Rule.BAD_KERNELS, message)) from None


def names_bound(module: str) -> set[str]:
    """The names that the top level of `module` defines. Raises `SyntaxError`."""
    bound = set()
    for statement in _tree(module).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            bound |= {alias.asname or alias.name for alias in statement.names}
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            bound.add(statement.name)
        elif isinstance(statement, ast.Assign):
            bound |= {t.id for t in statement.targets if isinstance(t, ast.Name)}
    return bound


def _tree(module: str) -> ast.Module:
    return ast.parse(module.removeprefix("\ufeff"))


def _end_of_imports(tree: ast.Module) -> int:
    """The last line of the docstring and the imports with which a module starts."""
    end = 0
    for place, statement in enumerate(tree.body):
        is_docstring = place == 0 and ast.get_docstring(tree) is not None
        if not (is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)):
            break
        end = statement.end_lineno or end
    return end
