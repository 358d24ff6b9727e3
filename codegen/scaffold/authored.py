"""Reads and writes files that belong to the user once they exist."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from opwright.atomic import atomic_write
from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule


def read_existing(file: Path) -> str | None:
    """The text of `file`, with any BOM and line endings as they are, or None."""
    try:
        return file.read_bytes().decode()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, UnicodeDecodeError) as error:
        message = getattr(error, "strerror", None) or "the file is not UTF-8"
        raise BadInput(Finding(Location(str(file)), Rule.UNREADABLE, message)) from None


def like(existing: str, text: str) -> str:
    """Gives `text` the line endings of `existing`."""
    return (
        text.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in existing else text
    )


def write_all(files: Mapping[Path, str]) -> None:
    """Writes all the files or, if one fails, changes none."""
    try:
        with ExitStack() as unfinished:
            for file, text in files.items():
                real(file).parent.mkdir(parents=True, exist_ok=True)
                stream = unfinished.enter_context(atomic_write(file))
                stream.write(text.encode(errors="backslashreplace"))
                stream.flush()
    except OSError as error:
        message = error.strerror or str(error)
        raise BadInput(Finding(Location(str(file)), Rule.UNWRITABLE, message)) from None
