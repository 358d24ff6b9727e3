"""Gives each op a name in `torch.ops` that is the same in every process.

The namespace is the op's top-level package. If two of its modules have ops of one name,
each takes its module's whole name instead. This module does not import PyTorch.
"""

from __future__ import annotations

import itertools
import keyword
import re
from typing import NamedTuple

from opwright.opdefs.schema.names import snake_case
from opwright.runtime.bridges import registry
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.library import Library
from opwright.runtime.ops.op_type import OpType, op_type_in
from opwright.runtime.values.weak import WeakValueMap


class Name(NamedTuple):
    """An operator's namespace, and its name in there."""

    namespace: str
    op: str

    def __str__(self) -> str:
        return f"{self.namespace}::{self.op}"


# By module and name. An op that a library generates from a function is not among them.
_ops: WeakValueMap[tuple[str, str], OpType] = WeakValueMap()
_twins: dict[OpType, OpType] = {}
_owners: dict[Name, OpType] = {}  # traced programs may call these at any time


def add(op_type: OpType, module: str, name: str, *, replaces: bool = False) -> None:
    """Names an op. If it `replaces` one, as when a cell is rerun, it takes its name."""
    name = _operator_name(name)
    earlier = _ops.get((module, name))
    if earlier is None or replaces:
        _ops[module, name] = op_type
        for each, owner in list(_owners.items()):
            if earlier is not None and owner.original is earlier:
                _owners[each] = op_type
    if earlier is not None and replaces:
        registry.cache_of(op_type)["revision"] = revision_of(earlier) + 1
    if earlier is not None:
        numbered = ((module, f"{name}_{number}") for number in itertools.count(2))
        key = next(key for key in numbered if key not in _ops)
        _ops[key] = earlier if replaces else op_type


def revision_of(op_type: OpType) -> int:
    """Returns how many ops had this one's name before it took it over."""
    return int(registry.cache_of(op_type.original).get("revision", 0))


def namespaces(module: str) -> set[str]:
    """Returns the namespaces that the ops of `module` may be in."""
    return {_package(module), _identifier(module)}


def module_of(library: Library) -> str:
    """Returns the module that a library's ops are named after."""
    return library.defined_in or library.package


def name_of(op_type: OpType) -> Name:
    """Returns the name of an op, which from now on stands for it in this process."""
    original = op_type.original
    found = next(
        (x for x, owner in _owners.items() if owner.original is original), None
    )
    if found is None:
        _add_generated(_operator_name(snake_case(op_type.name)))
        module, op = next(key for key, each in _ops.items() if each is original)
        is_shared = len(_modules_with(Name(_package(module), op))) > 1
        found = Name(_identifier(module) if is_shared else _package(module), op)
        while found in _owners:
            found = found._replace(op=f"{found.op}_")
    # Only a generated op's gradient sees its whole library, so that one is preferred.
    if op_type is not original or found not in _owners:
        _owners[found] = op_type
    return found


def op_named(name: Name) -> OpType | None:
    """Returns the op that `name` stands for; None if there is none, or several."""
    if name not in _owners:
        _add_generated(re.sub(r"_\d+$", "", name.op), name.op)
        modules = _modules_with(name)
        if len(modules) != 1:
            return None
        op_type = _ops[modules[0], name.op]
        _owners[name] = _twins.get(op_type, op_type)
    return _owners[name]


def _modules_with(name: Name) -> list[str]:
    return [
        module
        for module, op in list(_ops)
        if op == name.op and name.namespace in namespaces(module)
    ]


def _add_generated(*wanted: str) -> None:
    """Names the ops of imported libraries, which load only on demand."""
    for library in libraries.imported():
        for op in (
            op for op in library.ops if _operator_name(snake_case(op)) in wanted
        ):
            op_type = op_type_in(library, op)
            if op_type.original is not op_type:
                _twins[op_type.original] = op_type
            elif op_type not in _ops.values():
                add(op_type, module_of(library), snake_case(op))


def _operator_name(name: str) -> str:
    """PyTorch takes ASCII and no keyword. A leading `_` marks an internal operator."""
    name = re.sub(r"[^\x00-\x7f]", lambda found: f"u{ord(found[0]):x}", name).lstrip(
        "_"
    )
    return f"{name}_" if keyword.iskeyword(name) else name


def _package(module: str) -> str:
    return _identifier(module.partition(".")[0])


def _identifier(module: str) -> str:
    is_script = module in ("__main__", "__mp_main__", "")
    return "main" if is_script else re.sub(r"\W|^(?=\d)", "_", module, flags=re.ASCII)


def internal_name(op: str, is_derivative: bool, is_stateful: bool) -> str:
    """Returns the name of an operator that runs the kernel or a derivative of `op`."""
    return f"_{op}{'__derivative' * is_derivative}{'__stateful' * is_stateful}"


def public_part(operator: str) -> str:
    """Returns the op's name from that of one of its operators."""
    return (
        operator.removeprefix("_")
        .removesuffix("__stateful")
        .removesuffix("__derivative")
    )
