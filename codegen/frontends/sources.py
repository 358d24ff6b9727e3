"""Finds definition files and gets their content."""

from __future__ import annotations

import gzip
import os
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from opwright.codegen import limits
from opwright.codegen.files import names_below, real, unreadable
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.frontends.module_places import Module, mentions_an_op, module_at

TEXT_SUFFIXES = (".pbtxt", ".txtpb", ".textproto")
BINARY_SUFFIXES = (".pb", ".binpb")
COMPILED_SUFFIX = re.compile(r"\.(so(\.\d+)*|dylib|dll|pyd)$", re.IGNORECASE)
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
    module: Module | None = None  # a Python file is imported, and has no `content`


def find_sources(
    paths: Iterable[Path], findings: list[Finding], roots: Sequence[Path] = ()
) -> Iterator[Source]:
    """Every file at or below `paths`, once, in the order given and then by name.

    `roots` are the folders from which the project's Python packages import.
    """
    seen: set[Path] = set()
    for path in paths:
        known = len(findings)
        files = files_at(path, findings)
        if not files and len(findings) == known:
            wanted = ", ".join((*TEXT_SUFFIXES, *BINARY_SUFFIXES))
            message = f"no file here ends in {wanted}, or is a module with an @ow.op"
            findings.append(unreadable(path, message))
        for file, name in files:
            try:
                if (place := real(file)) in seen:
                    continue
                seen.add(place)
                if _is_python(file.name) and file.suffix != ".py":
                    message = "Python imports only what ends in .py; rename the file"
                    findings.append(unreadable(file, message))
                elif _is_python(file.name) and file.is_file():
                    module = module_at(file, roots, is_named=file == path)
                    yield Source(str(file), name, "", module)
                else:
                    yield from _open(file, name)
            except BadInput as error:
                findings += error.findings
            except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
                findings.append(unreadable(file, error))


def is_definition_file(name: str) -> bool:
    """Whether a file in a folder holds definitions. Hidden files are skipped."""
    suffixes = (*TEXT_SUFFIXES, *BINARY_SUFFIXES)
    is_known = name.lower().removesuffix(".gz").endswith(suffixes)
    return is_known and not _is_hidden(name)


def may_hold_definitions(name: str) -> bool:
    """Whether it is a definition file, or a Python module that is not hidden."""
    return is_definition_file(name) or (_is_python(name) and not _is_hidden(name))


def _is_python(name: str) -> bool:
    return name.lower().endswith(".py")


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") for part in PurePosixPath(name).parts)


def from_bytes(file: str, name: str, data: bytes) -> Source:
    """Makes a `Source` of a file's bytes, and decodes them unless it is binary."""
    if len(data) > limits.FILE_BYTES:
        raise _too_large(file)
    name = name.encode(errors="replace").decode()  # pages cannot hold surrogates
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


def files_at(path: Path, findings: list[Finding]) -> list[tuple[Path, str]]:
    """Each definition file at or below `path`, with its name as a `Source`."""
    if not os.path.isdir(path):
        return [(path, path.name)]
    names = names_below(path, may_hold_definitions, findings)
    files = [(path / name, name) for name in names]
    return [(f, name) for f, name in files if not _is_python(name) or mentions_an_op(f)]


def _open(file: Path, name: str) -> Iterator[Source]:
    if COMPILED_SUFFIX.search(name):
        message = "this is a compiled library; `opwright import` takes its ops"
        raise BadInput(unreadable(file, message))
    if name.lower().endswith(_ARCHIVE_SUFFIXES):
        yield from _unpack(file)
        return
    if file.stat().st_size > limits.FILE_BYTES:
        raise _too_large(str(file))
    is_packed = name.lower().endswith(".gz")
    with gzip.open(file) if is_packed else file.open("rb") as stream:
        data = stream.read(limits.FILE_BYTES + 1)
    yield from_bytes(str(file), name[:-3] if is_packed else name, data)


def _unpack(file: Path) -> list[Source]:
    """Reads an archive in memory, like a folder. The size limit is on its total."""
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
