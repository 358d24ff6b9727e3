"""Finds definition files and gets their content."""

from __future__ import annotations

import gzip
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from opwright.codegen import limits
from opwright.codegen.findings import BadInput, Finding, Location, Rule

TEXT_SUFFIXES = (".pbtxt", ".txtpb", ".textproto")
BINARY_SUFFIXES = (".pb", ".binpb")
_ARCHIVE_SUFFIXES = (".tar.gz", ".tgz")


@dataclass(frozen=True)
class Source:
    """The content of one file: text, or the bytes of a binary message.

    `file` is how findings name it. `name` is its path below the folder that was given,
    such as "math/segment.pbtxt", which decides the group and the kernel module.
    """

    file: str
    name: str
    content: str | bytes


def find_sources(paths: Iterable[Path], findings: list[Finding]) -> Iterator[Source]:
    """Every file at or below `paths`, once, in the order given and then by name."""
    seen: set[Path] = set()
    for path in paths:
        try:
            files = _files_at(path)
        except OSError as error:
            findings.append(_unreadable(path, error))
            continue
        if not files:
            wanted = ", ".join((*TEXT_SUFFIXES, *BINARY_SUFFIXES))
            findings.append(_unreadable(path, f"no file here ends in {wanted}"))
        for file, name in files:
            try:
                if (real := file.resolve()) not in seen:
                    seen.add(real)
                    yield from _open(file, name)
            except BadInput as error:
                findings += error.findings
            except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
                findings.append(_unreadable(file, error))


def is_definition_file(name: str) -> bool:
    """Whether a path below a folder is read. Hidden ones are editors' and tools'."""
    hidden = any(part.startswith(".") for part in PurePosixPath(name).parts)
    suffixes = (*TEXT_SUFFIXES, *BINARY_SUFFIXES)
    return not hidden and name.lower().removesuffix(".gz").endswith(suffixes)


def from_bytes(file: str, name: str, data: bytes) -> Source:
    """The source that a file called `name` makes when it holds `data`."""
    if len(data) > limits.FILE_BYTES:
        raise _too_large(file)
    name = name.encode(errors="replace").decode()  # it is written into pages
    if name.lower().endswith(BINARY_SUFFIXES):
        return Source(file, name, data)
    try:
        return Source(file, name, data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        lines = error.object[: error.start].split(b"\n")
        place = Location(file, len(lines), len(lines[-1].decode()) + 1)
        message = (
            f"byte {error.object[error.start]:#04x} is not UTF-8; save the file as "
            "UTF-8 or, if it is binary, end its name in .pb"
        )
        raise BadInput(Finding(place, Rule.BAD_ENCODING, message)) from None


def _files_at(path: Path) -> list[tuple[Path, str]]:
    if not path.is_dir():
        return [(path, path.name)]
    names = sorted(file.relative_to(path).as_posix() for file in path.rglob("*"))
    files = ((path / name, name) for name in names if is_definition_file(name))
    return [(file, name) for file, name in files if not file.is_dir()]


def _open(file: Path, name: str) -> Iterator[Source]:
    if name.endswith(_ARCHIVE_SUFFIXES):
        yield from _unpack(file)
        return
    if file.stat().st_size > limits.FILE_BYTES:
        raise _too_large(str(file))
    with gzip.open(file) if name.endswith(".gz") else file.open("rb") as stream:
        data = stream.read(limits.FILE_BYTES + 1)
    yield from_bytes(str(file), name.removesuffix(".gz"), data)


def _unpack(file: Path) -> list[Source]:
    """An archive is read like a folder, in memory. The size limit is on the whole."""
    sources = []
    with tarfile.open(file) as archive:
        for member in archive:
            if member.offset_data + member.size > limits.FILE_BYTES:
                raise _too_large(str(file))
            wanted = member.isfile() and is_definition_file(member.name)
            if wanted and (stream := archive.extractfile(member)):
                name = str(PurePosixPath(member.name)).lstrip("/")
                sources.append(from_bytes(f"{file}/{name}", name, stream.read()))
    return sorted(sources, key=lambda source: source.name)


def _too_large(file: str) -> BadInput:
    message = f"the file holds more than {limits.FILE_BYTES >> 20} MiB; split it"
    return BadInput(Finding(Location(file), Rule.LIMIT, message))


def _unreadable(path: Path, cause: object) -> Finding:
    message = getattr(cause, "strerror", None) or str(cause)
    return Finding(Location(str(path)), Rule.UNREADABLE, message)
