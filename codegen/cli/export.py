"""`opwright export`: writes a library's definitions for other tools to read."""

import enum
import sys
from pathlib import Path
from typing import Annotated

import typer
from google.protobuf import text_format

from opwright.codegen import pipeline
from opwright.codegen.cache import user_cache
from opwright.codegen.cli import options, terminal
from opwright.codegen.cli.terminal import counted
from opwright.codegen.files import protect_inputs
from opwright.codegen.frontends import sources
from opwright.codegen.frontends.opdef.writing import op_list
from opwright.codegen.output.write import replace_file
from opwright.codegen.settings import Settings, find_project
from opwright.codegen.targets.json_model import json_text


class ExportFormat(enum.StrEnum):
    PBTXT = "pbtxt"
    PB = "pb"
    JSON = "json"


def export(
    definitions: options.Definitions = None,
    api_defs: options.ApiDefs = None,
    keep_last: options.KeepLast = False,
    form: Annotated[
        ExportFormat | None,
        typer.Option(
            "--format",
            help="An OpList as text or binary, or the model as JSON. By default the "
            "name of --out decides.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The file to write, else standard output."),
    ] = None,
) -> None:
    """Write the definitions as TensorFlow's OpList, or as JSON."""
    settings = options.reference_settings(definitions, api_defs, keep_last)
    if out:
        paths = (*settings.definitions, *settings.api_defs)
        read = [file for path in paths for file, _ in sources.files_at(path, [])]
        protect_inputs([out], filter(None, [*read, find_project()]))
    count, data = _exported(settings, form or _format_of(out))
    if out:
        replace_file(out, data)
        print(f"Exported {counted(count, 'op')} to {out}")
    else:
        sys.stdout.buffer.write(data)


def _format_of(out: Path | None) -> ExportFormat:
    suffix = out.suffix.lower() if out else ""
    if suffix in sources.BINARY_SUFFIXES:
        return ExportFormat.PB
    return ExportFormat.JSON if suffix == ".json" else ExportFormat.PBTXT


def _exported(settings: Settings, form: ExportFormat) -> tuple[int, bytes]:
    with user_cache() as cache:
        library = pipeline.load_library(settings, cache)
    terminal.report(library.warnings)
    if form is ExportFormat.JSON:
        return len(library.ops), json_text(library).encode()
    if composites := [op.name for op in library.ops if op.is_composite]:
        listed = f"{counted(len(composites), 'composite')}: {', '.join(composites)}"
        print(f"An OpList leaves out {listed}", file=sys.stderr)
    definitions = (*(op.definition for op in library.ops), *library.skipped)
    message = op_list(each for each in definitions if not each.is_composite)
    if form is ExportFormat.PB:
        return len(message.op), message.SerializeToString(deterministic=True)
    return len(message.op), text_format.MessageToString(message).encode()
