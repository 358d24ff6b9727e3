"""`opwright init`: makes an installable library with one sample op."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from opwright.codegen.cli.generating import regenerate
from opwright.codegen.scaffold import authored
from opwright.codegen.settings import load_settings


def init(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="A new folder, or an existing project."),
    ] = Path(),
    package: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The Python package, if not named after DIR."
        ),
    ] = None,
) -> None:
    """Make an installable library of ops, with a sample op and its test."""
    from opwright.codegen.scaffold import project

    if package is not None and not project.is_package_name(package):
        raise typer.BadParameter(
            f"{package!r} must be a plain name, such as my_ops, that hides no module",
            param_hint="--package",
        )
    plan = project.plan_library(folder, package)
    authored.write_all(plan.files)
    for file in sorted(plan.files):
        print(f"Wrote {file}")
    for file in plan.kept:
        print(f"Kept  {file} as it was")
    regenerate(load_settings(folder / "pyproject.toml"))
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    print(f"Next: {enter}opwright check && pytest")
