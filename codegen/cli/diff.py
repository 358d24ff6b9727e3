"""`opwright diff`: lists how signatures changed, and fails on a break."""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from opwright.codegen import pipeline
from opwright.codegen.cache import user_cache
from opwright.codegen.changes import COMPATIBLE, Change, changes_between
from opwright.codegen.cli import options
from opwright.codegen.cli.terminal import counted
from opwright.codegen.findings import Finding, stop_on_errors
from opwright.codegen.frontends.sources import Source, find_sources
from opwright.codegen.model.definitions import Definition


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
    keep_last: options.KeepLast = False,
    output: options.Format = options.OutputFormat.TEXT,
) -> None:
    """List changes of signatures; exit 1 on one that breaks callers or saved graphs."""
    findings: list[Finding] = []
    sides: list[Iterable[Source]]
    if against is not None:
        from opwright.codegen.frontends.history import sources_at

        settings = options.settings_from(definitions=paths, keep_last=keep_last)
        roots, keep_last = settings.definitions, settings.keep_last
        sides = [sources_at(against, roots, findings), find_sources(roots, findings)]
    elif paths and len(paths) == 2:
        sides = [find_sources([path], findings) for path in paths]
    else:
        raise typer.BadParameter("give OLD and NEW, or --against GIT_REF")
    old, new = (_by_name(sources, findings, keep_last) for sources in sides)
    stop_on_errors(findings)

    changes = list(changes_between(old, new, common))
    verdicts = {change: _verdict(change, accept or []) for change in changes}
    breaks = [change for change in changes if change.rule not in COMPATIBLE]
    for name in accept or ():
        if not any(name in (change.op, change.name) for change in breaks):
            print(f"warning: --accept {name} matches no break", file=sys.stderr)
    if output is options.OutputFormat.JSON:
        print(json.dumps([_as_json(*each) for each in verdicts.items()], indent=2))
    else:
        _print(verdicts, len(old.keys() & new.keys()))
    if "breaking" in verdicts.values():
        raise typer.Exit(1)


def _by_name(
    sources: Iterable[Source], findings: list[Finding], keep_last: bool
) -> dict[str, Definition]:
    with user_cache() as cache:
        valid = pipeline.valid_definitions(sources, (), findings, keep_last, cache)
    return {op.name: op for op in valid}


def _verdict(change: Change, accepted: list[str]) -> str:
    if change.rule in COMPATIBLE:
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
