"""`opwright import`: turns C++ `REGISTER_OP` declarations into definitions."""

from pathlib import Path
from typing import Annotated

import typer

from opwright.codegen.cli import terminal
from opwright.codegen.cli.terminal import counted
from opwright.codegen.files import protect_inputs
from opwright.codegen.findings import BadInput, Finding, Location, Rule, in_order
from opwright.codegen.scaffold import authored


def import_ops(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE", help="C++ files or folders, or compiled libraries."
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the definitions.")
    ],
    include: Annotated[
        list[Path] | None,
        typer.Option("--include", "-I", metavar="DIR", help="A folder of headers."),
    ] = None,
    define: Annotated[
        list[str] | None,
        typer.Option("--define", "-D", metavar="NAME[=VALUE]", help="Define a macro."),
    ] = None,
    undefine: Annotated[
        list[str] | None,
        typer.Option("--undefine", "-U", metavar="NAME", help="A macro that is unset."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that were edited.")
    ] = False,
) -> None:
    """Turn C++ REGISTER_OP declarations, or a compiled library, into definitions."""
    from opwright.codegen.frontends.cpp import importer
    from opwright.codegen.frontends.cpp.preprocess import Flags

    flags = Flags(include or (), define or (), undefine or ())
    imported = importer.import_ops(sources, flags)
    files = {out / name: text for name, text in imported.files.items()}
    protect_inputs(files, (f for path in sources for f in importer.files_at(path, [])))
    message = "this holds text that the import lacks; move it, or use --force"
    if edited := [
        Finding(Location(str(file)), Rule.FILE_EXISTS, message)
        for file, text in files.items()
        if not (
            force or importer.loses_nothing(authored.read_existing(file) or "", text)
        )
    ]:
        raise BadInput(*imported.findings, *edited)
    authored.write_all(files)
    terminal.report(in_order(imported.findings))
    rest = f"; {imported.left_out:,} left out" if imported.left_out else ""
    written = counted(len(files), "file")
    print(f"Imported {counted(imported.ops, 'op')} into {written} in {out}{rest}")
    if not all(finding.warning for finding in imported.findings):
        raise typer.Exit(1)
