"""The two files of a new op: its definition, and the module of its kernel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opwright.codegen.cache import DiskCache
from opwright.codegen.files import in_any_case
from opwright.codegen.findings import BadInput, Finding, Location, Rule, stop_on_errors
from opwright.codegen.frontends.opdef import read
from opwright.codegen.frontends.opdef.outline import Block
from opwright.codegen.frontends.opdef.parse import parse
from opwright.codegen.frontends.opdef.printing import op_text
from opwright.codegen.frontends.opdef.specs import SpecText, add_specs
from opwright.codegen.frontends.reading import definitions_in
from opwright.codegen.frontends.sources import TEXT_SUFFIXES, find_sources
from opwright.codegen.model import layout, validate
from opwright.codegen.model.definitions import Definition
from opwright.codegen.model.lookup import unknown_op
from opwright.codegen.model.origin import SimpleOrigin
from opwright.codegen.mounting import import_roots
from opwright.codegen.scaffold import authored
from opwright.codegen.scaffold.kernels import files_with_stubs
from opwright.codegen.settings import Settings
from opwright.codegen.targets.python import names
from opwright.opdefs.schema.op_def_pb2 import OpDef, OpList
from opwright.opdefs.schema.types_pb2 import DT_COMPLEX128, DT_DOUBLE


def op_from_specs(name: str, specs: Sequence[SpecText]) -> OpDef:
    """The op that the options of `new` describe. Raises `BadInput`."""
    op = OpDef(name=name.encode(errors="replace").decode())
    stop_on_errors(add_specs(op, specs))
    # A float32 attr would spoil the results of a float64 op.
    dtypes = [arg.type for arg in (*op.input_arg, *op.output_arg)]
    for attr in op.attr:
        if attr.type in ("type", "list(type)"):
            dtypes += attr.allowed_values.list.type or [DT_DOUBLE]
    if {DT_DOUBLE, DT_COMPLEX128} & set(dtypes):
        for attr in op.attr:
            attr.type = attr.type.replace("float", "double")
    return op


def op_from_catalog(name: str, catalog: Path, cache: DiskCache) -> OpDef:
    """The last op of this name in a catalog. Raises `BadInput`."""
    findings: list[Finding] = []
    ops = {
        op.name: op
        for source in find_sources([catalog], findings)
        for op, _ in parse(source, OpList, OpDef, findings, cache)
    }
    if name not in ops:
        stop_on_errors(findings)
        raise BadInput(unknown_op(name, ops))
    return ops[name]


def plan_op(
    op: OpDef,
    settings: Settings,
    group: str | None,
    family: str | None,
    cache: DiskCache,
) -> dict[Path, str]:
    """The new text of each file that gains the op. Raises `BadInput`."""
    definition = read.to_definition(op, SimpleOrigin(Location(op.name or "NAME")))
    stop_on_errors(validate.validate(definition))
    if op.name.startswith("_"):
        message = "a name that starts with _ is internal, and would get no wrapper"
        raise BadInput(definition.origin.finding(Rule.BAD_NAME, message))
    _require_new(op.name, settings, cache)
    file, source = _definition_file(definition, settings, group, family)
    existing = authored.read_existing(file) or ""
    _require_a_list(file, existing)
    joined = f"{existing.rstrip()}\n\n".lstrip("\n") + op_text(op, blanks=True)
    files = {file: authored.like(existing, joined)}
    if settings.kernels:
        (placed,) = layout.lay_out(
            [replace(definition, source=source)], names.RESERVED, []
        ).ops
        roles = ["composite"] if op.composite else ["shape rule", "kernel"]
        files |= files_with_stubs({placed: roles}, settings)
    return files


def _require_new(name: str, settings: Settings, cache: DiskCache) -> None:
    """Raises `BadInput` if the op exists, or a file that may define it is broken."""
    findings: list[Finding] = []
    paths = filter(Path.exists, settings.definitions)
    sources = find_sources(paths, findings, import_roots(settings))
    for op in definitions_in(sources, findings, cache):
        if op.name == name:
            message = (
                f"{name} is defined here already; choose another name, or write what "
                "it lacks with --missing"
            )
            raise BadInput(op.origin.field("name").finding(Rule.DUPLICATE_OP, message))
    stop_on_errors(each for each in findings if each.rule is not Rule.UNREADABLE)


def _require_a_list(file: Path, text: str) -> None:
    if Block(str(file), text.removeprefix("\ufeff")).first_token() not in ("", "op"):
        message = "this holds one bare op; put `op { }` around it, so that more fit in"
        raise BadInput(Finding(Location(str(file)), Rule.FILE_EXISTS, message))


def _definition_file(
    op: Definition, settings: Settings, group: str | None, family: str | None
) -> tuple[Path, str]:
    """The file, and its path below the folder of definitions."""
    folders = [
        path for path in settings.definitions if path.is_dir() or not path.suffix
    ]
    folders.sort(key=lambda folder: (folder / "__init__.py").exists())
    if folders:
        stem = family or names.avoiding(names.snake_case(op.name), names.RESERVED_FILES)
        parts = [*(group.split(".") if group else ()), stem]
        sources = ["/".join(parts) + suffix for suffix in TEXT_SUFFIXES]
        files = [in_any_case(folders[0] / source) for source in sources]
        file = next(filter(Path.exists, files), files[0])
        return file, file.relative_to(folders[0]).as_posix()
    file = settings.definitions[0]
    if group or family or not file.name.lower().endswith(TEXT_SUFFIXES):
        message = "`definitions` names no folder, so there is no place for a new file"
        raise BadInput(Finding(Location(str(file)), Rule.BAD_SETTING, message))
    return file, file.name
