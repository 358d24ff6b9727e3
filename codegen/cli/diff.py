"""`opwright diff`: lists how ops changed, and fails on a break."""

import enum
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from opwright.codegen import pipeline
from opwright.codegen.cache import user_cache
from opwright.codegen.changes.change import Change
from opwright.codegen.changes.compare import changes_between
from opwright.codegen.changes.release_notes import release_notes
from opwright.codegen.cli import options
from opwright.codegen.cli.terminal import counted
from opwright.codegen.findings import BadInput, Finding, Location, Rule, stop_on_errors
from opwright.codegen.frontends.history import NOT_RUN, sources_at
from opwright.codegen.frontends.sources import Source, find_sources
from opwright.codegen.model.definitions import Definition
from opwright.codegen.mounting import import_roots
from opwright.codegen.settings import Settings

_NO_MODULE = re.compile("raised (ModuleNotFoundError|ImportError)")


class DiffFormat(enum.StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def diff(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="OLD NEW",
            help="Two files or folders. With --against, the new definitions, if any.",
            show_default=False,
        ),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="GIT_REF", help="Read the old side from git.")
    ] = None,
    common: Annotated[
        bool, typer.Option("--common", help="Compare only ops that both sides have.")
    ] = False,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="OP[.NAME]", help="A break that is intended. Repeatable."),
    ] = None,
    api_defs: options.ApiDefs = None,
    old_api_defs: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="The overlays of OLD, if it has other ones."),
    ] = None,
    keep_last: options.KeepLast = False,
    run_old_modules: Annotated[
        bool,
        typer.Option(
            "--run-old-modules",
            help="With --against, also import Python modules that only GIT_REF has.",
        ),
    ] = False,
    output: Annotated[
        DiffFormat,
        typer.Option("--format", help="Text, JSON for tools, or release notes."),
    ] = DiffFormat.TEXT,
) -> None:
    """List changes of ops; exit 1 on one that breaks callers or saved graphs."""
    findings: list[Finding] = []
    skipped: list[Finding] = []  # modules that were not run
    if against is not None:
        settings = options.settings_from(
            definitions=paths, api_defs=api_defs, keep_last=keep_last
        )
        old = _as_it_was(against, settings, old_api_defs, run_old_modules, findings)
        skipped = [each for each in findings if each.message == NOT_RUN]
        new = _as_it_is(settings, import_roots(settings), findings)
    elif paths and len(paths) == 2:
        overlays = (old_api_defs or api_defs or (), api_defs or ())
        sides = (
            Settings((path,), tuple(each), keep_last=keep_last)
            for path, each in zip(paths, overlays, strict=True)
        )
        old, new = (_as_it_is(side, (), findings) for side in sides)
    else:
        raise typer.BadParameter("give OLD and NEW, or --against GIT_REF")
    stop_on_errors(each for each in findings if each not in skipped)

    changes = list(changes_between(old, new, common))
    verdicts = {change: _verdict(change, accept or []) for change in changes}
    breaks = [change for change in changes if change.breaks]
    for name in accept or ():
        if not any(name in (change.op, change.name) for change in breaks):
            print(f"warning: --accept {name} matches no break", file=sys.stderr)
    if output is DiffFormat.JSON:
        print(json.dumps([_as_json(*each) for each in verdicts.items()], indent=2))
    elif output is DiffFormat.MARKDOWN:
        sys.stdout.buffer.write(
            release_notes(old, new, changes).encode(errors="replace")
        )
    else:
        _print(verdicts, len(old.keys() & new.keys()))
    stop_on_errors(skipped)
    if "breaking" in verdicts.values():
        raise typer.Exit(1)


def _as_it_is(
    settings: Settings, roots: Sequence[Path], findings: list[Finding]
) -> dict[str, Definition]:
    sources = find_sources(settings.definitions, findings, roots)
    overlays = _overlays(settings.api_defs, findings)
    return _by_name(sources, overlays, findings, settings.keep_last)


def _as_it_was(
    ref: str,
    settings: Settings,
    api_defs: list[Path] | None,
    run_old_modules: bool,
    findings: list[Finding],
) -> dict[str, Definition]:
    paths, roots = settings.definitions, import_roots(settings)
    with tempfile.TemporaryDirectory() as temporary:
        sources = sources_at(
            ref, paths, findings, Path(temporary), roots, run_old_modules
        )
        if not (sources or findings):
            message = f"it has no definitions in {', '.join(map(str, paths))}"
            raise BadInput(Finding(Location(ref), Rule.UNREADABLE, message))
        if api_defs:
            overlays = _overlays(api_defs, findings)
        else:
            overlays = sources_at(ref, settings.api_defs, findings, Path(temporary))
        old = _by_name(sources, overlays, findings, settings.keep_last)
    if not run_old_modules:
        findings[:] = map(_with_advice, findings)
    return old


def _with_advice(finding: Finding) -> Finding:
    """An old module may fail to import a helper that the working tree lacks."""
    if finding.rule is not Rule.BAD_MODULE or not _NO_MODULE.search(finding.message):
        return finding
    advice = "a module that the working tree lacks runs only with --run-old-modules"
    return replace(finding, message=f"{finding.message}; {advice}")


def _overlays(paths: Iterable[Path], findings: list[Finding]) -> list[Source]:
    return [source for path in paths for source in find_sources([path], findings)]


def _by_name(
    sources: Iterable[Source],
    overlays: Iterable[Source],
    findings: list[Finding],
    keep_last: bool,
) -> dict[str, Definition]:
    with user_cache() as cache:
        valid = pipeline.valid_definitions(
            sources, overlays, findings, keep_last, cache
        )
    return {op.name: op for op in valid}


def _verdict(change: Change, accepted: list[str]) -> str:
    if not change.breaks:
        return "compatible"
    return "accepted" if {change.op, change.name} & set(accepted) else "breaking"


def _as_json(change: Change, verdict: str) -> dict[str, object]:
    identity = {"id": change.rule.name, "verdict": verdict, "name": change.name}
    return {**identity, **vars(change.location), "message": change.message}


def _print(verdicts: dict[Change, str], shared: int) -> None:
    for change, verdict in verdicts.items():
        print(f"{change.location}: {verdict}: {change.rule.name}: {change.message}")
    counts = sorted(Counter(verdicts.values()).items())
    outcome = ", ".join(f"{count:,} {verdict}" for verdict, count in counts)
    print(f"Compared {counted(shared, 'op')}: {outcome or 'no changes'}")
