"""Gets the text of targets: from the cache, or else rendered, on all cores."""

from __future__ import annotations

import hashlib
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

from opwright import templates
from opwright.codegen.cache import NO_CACHE, Cache
from opwright.codegen.findings import BadInput, Finding, Location, Rule, choices
from opwright.codegen.output.file import OutputFile

# Called with the number of files rendered so far, and the number to render.
Progress: TypeAlias = Callable[[int, int], None]

_BATCH = 32
_FILES_FOR_A_PROCESS = 200  # fewer do not repay starting one


def produce(
    targets: Iterable[OutputFile],
    overrides: Path | None = None,
    cache: Cache = NO_CACHE,
    parallel: bool = False,
    progress: Progress | None = None,
) -> dict[str, str]:
    """The text of each target, by path. `overrides` is a folder of templates."""
    content = _templates_digest(overrides)
    files: dict[str, str] = {}
    unknown: list[tuple[OutputFile, bytes]] = []
    for target in targets:
        key = cache.key(content, target.identity)
        known = cache.get(key)
        files[target.path] = "" if known is None else known.decode()
        if known is None:
            unknown.append((target, key))
    # The largest files come last, and would keep one process busy after the others.
    unknown.sort(key=lambda each: not each[0].path.startswith("_"))
    texts = _render_all([target for target, _ in unknown], overrides, content, parallel)
    for done, ((target, key), text) in enumerate(zip(unknown, texts, strict=True), 1):
        files[target.path] = text
        cache.put(key, text.encode())
        if progress:
            progress(done, len(unknown))
    return files


def _render_all(
    targets: Sequence[OutputFile], overrides: Path | None, content: str, parallel: bool
) -> Iterator[str]:
    render = partial(_render, overrides, content)
    processes = min(_cores(), len(targets) // _FILES_FOR_A_PROCESS) if parallel else 1
    if processes <= 1:
        yield from map(render, targets)
        return
    # Unlike an executor's, a Pool's processes end when this one is killed.
    from multiprocessing import Pool

    yield render(targets[0])  # loads Jinja once, for forked processes to share
    with Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.imap(render, targets[1:], chunksize=_BATCH)


def _render(overrides: Path | None, content: str, target: OutputFile) -> str:
    # Jinja and black are slow to import, and a run that the cache serves needs neither.
    from opwright.codegen.output.render import shared_renderer

    return shared_renderer(overrides, content)(target)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _templates_digest(overrides: Path | None) -> str:
    built_in = Path(templates.__file__).parent
    folders = [(built_in, "*.jinja"), *([(overrides, "*")] if overrides else [])]
    digest = hashlib.sha256()
    for folder, pattern in folders:
        try:
            os.listdir(folder)
            for file in sorted(filter(Path.is_file, folder.rglob(pattern))):
                name = file.relative_to(folder).as_posix()
                digest.update(repr((pattern, name, file.read_bytes())).encode())
        except OSError as error:
            place = Location(str(error.filename or folder))
            raise BadInput(
                Finding(place, Rule.UNREADABLE, str(error.strerror))
            ) from None
    if overrides:
        _require_an_override(overrides, built_in)
    return digest.hexdigest()


def _require_an_override(overrides: Path, built_in: Path) -> None:
    """A template with a wrong name would otherwise be ignored in silence."""
    theirs, ours = (
        sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.jinja"))
        for folder in (overrides, built_in)
    )
    if theirs and not set(theirs) & set(ours):
        message = f"no built-in template has this path; {choices(theirs[0], ours)}"
        place = Location(str(overrides / theirs[0]))
        raise BadInput(Finding(place, Rule.BAD_TEMPLATE, message))
