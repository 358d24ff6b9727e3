"""The two files of a new op: its definition, and the module of its kernel."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from opwright.codegen.cache import Cache
from opwright.codegen.files import in_any_case
from opwright.codegen.findings import BadInput, Finding, Location, Rule, stop_on_errors
from opwright.codegen.frontends.opdef import read
from opwright.codegen.frontends.opdef.outline import Block
from opwright.codegen.frontends.opdef.parse import parse
from opwright.codegen.frontends.opdef.printing import op_text
from opwright.codegen.frontends.opdef.specs import Spec, add_specs
from opwright.codegen.frontends.sources import TEXT_SUFFIXES, find_sources
from opwright.codegen.model import layout, validate
from opwright.codegen.model.definitions import Definition
from opwright.codegen.model.lookup import unknown_op
from opwright.codegen.model.origin import Span
from opwright.codegen.mounting import import_roots, make_importable
from opwright.codegen.scaffold import authored, stubs
from opwright.codegen.scaffold.text import rendered
from opwright.codegen.settings import Settings, shortest_path
from opwright.codegen.targets.python import names
from opwright.opdefs.schema.op_def_pb2 import OpDef, OpList


def op_from_specs(name: str, specs: Sequence[Spec]) -> OpDef:
    """Raises `BadInput`."""
    op = OpDef(name=name.encode(errors="replace").decode())
    stop_on_errors(add_specs(op, specs))
    return op


def op_from_catalog(name: str, catalog: Path, cache: Cache) -> OpDef:
    """The last op of this name, as in a history of versions. Raises `BadInput`."""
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
    op: OpDef, settings: Settings, group: str | None, family: str | None, cache: Cache
) -> dict[Path, str]:
    """Each file to write, with all that it held and the op. Raises `BadInput`."""
    definition = read.to_definition(op, Span(Location(op.name or "NAME")))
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
        files |= _kernel_files(definition, placed.family, file, settings)
    return files


def _require_new(name: str, settings: Settings, cache: Cache) -> None:
    """A file that does not parse might define the op too, so it stops us as well."""
    findings: list[Finding] = []
    sources = find_sources(filter(Path.exists, settings.definitions), findings)
    for op in read.read_definitions(sources, findings, cache):
        if op.name == name:
            message = f"{name} is defined here already; edit it, or choose another name"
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


def _kernel_files(
    op: Definition, family: str, source: Path, settings: Settings
) -> dict[Path, str]:
    package = kernels_path(settings)
    files = {}
    if package.suffix == ".py":  # all kernels are in one module
        file = package
    else:
        *groups, module = family.split(".")
        file = package.joinpath(*groups, f"{module}.py")
        if (file.with_suffix("") / "__init__.py").exists():
            file = file.with_suffix("") / "__init__.py"
        for depth in range(len(groups) + 1):
            folder, group = package.joinpath(*groups[:depth]), ".".join(groups[:depth])
            if folder.with_suffix(".py").exists():
                message = "a new folder would hide this module; choose another --group"
                place = Location(str(folder.with_suffix(".py")))
                raise BadInput(Finding(place, Rule.FILE_EXISTS, message))
            if not (folder / "__init__.py").exists():
                doc = f"The group `{group}`." if group else "The code behind the ops."
                files[folder / "__init__.py"] = rendered("package.py", doc=doc)
    try:
        text = stubs.with_stub(op, authored.read_existing(file), source.name)
    except (SyntaxError, ValueError) as error:
        place = Location(str(file), getattr(error, "lineno", None) or 0, 1)
        message = f"the kernel cannot be added to this: {getattr(error, 'msg', error)}"
        raise BadInput(Finding(place, Rule.BAD_KERNELS, message)) from None
    return {file: text, **files}


def kernels_path(settings: Settings) -> Path:
    """The folder or the one module of the kernels, which need not exist yet."""
    parts = (settings.kernels or "").split(".")
    roots = import_roots(settings)
    paths = [root.joinpath(*parts) for root in roots]
    for path in (*paths, *(path.with_suffix(".py") for path in paths)):
        if path.exists():
            return shortest_path(path.resolve())
    make_importable(settings)
    with suppress(Exception):  # this imports the packages around it
        spec = importlib.util.find_spec(".".join(parts))
        origin = Path((spec and spec.origin) or "").resolve()
        if origin.name == "__init__.py" and any(map(origin.is_relative_to, roots)):
            return shortest_path(origin.parent)
    return shortest_path(next((p for p in paths if p.parent.is_dir()), paths[0]))
