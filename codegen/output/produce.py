"""Renders files on all cores, skipping those that the cache holds."""

from __future__ import annotations

import hashlib
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

from opwright import templates
from opwright.codegen.cache import NO_CACHE, DiskCache
from opwright.codegen.files import names_below, read_bytes
from opwright.codegen.findings import (
    BadInput,
    Finding,
    Location,
    Rule,
    choices,
    stop_on_errors,
)
from opwright.codegen.output.file import OutputFile

# Called with the number of files rendered so far, and the number to render.
Progress: TypeAlias = Callable[[int, int], None]
# Gives the renderer for a folder of overrides, and a digest of all templates.
Renderers: TypeAlias = Callable[[Path | None, str], Callable[[OutputFile], str]]

_BATCH = 32
_FILES_FOR_A_PROCESS = 200  # the least that is worth starting a process for


def produce(
    files: Iterable[OutputFile],
    renderers: Renderers,
    overrides: Path | None = None,
    cache: DiskCache = NO_CACHE,
    parallel: bool = False,
    progress: Progress | None = None,
) -> dict[str, str]:
    """The text of each file, by path. `overrides` is a folder of templates."""
    content = _templates_digest(overrides)
    texts: dict[str, str] = {}
    unknown: list[tuple[OutputFile, bytes]] = []
    for file in files:
        key = cache.key(content, file.identity)
        known = cache.get(key)
        texts[file.path] = "" if known is None else known.decode()
        if known is None:
            unknown.append((file, key))
    # Start with the facade's large files, so that the processes finish together.
    unknown.sort(key=lambda each: not each[0].path.startswith("_"))
    render = partial(_render, renderers, overrides, content)
    rendered = _render_all([file for file, _ in unknown], render, parallel)
    for done, ((file, key), text) in enumerate(zip(unknown, rendered, strict=True), 1):
        texts[file.path] = text
        cache.put(key, text.encode())
        if progress:
            progress(done, len(unknown))
    return texts


def _render_all(
    files: Sequence[OutputFile], render: Callable[[OutputFile], str], parallel: bool
) -> Iterator[str]:
    processes = min(_cores(), len(files) // _FILES_FOR_A_PROCESS) if parallel else 1
    if processes <= 1:
        yield from map(render, files)
        return
    # Unlike an executor's, a Pool's processes end when this one is killed.
    from multiprocessing import Pool

    yield render(files[0])  # loads Jinja once, for forked processes to share
    with Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.imap(render, files[1:], chunksize=_BATCH)


def _render(
    renderers: Renderers, overrides: Path | None, content: str, file: OutputFile
) -> str:
    return renderers(overrides, content)(file)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def digest_of(folder: Path) -> str:
    """A hash of every file in `folder`, since a template may include any of them."""
    findings: list[Finding] = []
    digest = hashlib.sha256()
    for name in names_below(folder, lambda name: name[0] != ".", findings):
        digest.update(repr((name, read_bytes(folder / name))).encode())
    stop_on_errors(findings)
    return digest.hexdigest()


def _templates_digest(overrides: Path | None) -> str:
    built_in = Path(templates.__file__).parent
    if not overrides:
        return digest_of(built_in)
    _require_an_override(overrides, built_in)
    return digest_of(built_in) + digest_of(overrides)


def _require_an_override(overrides: Path, built_in: Path) -> None:
    """Refuses a folder that overrides nothing, which usually means a wrong name."""
    theirs, ours = (
        names_below(folder, lambda name: name.endswith(".jinja"), [])
        for folder in (overrides, built_in)
    )
    if theirs and not set(theirs) & set(ours):
        message = f"no built-in template has this path; {choices(theirs[0], ours)}"
        place = Location(str(overrides / theirs[0]))
        raise BadInput(Finding(place, Rule.BAD_TEMPLATE, message))
