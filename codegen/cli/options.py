"""The arguments and options that several commands take."""

import enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from opwright.codegen.files import real
from opwright.codegen.settings import Settings, is_module_name, resolve_settings

if TYPE_CHECKING:
    from opwright.codegen.translation.languages import Language

Definitions = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="DEFS",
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


def whole_library(
    definitions: list[Path] | None, out: Path | None = None
) -> list[Path] | None:
    """`definitions`, with the project's in place of any that are a part of them.

    Writing the project's output from a part would drop every other op from it.
    """
    if not definitions:
        return None
    project = resolve_settings()
    if out and real(out) != real(project.out):
        return definitions
    own = [real(path) for path in project.definitions]
    given = resolve_settings(definitions=definitions).definitions
    others = [
        path
        for path in given
        if not (path.exists() and any(map(real(path).is_relative_to, own)))
    ]
    return definitions if len(others) == len(given) else [*project.definitions, *others]


def reference_settings(
    definitions: list[Path] | None,
    api_defs: list[Path] | None,
    keep_last: bool,
    templates: Path | None = None,
) -> Settings:
    """The settings for a site or its translations.

    Definitions from outside the project's own are another library, which has neither
    the project's kernels nor its manual.
    """
    given: dict[str, Any] = {
        "definitions": tuple(definitions or ()),
        "api_defs": tuple(api_defs or ()),
        "keep_last": keep_last,
        "templates": templates,
    }
    own = [real(path) for path in resolve_settings().definitions]
    if all(any(map(real(path).is_relative_to, own)) for path in definitions or ()):
        return settings_from(**given)
    return Settings(**given)


def languages_from(codes: list[str]) -> list["Language"]:
    """Each language that `--lang` names, once."""
    from opwright.codegen.translation.languages import language_of

    try:
        return list(dict.fromkeys(map(language_of, codes)))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--lang") from None
