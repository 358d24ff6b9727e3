"""Makes a definition file of each C++ file's declarations."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from opwright.codegen.files import names_below
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.frontends.cpp import compiled
from opwright.codegen.frontends.cpp.declarations import Declaration, declarations_in
from opwright.codegen.frontends.cpp.preprocess import Flags, preprocess
from opwright.codegen.frontends.opdef.printing import op_text
from opwright.codegen.frontends.sources import COMPILED_SUFFIX

_SUFFIXES = (".cc", ".cpp", ".cxx", ".cu")


@dataclass
class Imported:
    """The text of each definition file by its name, and any findings."""

    files: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    ops: int = 0
    left_out: int = 0


def import_ops(paths: Iterable[Path], flags: Flags) -> Imported:
    """Converts C++ files to definitions. Raises `BadInput` for an unreadable one."""
    imported, blocks = Imported(), defaultdict(list)
    by_name: dict[str, Declaration] = {}
    for file, declaration in _declarations(paths, flags, imported.findings):
        if (op := declaration.op) is None:
            imported.left_out += 1
        elif (first := by_name.setdefault(op.name, declaration)) is declaration:
            blocks[f"{_stem(file).lstrip('.')}.pbtxt"].append(op_text(op))
        elif first.op != op:
            imported.left_out += 1
            message = (
                f"{op.name} is declared differently at {first.location}, and that one "
                "is imported"
            )
            place = declaration.location
            imported.findings.append(Finding(place, Rule.DUPLICATE_OP, message))
            continue
        imported.findings += declaration.findings
    imported.files = {name: "\n".join(texts) for name, texts in blocks.items()}
    imported.ops = len(by_name)
    return imported


def loses_nothing(old: str, new: str) -> bool:
    """Whether `new` has every word of `old`, so that it is safe to overwrite."""
    remaining = iter(new.split())
    return all(word in remaining for word in old.split())


def _declarations(
    paths: Iterable[Path], flags: Flags, findings: list[Finding]
) -> list[tuple[Path, Declaration]]:
    found: list[tuple[Path, Declaration]] = []
    errors: list[Finding] = []
    empty = []
    for path in paths:
        count = len(found) + len(errors)
        for file in files_at(path, errors):
            try:
                found += ((file, each) for each in _declared_in(file, flags))
            except BadInput as error:
                errors += error.findings
        if len(found) + len(errors) == count:
            empty.append(Location(str(path)))
    message = "no REGISTER_OP(...) is here"
    findings += (Finding(p, Rule.NO_DECLARATIONS, message, bool(found)) for p in empty)
    if errors:
        raise BadInput(*errors, *(f for _, each in found for f in each.findings))
    return found


def _declared_in(file: Path, flags: Flags) -> Iterable[Declaration]:
    if COMPILED_SUFFIX.search(file.name):
        return compiled.registered_in(file)
    return declarations_in(preprocess(file, flags))


def _stem(file: Path) -> str:
    found = COMPILED_SUFFIX.search(file.name)
    return file.name[: found.start()] if found else file.stem


def files_at(path: Path, findings: list[Finding]) -> list[Path]:
    """The C++ files at or below `path`."""
    if not os.path.isdir(path):
        return [path]
    names = names_below(path, lambda name: name.lower().endswith(_SUFFIXES), findings)
    return [path / name for name in names]
