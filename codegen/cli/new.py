"""`opwright new`: adds a definition and a kernel to fill in."""

import re
from pathlib import Path
from typing import Annotated

import typer

from opwright.codegen.cache import user_cache
from opwright.codegen.cli.terminal import counted
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.frontends.opdef.specs import SpecText
from opwright.codegen.scaffold import authored
from opwright.codegen.settings import Settings, find_project, resolve_settings

_NAME = r"[A-Za-z]\w{0,127}"


def new(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="NAME", help="The op, such as Scale.", show_default=False
        ),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="SPEC", help='Such as "x: T". Repeatable.'),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option("--output", metavar="SPEC", help='Such as "y: T". Repeatable.'),
    ] = None,
    attrs: Annotated[
        list[str] | None,
        typer.Option("--attr", metavar="SPEC", help='Such as "T: {float, double}".'),
    ] = None,
    catalog: Annotated[
        Path | None,
        typer.Option("--from", metavar="CATALOG", help="Copy the op from this file."),
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its folder, such as math.")
    ] = None,
    family: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its file, new or existing.")
    ] = None,
    summary: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What it computes, in one line.")
    ] = None,
    composite: Annotated[
        bool, typer.Option("--composite", help="Build it from other ops.")
    ] = False,
    missing: Annotated[
        bool,
        typer.Option(
            "--missing", help="Write the stubs that NAME, or every op, still lacks."
        ),
    ] = False,
) -> None:
    """Add an op's definition, and a kernel to fill in. Nothing is overwritten."""
    from opwright.codegen.scaffold import op as scaffold

    if missing and any(
        (inputs, outputs, attrs, catalog, group, family, summary, composite)
    ):
        raise typer.BadParameter("--missing adds no op, so it takes no other option")
    if catalog and (inputs or outputs or attrs):
        raise typer.BadParameter("--from gives the signature, so no SPEC may")
    group = group and group.replace("/", ".")
    _require_plain("--group", group, rf"{_NAME}(\.{_NAME}){{0,7}}")
    _require_plain("--family", family, _NAME)
    settings = resolve_settings()
    if not settings.definitions:
        message = "[tool.opwright] names no `definitions`; run `opwright init` first"
        raise BadInput(Finding(Location("pyproject.toml"), Rule.BAD_SETTING, message))
    if missing:
        return _write_missing(settings, name)
    if name is None:
        raise typer.BadParameter("name the new op, or use --missing", param_hint="NAME")
    with user_cache() as cache:
        if catalog:
            op = scaffold.op_from_catalog(name, catalog, cache)
        else:
            op = scaffold.op_from_specs(name, _specs(inputs, outputs, attrs))
        op.composite |= composite
        op.summary = _text(summary or op.summary)
        files = scaffold.plan_op(op, settings, group, family, cache)
    _write(files)
    if not op.output_arg:
        print(f'{name} has no output; one is declared as in --output "y: T"')
    print("Next: fill in the blanks, then opwright generate && opwright check")


def _write_missing(settings: Settings, name: str | None) -> None:
    from opwright.codegen.check.missing import missing_functions
    from opwright.codegen.scaffold import kernels, testing

    with user_cache() as cache:
        lacking = missing_functions(settings, cache, name)
    folder = (find_project() or Path("pyproject.toml")).parent / "tests"
    untested = testing.untested(lacking, folder)
    files = kernels.files_with_stubs({k: v for k, v in lacking.items() if v}, settings)
    _write(files | testing.files_testing(untested, folder, settings.import_name))
    roles = [role for each in lacking.values() for role in each]
    bodies = roles.count("kernel") + roles.count("composite")
    print(
        f"Started {counted(bodies, 'kernel')}, "
        f"{counted(roles.count('gradient') + roles.count('vjp'), 'gradient')} and "
        f"{counted(len(untested), 'test')}"
    )


def _write(files: dict[Path, str]) -> None:
    verbs = {file: "Added to" if file.exists() else "Wrote" for file in files}
    authored.write_all(files)
    for file, verb in verbs.items():
        print(f"{verb} {file}")


def _require_plain(option: str, value: str | None, pattern: str) -> None:
    if value is not None and not re.fullmatch(pattern, value, re.ASCII):
        message = f"{value!r} must be a letter, then letters, digits and _"
        raise typer.BadParameter(message, param_hint=option)


def _specs(
    inputs: list[str] | None, outputs: list[str] | None, attrs: list[str] | None
) -> list[SpecText]:
    if not (inputs or outputs or attrs):
        inputs, outputs, attrs = ["x: T"], ["y: T"], ["T: {float, double}"]
    return [
        *(SpecText("input", _text(each), Location("--input")) for each in inputs or ()),
        *(
            SpecText("output", _text(each), Location("--output"))
            for each in outputs or ()
        ),
        *(SpecText("attr", _text(each), Location("--attr")) for each in attrs or ()),
    ]


def _text(argument: str) -> str:
    """A shell may pass bytes that are not UTF-8, which protobuf refuses."""
    return argument.encode(errors="replace").decode()
