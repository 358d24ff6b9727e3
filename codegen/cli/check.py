"""`opwright check`: finds faults in definitions, kernels and examples."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from opwright.codegen.cache import user_cache
from opwright.codegen.cli import options
from opwright.codegen.cli.terminal import counted
from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Rule, choices, in_order
from opwright.codegen.settings import Settings, is_exemption, resolve_settings


def check(
    subjects: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="OP",
            help="Ops, or files or folders of definitions. Without any, every op.",
            show_default=False,
        ),
    ] = None,
    api_defs: options.ApiDefs = None,
    kernels: options.Kernels = None,
    keep_last: options.KeepLast = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="ID[:OP]", help="A finding to leave out. Repeatable."),
    ] = None,
    output: options.Format = options.OutputFormat.TEXT,
) -> None:
    """Validate and lint definitions, compare them with kernels, and run examples."""
    from opwright.codegen.check.library import Report, check_library

    for each in ignore or ():
        if not is_exemption(each):
            message = f"{each} is no finding's id; {choices(each, Rule.__members__)}"
            raise typer.BadParameter(message, param_hint="--ignore")
    paths = [Path(each) for each in subjects or () if _is_path(each)]
    names = [each for each in subjects or () if not _is_path(each)]
    summary = ""
    try:
        settings = _settings(paths, api_defs, kernels, keep_last)
        settings = replace(settings, ignore=(*settings.ignore, *(ignore or ())))
        with user_cache() as cache:
            is_project = settings.definitions != tuple(paths)
            report = check_library(settings, cache, names, paths if is_project else ())
        ran = f" and {counted(report.examples, 'example')}"
        summary = f"Checked {counted(report.ops, 'op')}"
        summary += ran if report.ran_code else ", with no kernel package"
    except BadInput as error:
        report = Report((), list(error.findings))
    _print(in_order(report.findings), summary or "Stopped", output)
    if report.has_errors:
        raise typer.Exit(1)


def _is_path(subject: str) -> bool:
    is_name = re.fullmatch(r"[\w>]+", subject)
    return not is_name or (not subject[0].isupper() and Path(subject).is_dir())


def _settings(
    paths: list[Path], api_defs: list[Path] | None, kernels: str | None, keep_last: bool
) -> Settings:
    """Files outside the project's definitions are a library of their own."""
    given = {"api_defs": api_defs, "kernels": kernels, "keep_last": keep_last}
    roots = [real(root) for root in resolve_settings().definitions]
    inside = (any(map(real(path).is_relative_to, roots)) for path in paths)
    if all(inside) and all(map(Path.exists, paths)):
        return options.settings_from(**given)
    return options.settings_from(definitions=paths, out=Path("_checked"), **given)


def _print(
    findings: tuple[Finding, ...], summary: str, output: options.OutputFormat
) -> None:
    if output is options.OutputFormat.JSON:
        print(json.dumps([finding.as_json() for finding in findings], indent=2))
        return
    for finding in findings:
        print(finding)
    print(f"{summary}: {counted(len(findings), 'finding')}")
