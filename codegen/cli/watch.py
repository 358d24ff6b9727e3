"""Generates again after each change to anything that `generate` reads."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer
import watchfiles

from opwright.codegen.cli import terminal
from opwright.codegen.files import real
from opwright.codegen.findings import BadInput
from opwright.codegen.frontends.module_places import module_at
from opwright.codegen.frontends.sources import files_at, is_definition_file
from opwright.codegen.mounting import forget_modules, import_roots
from opwright.codegen.settings import Settings, find_project

_PAUSE_MS = 50
_IMAGES = (".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp")


@dataclass(frozen=True)
class _Inputs:
    roots: tuple[Path, ...]
    out: Path
    suffixes: tuple[str, ...]  # of what is read besides definitions
    templates: tuple[Path, ...]  # where any file may be read

    def folders(self) -> Iterator[Path]:
        """The folders to watch. Watching a file fails when an editor replaces it."""
        for root in self.roots:
            yield next(filter(Path.is_dir, root.parents), root)
            seen = {root}
            for folder, below, _ in os.walk(root, followlinks=True):
                seen.add(real(Path(folder)))
                below[:] = [
                    name
                    for name in below
                    if self.includes(path := Path(folder, name))
                    and not any(each.is_relative_to(real(path)) for each in seen)
                ]
                yield Path(folder)

    def includes(self, path: Path) -> bool:
        if any(root.is_relative_to(path) for root in self.roots):
            return True
        name = path.name
        is_read = is_definition_file(name) or name.lower().endswith(self.suffixes)
        is_read = is_read or any(map(path.is_relative_to, self.templates))
        may_be_folder = path.is_dir() or not (path.suffix or path.exists())
        return (
            (is_read or may_be_folder)
            and not name.startswith((".", "__pycache__"))
            and any(map(path.is_relative_to, self.roots))
            and not (path.is_relative_to(self.out) and not is_definition_file(name))
        )


def keep_generating(
    read_settings: Callable[[], Settings],
    generate: Callable[[Settings], None],
    is_site: bool = False,
) -> None:
    """Generates after each change until interrupted. Errors are only printed."""
    settings = read_settings()
    with suppress(KeyboardInterrupt):
        if not is_site:
            print("Watching for changes; Ctrl-C ends", flush=True)
        while True:
            # If a folder is deleted before the watcher starts, try again.
            inputs = _inputs_of(settings, is_site)
            with suppress(FileNotFoundError), closing(_batches(inputs)) as batches:
                next(batches)  # starts the watcher, so no save from now on is missed
                watched, settings = settings, _attempt(
                    read_settings, generate, settings
                )
                if settings == watched:
                    next(filter(None, batches))


def _attempt(
    read_settings: Callable[[], Settings],
    generate: Callable[[Settings], None],
    settings: Settings,
) -> Settings:
    """Generates and returns the settings. If they changed, it only returns them."""
    try:
        if (current := read_settings()) != settings:
            return current
        if settings.coverage and settings.kernels:
            from opwright.runtime.ops import inventory

            inventory.forget(settings.kernels)
            forget_modules(settings.kernels)
        generate(settings)
    except BadInput as error:
        terminal.report(error.findings)
    except typer.BadParameter as error:
        print(error.format_message(), file=sys.stderr)
    sys.stdout.flush()
    return settings


def _batches(inputs: _Inputs) -> Generator[set[Any], None, None]:
    """Changes as they come, with an empty batch for each pause."""
    return watchfiles.watch(
        *filter(Path.is_dir, set(inputs.folders())),
        watch_filter=lambda change, path: inputs.includes(Path(path)),
        recursive=False,
        step=_PAUSE_MS,
        rust_timeout=_PAUSE_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )


def _inputs_of(settings: Settings, is_site: bool) -> _Inputs:
    given = (settings.templates, *settings.targets)
    templates = tuple(real(each) for each in given if isinstance(each, Path))
    paths: list[Path | None] = [*settings.definitions, *settings.api_defs, *templates]
    suffixes = [".md", *_IMAGES, ".py"]  # of pages and modules
    # A function's annotations may come from any module of its package.
    files = (file for path in settings.definitions for file, _ in files_at(path, []))
    modules = (module_at(f, import_roots(settings)) for f in files if f.suffix == ".py")
    paths += {module.package for module in modules}
    if is_site:
        from opwright.codegen.translation.catalogs import locale_folder

        paths += settings.manual, locale_folder(settings)
        suffixes.append(".po")
    if settings.coverage and settings.kernels:
        from opwright.codegen.scaffold.kernels import kernels_path

        paths.append(kernels_path(settings))
    roots = tuple(real(path) for path in (*paths, find_project()) if path)
    return _Inputs(roots, real(settings.out), tuple(suffixes), templates)
