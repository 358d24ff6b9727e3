"""Definitions as they were at some commit of a git repository."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.frontends.module_places import Module, module_at
from opwright.codegen.frontends.sources import (
    Source,
    files_at,
    find_sources,
    may_hold_definitions,
)

_CODE_SUFFIXES = (".py", ".pyw", ".pyc", ".so", ".pyd")
NOT_RUN = (
    "the working tree has no such module of ops, so it was not run and its ops were "
    "not compared; if you trust that commit, pass --run-old-modules"
)
_LINK = "120000"  # git's mode for a link, which we follow within the repository


def sources_at(
    ref: str,
    paths: Sequence[Path],
    findings: list[Finding],
    temporary: Path,
    roots: Sequence[Path] = (),
    run_old_modules: bool = False,
) -> list[Source]:
    """What `find_sources` would have found at `ref`. A path may be new since then.

    Python modules are imported later, from copies of their packages in `temporary`.
    Unless `run_old_modules`, those hold no code file that the working tree lacks.
    """
    sources: list[Source] = []
    for path in paths:
        copy = Path(tempfile.mkdtemp(dir=temporary), real(path).name)
        _check_out(ref, real(path), copy, may_hold_definitions)
        if not (copy.exists() and files_at(copy, [])):
            continue

        def label(file: str, copy: Path = copy, path: Path = path) -> str:
            return file.replace(str(copy), f"{ref}:{path}")

        found: list[Finding] = []
        current = {file for file, _ in files_at(path, []) if file.is_file()}
        for source in find_sources([copy], found):
            if source.module:
                file = path / Path(source.file).relative_to(copy)
                if not (run_old_modules or file in current):
                    found.append(
                        Finding(Location(source.file), Rule.BAD_MODULE, NOT_RUN)
                    )
                    continue
                module = module_at(file, roots)
                old = _module_at(ref, module, temporary, run_old_modules)
                source = replace(source, module=old)
            sources.append(replace(source, file=label(source.file)))
        findings += (
            replace(f, location=replace(f.location, file=label(f.location.file)))
            for f in found
        )
    return sources


def _module_at(ref: str, module: Module, temporary: Path, whole: bool) -> Module:
    """Checks out a module at `ref`, with its package and the modules beside that."""
    root = real(temporary).joinpath("modules", *module.root.parts[1:])
    for path in {module.package, *module.root.glob("*.py")}:
        if not (root / path.name).exists():
            wants = partial(_may_check_out, path, whole)
            _check_out(ref, path, root / path.name, wants)
    return Module(root / module.file.relative_to(module.root), root, is_named=False)


def _may_check_out(package: Path, whole: bool, name: str) -> bool:
    is_code = name.lower().endswith(_CODE_SUFFIXES)
    return whole or not is_code or (package / name).is_file()


def _check_out(ref: str, path: Path, copy: Path, wants: Callable[[str], bool]) -> None:
    for file, data in _files(ref, path, wants):
        (copy / file).parent.mkdir(parents=True, exist_ok=True)
        (copy / file).write_bytes(data)


def _files(
    ref: str, path: Path, wants: Callable[[str], bool], above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, bytes]]:
    """Yields each file at or below `path` at `ref`: its relative path and content."""
    folder = next(filter(Path.is_dir, (path, *path.parents)))
    wanted = path.relative_to(folder)
    listing = _git(ref, folder, "ls-tree", "-rz", "--end-of-options", ref, str(wanted))
    for entry in filter(None, listing.split(b"\0")):
        details, _, name = os.fsdecode(entry).partition("\t")
        mode, _, blob = details.split()
        file = Path(name).relative_to(wanted)
        if ".." in file.parts:  # a crafted tree could escape the folder
            continue
        is_wanted = file == Path() or wants(file.as_posix())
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
                for below, data in _files(ref, target, lambda name: True, chain):
                    if file / below == Path() or wants((file / below).as_posix()):
                        yield file / below, data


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
