"""The last stage: makes a folder hold the generated files, and touches no other."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from opwright.atomic import TEMPORARY_SUFFIX, atomic_write
from opwright.codegen import limits
from opwright.codegen.files import names_below, real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.output.marks import Mark, read_mark

_MARKED_WITHIN = 4 * limits.HEADER_CHARACTERS  # from the start of a file
_RETRIES = 64  # enough for that many runs writing to one folder at once


@dataclass(frozen=True)
class Changes:
    """How a folder differs from what it should hold, as paths within it."""

    missing: tuple[str, ...]
    outdated: tuple[str, ...]
    obsolete: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.missing) + len(self.outdated) + len(self.obsolete)


def compare(out: Path, files: Mapping[str, str]) -> Changes:
    """What `write` would do. Refuses if a file of the user's is in the way."""
    missing: list[str] = []
    outdated: list[str] = []
    foreign: list[str] = []
    try:
        for path, text in files.items():
            existing = _read(os.path.join(out, path))
            if existing is None:
                missing.append(path)
            elif existing != text:
                is_ours = not existing or read_mark(path, existing)
                (outdated if is_ours else foreign).append(path)
        others = set(names_below(out, bool, [])) - files.keys()
        obsolete = sorted(path for path in others if _is_obsolete(out, path))
    except OSError as error:
        raise _unwritable(error, out) from None
    if foreign:
        message = "opwright did not write this file; move it, or choose another --out"
        places = (Location(str(out / path)) for path in foreign)
        raise BadInput(*(Finding(at, Rule.FOREIGN_FILE, message) for at in places))
    return Changes(tuple(missing), tuple(outdated), tuple(obsolete))


def write(out: Path, files: Mapping[str, str], changes: Changes | None = None) -> None:
    """Writes the files that differ, each atomically, and removes obsolete ones.

    Without `changes`, every other generated file in `out` counts as obsolete.
    """
    changes = compare(out, files) if changes is None else changes
    try:
        for path in changes.obsolete:
            _remove(out, out / path)
        for path in (*changes.missing, *changes.outdated):
            _replace(out / path, files[path])
        for path in changes.outdated:
            _forget_bytecode(out / path)
    except OSError as error:
        raise _unwritable(error, out) from None


def mark_of(out: Path, path: str) -> Mark | None:
    """The mark of a file in `out`. None if it is the user's, or cannot be read."""
    file = os.path.join(out, path)
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return None
    return read_mark(path, _read(file, _MARKED_WITHIN) or "")


def replace_file(file: Path, content: str | bytes) -> None:
    """Writes one file in one step. Raises `BadInput`."""
    try:
        _replace(file, content)
    except OSError as error:
        raise _unwritable(error, file) from None


def _read(file: str, most: int = -1) -> str | None:
    """Line endings are left to git, which may have changed them on checkout."""
    try:
        with open(file, encoding="utf-8", errors="replace") as stream:
            return stream.read(most)
    except FileNotFoundError:
        return None


def _is_obsolete(out: Path, path: str) -> bool:
    return path.endswith(TEMPORARY_SUFFIX) or mark_of(out, path) is not None


def _replace(file: Path, content: str | bytes) -> None:
    """Retries, because a concurrent `generate` may delete our temporary file."""
    data = content.encode() if isinstance(content, str) else content
    for retries in range(_RETRIES, -1, -1):
        try:
            real(file).parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(file) as stream:
                stream.write(data)
            return
        except FileNotFoundError:
            if not retries:
                raise


def _remove(out: Path, file: Path) -> None:
    file.unlink(missing_ok=True)
    _forget_bytecode(file)
    with suppress(OSError):
        (file.parent / "__pycache__").rmdir()
    with suppress(OSError):  # ends at the first folder that still holds something
        for folder in file.relative_to(out).parents[:-1]:
            (out / folder).rmdir()


def _forget_bytecode(file: Path) -> None:
    """Deletes the .pyc, which looks current after a same-size edit within a second."""
    if file.suffix == ".py":
        for compiled in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
            compiled.unlink(missing_ok=True)


def _unwritable(error: OSError, out: Path) -> BadInput:
    place = Location(str(error.filename2 or error.filename or out))
    return BadInput(Finding(place, Rule.UNWRITABLE, error.strerror or str(error)))
