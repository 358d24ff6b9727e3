"""Definitions as they were at some commit of a git repository."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.frontends.sources import Source, find_sources, is_definition_file

_LINK = "120000"  # git's mode; one is followed if it leads to more of the repository


def sources_at(
    ref: str, paths: Sequence[Path], findings: list[Finding]
) -> list[Source]:
    """What `find_sources` would have found at `ref`. A path may be new since then."""
    sources: list[Source] = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, path in enumerate(paths):
            copy = Path(scratch, str(number), real(path).name)
            for file, data in _files(ref, real(path)):
                (copy / file).parent.mkdir(parents=True, exist_ok=True)
                (copy / file).write_bytes(data)
            if not copy.exists():
                continue

            def label(file: str, copy: Path = copy, path: Path = path) -> str:
                return file.replace(str(copy), f"{ref}:{path}")

            found: list[Finding] = []
            sources += (
                replace(s, file=label(s.file)) for s in find_sources([copy], found)
            )
            findings += (
                replace(f, location=replace(f.location, file=label(f.location.file)))
                for f in found
            )
    return sources


def _files(
    ref: str, path: Path, above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, bytes]]:
    """Each file by its path from `path`, which may itself be the file."""
    folder = next(filter(Path.is_dir, (path, *path.parents)))
    wanted = path.relative_to(folder)
    listing = _git(ref, folder, "ls-tree", "-rz", "--end-of-options", ref, str(wanted))
    for entry in filter(None, listing.split(b"\0")):
        details, _, name = os.fsdecode(entry).partition("\t")
        mode, _, blob = details.split()
        file = Path(name).relative_to(wanted)
        is_wanted = file == Path() or is_definition_file(file.as_posix())
        if is_wanted and mode.startswith("100"):  # neither a link nor a submodule
            yield file, _git(ref, folder, "cat-file", "blob", blob)
        elif mode == _LINK:
            link = os.fsdecode(_git(ref, folder, "cat-file", "blob", blob))
            target = Path(os.path.normpath((folder / name).parent / link))
            top = os.fsdecode(_git(ref, folder, "rev-parse", "--show-toplevel"))
            chain = (*above, path)
            if target.is_relative_to(top.strip()) and not any(
                each.is_relative_to(target) or target.is_relative_to(each)
                for each in chain
            ):
                yield from ((file / f, data) for f, data in _files(ref, target, chain))


def _git(ref: str, folder: Path, *arguments: str) -> bytes:
    command = ["git", "--literal-pathspecs", *arguments]
    try:
        return subprocess.run(
            command, cwd=folder, capture_output=True, check=True
        ).stdout
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
    except OSError as error:
        cause = error.strerror
    raise BadInput(Finding(Location(ref), Rule.UNREADABLE, f"git: {cause}"))
