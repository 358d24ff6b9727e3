"""`opwright generate`: writes a library's package, or checks that it is up to date."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from opwright.codegen import limits
from opwright.codegen.cli import options
from opwright.codegen.cli.generating import Overrides, is_up_to_date, regenerate
from opwright.codegen.settings import (
    BUILT_IN_TARGETS,
    Settings,
    is_header,
    target_from,
)


def generate(
    definitions: options.Definitions = None,
    api_defs: options.ApiDefs = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The generated package's folder.")
    ] = None,
    package: Annotated[
        str | None,
        typer.Option(metavar="MODULE", help="The package's name, for its reference."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|DIR",
            help=f"What to write: {', '.join(BUILT_IN_TARGETS)}, or a folder of "
            "templates. Repeat it for more. The default is python and docs.",
        ),
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="An option of a target. Repeatable."),
    ] = None,
    op: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Generate this op. Repeatable."),
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Generate this group's ops. Repeatable."),
    ] = None,
    license_header: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A comment on top of each file.")
    ] = None,
    kernels: options.Kernels = None,
    templates: options.Templates = None,
    keep_last: options.KeepLast = False,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if a file is stale.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Generate again on each save, until Ctrl-C.")
    ] = False,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Take over what another library generated in DIR."
        ),
    ] = False,
) -> None:
    """Write typed wrappers and reference pages, or the files of other targets."""
    if watch and check:
        raise typer.BadParameter("--watch writes files, and --check must not")
    if not is_header(license_header or ""):
        message = f"it may have at most {limits.HEADER_CHARACTERS:,} characters"
        raise typer.BadParameter(message, param_hint="--license-header")
    values = _option_values(option or [])

    def read_settings() -> Settings:
        return options.settings_from(
            definitions=options.whole_library(definitions, out),
            api_defs=api_defs,
            out=out,
            package=package,
            targets=[target_from(each) for each in target or ()],
            options=values,
            license_header=license_header,
            kernels=kernels,
            templates=templates,
            keep_last=keep_last,
        )

    overrides = Overrides(bool(target), op or (), group or (), list(values), force)
    if watch:
        from opwright.codegen.cli.watch import keep_generating

        keep_generating(read_settings, partial(regenerate, overrides=overrides))
    elif not check:
        regenerate(read_settings(), overrides)
    elif not is_up_to_date(read_settings(), overrides):
        raise typer.Exit(1)


def _option_values(assignments: list[str]) -> dict[str, str]:
    values = {}
    for each in assignments:
        name, equals, value = each.partition("=")
        if not (name.strip() and equals):
            message = f"{each!r} must be NAME=VALUE"
            raise typer.BadParameter(message, param_hint="--option")
        values[name.strip()] = value
    return values
