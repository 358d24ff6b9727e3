"""Reads a user's file other than definitions, with a finding for what goes wrong."""

from __future__ import annotations

from pathlib import Path

from opwright.codegen import limits
from opwright.codegen.findings import BadInput, Finding, Location, Rule


def read_bytes(file: Path) -> bytes:
    """The content of `file`. Raises `BadInput`."""
    place = Location(str(file))
    try:
        if file.stat().st_size > limits.FILE_BYTES:
            message = f"the file holds more than {limits.FILE_BYTES >> 20} MiB"
            raise BadInput(Finding(place, Rule.LIMIT, message))
        return file.read_bytes()
    except OSError as error:
        raise BadInput(Finding(place, Rule.UNREADABLE, str(error.strerror))) from None


def read_text(file: Path) -> str:
    """The text of `file`, without a BOM or carriage returns. Raises `BadInput`."""
    try:
        return read_bytes(file).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        place = Location(str(file), error.object.count(b"\n", 0, error.start) + 1, 1)
        message = (
            f"byte {error.object[error.start]:#04x} is not UTF-8; save it as UTF-8"
        )
        raise BadInput(Finding(place, Rule.BAD_ENCODING, message)) from None
