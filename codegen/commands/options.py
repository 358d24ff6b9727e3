"""The arguments and options that several commands take."""

import enum
from pathlib import Path
from typing import Annotated, Any

import typer

from opwright.codegen.settings import Settings, is_module_name, resolve_settings

Definitions = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[DEFS]...",
        help="Definition files or folders. Without any, pyproject.toml decides.",
        show_default=False,
    ),
]
ApiDefs = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="DIR", help="ApiDef overlays. Repeat it to apply more, in order."
    ),
]
Kernels = Annotated[
    str | None,
    typer.Option(metavar="MODULE", help="The package that holds the ops' kernels."),
]
Templates = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Templates that override the built-in ones."),
]
KeepLast = Annotated[
    bool,
    typer.Option(
        "--keep-last", help="Of several definitions of one op, take the last."
    ),
]


class OutputFormat(enum.StrEnum):
    TEXT = "text"
    JSON = "json"


Format = Annotated[
    OutputFormat, typer.Option("--format", help="Text for people, or JSON for tools.")
]


def settings_from(**options: Any) -> Settings:
    """The settings for a command that needs definitions."""
    for name in ("kernels", "package"):
        if (value := options.get(name)) and not is_module_name(value):
            message = f"{value!r} is not a module name, such as mylib.{name}"
            raise typer.BadParameter(message, param_hint=f"--{name}")
    settings = resolve_settings(**options)
    if not settings.definitions:
        raise typer.BadParameter(
            "name files or folders, or set `definitions` under [tool.opwright] in "
            "pyproject.toml",
            param_hint="DEFS",
        )
    return settings
