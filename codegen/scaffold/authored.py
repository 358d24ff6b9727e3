"""Reads and writes files that belong to the user once they exist."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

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
    """`text` with the line endings of the `existing` text that it joins."""
    return (
        text.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in existing else text
    )


def write_all(files: Mapping[Path, str]) -> None:
    """Puts the files in place only once all are written, so a failure changes none."""
    drafts: dict[Path, Path] = {}
    try:
        for file, text in files.items():
            target = real(file)
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = target.with_name(f".{os.getpid()}-{len(drafts)}.draft")
            drafts[target].write_bytes(text.encode(errors="backslashreplace"))
            if target.exists():
                shutil.copymode(target, drafts[target])
        for file, draft in drafts.items():
            draft.replace(file)
    except OSError as error:
        message = error.strerror or str(error)
        raise BadInput(Finding(Location(str(file)), Rule.UNWRITABLE, message)) from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
