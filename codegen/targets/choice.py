"""Resolves the targets of a run, and plans the files of all of them."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from opwright.codegen.cache import NO_CACHE, DiskCache
from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule, choices
from opwright.codegen.model.library import Library, Op, grouped
from opwright.codegen.output.file import OutputFile
from opwright.codegen.output.produce import Progress, produce
from opwright.codegen.settings import BUILT_IN_TARGETS, Settings
from opwright.codegen.targets import manifest
from opwright.codegen.targets.docs.files import ReferenceFiles
from opwright.codegen.targets.docs.pages import Status
from opwright.codegen.targets.python import frameworks, modules

if TYPE_CHECKING:
    from opwright.codegen.targets.folder import FolderTarget


class Targets:
    """The targets that `settings` name, and those they require. Raises `BadInput`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._chosen = dict.fromkeys(settings.targets or ("python", "docs"))
        self._frameworks = frameworks.among(self._chosen)
        if self._frameworks:  # their functions call the wrappers
            self._chosen["python"] = None
        in_code = {"python", "docs", *frameworks.FRAMEWORKS}
        # Each target's folder by the target's name; None for a built-in one.
        self.folders: dict[str, Path | None] = {
            str(each): None for each in self._chosen if each in in_code
        }
        self._from_folders: list[FolderTarget] = []
        for each in self._chosen:
            if each not in in_code:
                self._add(_folder_target(each, settings))

    def _add(self, target: FolderTarget) -> None:
        if target.name not in self.folders:
            self.folders[target.name] = target.folder
            self._from_folders.append(target)
        first, second = self.folders[target.name], target.folder
        if first and second and real(first) != real(second):
            message = (
                f"{first} is also called {target.name}, so their files could not be "
                "told apart; rename one of the folders"
            )
            raise BadInput(Finding(Location(str(second)), Rule.OUTPUT_CLASH, message))

    @property
    def options(self) -> set[str]:
        """The names of the options that any of the targets declares."""
        return {name for target in self._from_folders for name in target.options}

    def left_out(self, library: Library) -> dict[str, list[Op]]:
        """The ops that each target's `leave-out` excludes."""
        found = {folder.name: folder.left_out(library) for folder in self._from_folders}
        return {name: ops for name, ops in found.items() if ops}

    def files(
        self, library: Library, statuses: Callable[[], Mapping[str, Status]]
    ) -> list[OutputFile]:
        """Every file to render. `statuses` is called only if there are pages."""
        settings = self._settings
        files: list[OutputFile] = []
        # Without kernels to mirror it, the name of a lone file means nothing. It stays
        # out of the output, so that renaming a catalog changes no file.
        is_lone = len(settings.definitions) == 1 and not settings.kernels
        unnamed = {p.name.removesuffix(".gz") for p in settings.definitions if is_lone}
        for folder in self._from_folders:
            files += (
                replace(file, source="") if file.source in unnamed else file
                for file in folder.files(library, settings)
            )
        library = _without_sources(library, unnamed)
        if "python" in self._chosen:
            files += modules.module_files(library, settings.kernels)
        for framework in self._frameworks:
            files += frameworks.function_files(library, framework)
        if "docs" in self._chosen:
            files += ReferenceFiles(library, settings, statuses())
        if clash := next(_clashes(files, settings.out), None):
            raise BadInput(clash)
        return files


def _without_sources(library: Library, sources: Container[str]) -> Library:
    if not any(op.definition.source in sources for op in library.ops):
        return library
    return grouped(
        (
            replace(op, definition=replace(op.definition, source=""))
            if op.definition.source in sources and not op.definition.function
            else op
        )
        for op in library.ops
    )


def texts_of(
    files: Iterable[OutputFile],
    overrides: Path | None = None,
    cache: DiskCache = NO_CACHE,
    parallel: bool = False,
    progress: Progress | None = None,
) -> dict[str, str]:
    """The text of each file, by path. `overrides` is a folder of templates."""
    return produce(files, _renderer, overrides, cache, parallel, progress)


@cache
def _renderer(overrides: Path | None, content: str) -> Callable[[OutputFile], str]:
    """A renderer, reused until the templates' hash, `content`, changes."""
    # Jinja is slow to import, and a run that the cache serves does not need it.
    from opwright.codegen.targets.filters import renderer

    return renderer(overrides)


def _folder_target(target: str | Path, settings: Settings) -> FolderTarget:
    from opwright.codegen.targets.folder import FolderTarget  # which imports Jinja

    if isinstance(target, Path) and not (target / manifest.FILE).is_file():
        hint = choices(target.name, BUILT_IN_TARGETS, "built in")
        message = f"this is no built-in target, nor a folder with a {manifest.FILE}"
        if not target.is_dir():
            message += f"; {hint}"
        raise BadInput(Finding(Location(str(target)), Rule.BAD_TARGET, message))
    return FolderTarget(target, settings.options)


def _clashes(files: Iterable[OutputFile], out: Path) -> Iterator[Finding]:
    """Finds paths that differ only in case, or that are both a file and a folder."""
    taken: dict[str, OutputFile] = {}
    folders: dict[str, OutputFile] = {}
    for file in files:
        path = folder = file.path.casefold()
        other = taken.get(path) or folders.get(path)
        taken[path] = file
        while (folder := folder.rpartition("/")[0]) and folder not in folders:
            folders[folder] = file
            other = other or taken.get(folder)
        if other:
            first, second = (
                f"{each.template} of the target {each.dialect.target}"
                for each in (other, file)
            )
            who = (
                f"{first} makes more than one file here"
                if first == second
                else f"both {first} and {second} need this path"
            )
            message = f"{who}; change the path, or rename the op or group"
            yield Finding(Location(str(out / file.path)), Rule.BAD_TARGET, message)
