"""The command line. Each command is a function in its own module of `cli`."""

from __future__ import annotations

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import opwright
from opwright.codegen.cli import (
    check,
    diff,
    docs,
    export,
    generate,
    import_ops,
    init,
    new,
    run_graph,
    show,
    terminal,
    translate,
)
from opwright.codegen.findings import BadInput

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help gives each flag a value, `<bool>`
)
# Every run imports all of these modules, so they import anything slow late.
app.command()(generate.generate)
app.command()(init.init)
app.command()(new.new)
app.command("import")(import_ops.import_ops)
app.command()(export.export)
app.command()(check.check)
app.command()(diff.diff)
app.command()(show.show)
app.command()(docs.docs)
app.command()(translate.translate)
app.command("run")(run_graph.run)
for _command in app.registered_commands:  # Click would truncate each summary
    _command.short_help = str(_command.callback.__doc__).partition("\n")[0]


def run(arguments: Sequence[str] | None = None) -> None:
    """Runs a command, and exits: 0, 1 for a finding or bad input, 2 for bad usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a character
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="opwright")
    except BadInput as error:
        terminal.report(error.findings)
        sys.exit(1)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"opwright {opwright.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            help="Print the version.",
        ),
    ] = False,
) -> None:
    """Typed Python wrappers and an API reference, generated from op definitions."""
