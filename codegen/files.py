"""Finds and reads a user's files, with a finding for what goes wrong."""

from __future__ import annotations

import os
import re
import stat
import tomllib
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from opwright.codegen import limits
from opwright.codegen.findings import BadInput, Finding, Location, Rule


def read_bytes(file: Path) -> bytes:
    """The content of `file`. Raises `BadInput`."""
    try:
        if file.stat().st_size > limits.FILE_BYTES:
            message = f"the file holds more than {limits.FILE_BYTES >> 20} MiB"
            raise BadInput(Finding(Location(str(file)), Rule.LIMIT, message))
        return file.read_bytes()
    except OSError as error:
        raise BadInput(unreadable(file, error)) from None


def read_text(file: Path, encoding: str = "utf-8-sig") -> str:
    """The text of `file`, without a BOM or carriage returns. Raises `BadInput`."""
    try:
        text = read_bytes(file).decode(encoding)
    except UnicodeDecodeError as error:
        place = Location(str(file), error.object.count(b"\n", 0, error.start) + 1, 1)
        byte, name = error.object[error.start], encoding.removesuffix("-sig").upper()
        message = f"byte {byte:#04x} is not {name}; save it as {name}"
        raise BadInput(Finding(place, Rule.BAD_ENCODING, message)) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def unreadable(path: Path, cause: object) -> Finding:
    """The finding for an `OSError`, or for any other `cause`."""
    message = getattr(cause, "strerror", None) or str(cause)
    return Finding(Location(str(path)), Rule.UNREADABLE, message)


def real(path: Path) -> Path:
    """Where `path` leads. Unlike `Path.resolve`, it does not raise on a loop."""
    return Path(os.path.realpath(path))


def in_any_case(file: Path) -> Path:
    """`file` or, if it is missing, one whose name differs only in letter case."""
    if not os.path.lexists(file):
        with suppress(OSError):
            for other in sorted(file.parent.iterdir()):
                if other.name.lower() == file.name.lower():
                    return other
    return file


def names_below(
    folder: Path, is_wanted: Callable[[str], bool], findings: list[Finding]
) -> list[str]:
    """The sorted paths from `folder` of the files whose own names are wanted.

    Hidden folders are left out. Links are followed last, and to no folder twice, so a
    file keeps the path that needs none. What cannot be read goes to `findings`.
    """
    names, seen, pending = [], set(), deque([""])
    while pending:
        prefix = pending.popleft()
        if (here := real(folder / prefix)) in seen:
            continue
        seen.add(here)
        try:
            entries = sorted(os.scandir(folder / prefix), key=lambda each: each.name)
        except OSError as error:
            findings.append(unreadable(folder / prefix, error))
            continue
        for entry in entries:
            name, is_link = prefix + entry.name, entry.is_symlink()
            is_hidden = entry.name.startswith((".", "__pycache__"))
            try:
                is_folder = (
                    stat.S_ISDIR(entry.stat().st_mode) if is_link else entry.is_dir()
                )
            except OSError as error:
                may_be_folder = not (is_hidden or Path(name).suffix[1:].isalpha())
                if may_be_folder or is_wanted(entry.name):
                    findings.append(unreadable(folder / name, error))
                continue
            if not is_folder:
                names += [name] * is_wanted(entry.name)
            elif not (is_hidden or is_link):
                pending.appendleft(f"{name}/")
            elif not (is_hidden or here.is_relative_to(real(folder / name))):
                pending.append(f"{name}/")
    return sorted(names)


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raises `BadInput` if an output is one of the `inputs`, under whatever name."""
    existing = [output for output in outputs if os.path.exists(output)]
    for source in filter(os.path.exists, inputs if existing else ()):
        for output in filter(source.samefile, existing):
            message = f"this would replace the input {source}; choose another --out"
            raise BadInput(Finding(Location(str(output)), Rule.FILE_EXISTS, message))


def read_toml(file: Path, rule: Rule) -> dict[str, Any]:
    """The document in `file`. Raises `BadInput`, under `rule` if it is not TOML."""
    try:
        return tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        found = re.search(r" \(at line (\d+), column (\d+)\)", str(error))
        place = Location(str(file), *map(int, found.groups() if found else ()))
        message = str(error).replace(found[0], "") if found else str(error)
        raise BadInput(Finding(place, rule, message)) from None
