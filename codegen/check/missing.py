"""Finds the kernels, shape rules and gradients that a library's ops lack."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from contextlib import suppress

from opwright.codegen import pipeline
from opwright.codegen.cache import DiskCache
from opwright.codegen.check import live
from opwright.codegen.findings import BadInput, Finding, Location, Rule, stop_on_errors
from opwright.codegen.model.definitions import ArgDef, Definition
from opwright.codegen.model.library import Op
from opwright.codegen.model.lookup import unknown_op
from opwright.codegen.settings import Settings
from opwright.opdefs.schema.dtypes import FAMILIES
from opwright.runtime.ops.op_type import OpType, op_type_in
from opwright.runtime.ops.registrations import Role

_INEXACT = frozenset((*FAMILIES["floating"], *FAMILIES["complex"]))


def missing_functions(
    settings: Settings, cache: DiskCache, name: str | None = None
) -> dict[Op, list[Role]]:
    """The roles that each op lacks, or only the op called `name`. Raises `BadInput`."""
    library = pipeline.load_library(settings, cache)
    if name is not None and name not in library.by_name:
        raise BadInput(unknown_op(name, library.by_name))
    ops = library.ops if name is None else (library.by_name[name],)
    if not (settings.kernels or all(op.definition.function for op in ops)):
        message = "[tool.opwright] names no `kernels` package to write into"
        raise BadInput(Finding(Location("pyproject.toml"), Rule.BAD_SETTING, message))
    with live.running(library, settings, cache) as running:
        # What a module registers is unknown while it fails to import.
        stop_on_errors(live.import_code(library, _if_present(settings.kernels)))
        return {op: _missing(op.definition, op_type_in(running, op.name)) for op in ops}


def _if_present(package: str | None) -> str | None:
    with suppress(ModuleNotFoundError):
        return package if package and importlib.util.find_spec(package) else None
    return None


def _missing(op: Definition, op_type: OpType) -> list[Role]:
    functions = op_type.implementation.functions
    if op.is_composite or "composite" in functions:
        return [] if "composite" in functions else ["composite"]
    has_kernel = "kernel" in functions or op_type.implementation.by_dtype
    wanted: list[Role] = [] if has_kernel else ["shape rule", "kernel"]
    outputs = [arg for arg in op.public_outputs if arg.is_differentiable]
    is_smooth = _may_be_inexact(op.inputs, op) and _may_be_inexact(outputs, op)
    if is_smooth and not op_type.implementation.is_builtin and "vjp" not in functions:
        # Only a VJP on arrays suits a function, or a kernel that saves results for it.
        on_arrays = op.function or op.public_outputs != op.outputs
        has_gradient = op_type.registration("gradient") is not None
        wanted.append("vjp" if on_arrays and not has_gradient else "gradient")
    return [role for role in wanted if op_type.registration(role) is None]


def _may_be_inexact(args: Sequence[ArgDef], op: Definition) -> bool:
    def dtypes(arg: ArgDef) -> Sequence[str]:
        attr = arg.type_attr or arg.type_list_attr
        return op.attr(attr).allowed if attr else (arg.dtype,)

    return any(not each or _INEXACT.intersection(each) for each in map(dtypes, args))
