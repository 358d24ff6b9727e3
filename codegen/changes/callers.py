"""What changes for a program that imports and calls an op's generated code."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from opwright.codegen.changes.change import Change, Difference, of_member, of_op
from opwright.codegen.findings import Rule
from opwright.codegen.model.definitions import ArgDef, Definition
from opwright.codegen.model.library import Op
from opwright.codegen.model.parameters import placements
from opwright.codegen.targets.python import interface


class _CallParameter(NamedTuple):
    name: str
    is_positional: bool
    is_required: bool


def place_changes(old: Op | None, new: Op | None) -> Iterator[Difference]:
    """How an op's class and methods moved. An op that an overlay skips is None."""
    if old and new:
        yield from _moves(old, new)
    elif old:
        yield Difference(Rule.OP_REMOVED, "no longer gets a class")
    elif new:
        yield Difference(Rule.OP_ADDED, "now gets a class", breaks=False)


def _moves(old: Op, new: Op) -> Iterator[Difference]:
    before, after = (f"{op.group}.{op.class_name}" for op in (old, new))
    if before == after:
        before, after = (f"{op.group}.{op.module}.{op.class_name}" for op in (old, new))
    if before != after:
        yield Difference(Rule.OP_MOVED, f"is the class {after}, and was {before}")
    for method in old.methods:
        if method not in new.methods:
            yield Difference(Rule.METHOD_REMOVED, f"is no longer ops.{method}")
    for method in new.methods:
        if method not in old.methods:
            yield Difference(Rule.METHOD_ADDED, f"is now ops.{method}", breaks=False)


def call_changes(old: Definition, new: Definition) -> Iterator[Change]:
    """How the parameters of `create` and the wrapper's properties changed."""
    was, now = _parameters(old), _parameters(new)
    kept = _members(old) & _members(new)
    for member in sorted(kept):
        if text := _parameter_change(was.get(member), now.get(member)):
            yield of_member(new, *member, Difference(Rule.PARAMETER_CHANGED, text))
    yield from _order_changes(old, new)
    before, after = (
        {arg.name: name for name, arg in interface.properties_of(op).items()}
        for op in (old, new)
    )
    for output, name in before.items():
        if after.get(output, name) != name:
            text = f"is the property {after[output]}, and was {name}"
            yield of_member(new, "output", output, Difference(Rule.ARG_RENAMED, text))


def _parameter_change(
    old: _CallParameter | None, new: _CallParameter | None
) -> str | None:
    if old is None:
        return "is now a required parameter" if new and new.is_required else None
    if new is None:
        return "is no longer a parameter"
    if old.name != new.name:
        return f"is the parameter {new.name}, and was {old.name}"
    if new.is_required and not old.is_required:
        return "is now required"
    return "is now keyword-only" if old.is_positional > new.is_positional else None


def _order_changes(old: Definition, new: Definition) -> Iterator[Change]:
    was, now = (
        {member: p.name for member, p in _parameters(op).items() if p.is_positional}
        for op in (old, new)
    )
    first, second = [m for m in was if m in now], [m for m in now if m in was]
    moved = {a[0] for a, b in zip(first, second, strict=True) if a != b}
    text = f"takes ({', '.join(now.values())}), and took ({', '.join(was.values())})"
    if "attr" in moved:
        yield of_op(new, Difference(Rule.ATTRS_REORDERED, text))
    # `signature_changes` reports required parameters that are new, and inputs that
    # moved in the definition itself.
    is_pushed = not moved and any(m not in was for m in list(now)[: len(second)])
    is_optional = all(not _parameters(new)[m].is_required for m in now if m not in was)
    is_overlaid = "input" in moved and (old.arg_order or new.arg_order)
    if is_overlaid or (is_pushed and is_optional):
        yield of_op(new, Difference(Rule.PARAMETER_CHANGED, text))


def _members(op: Definition) -> set[tuple[str, str]]:
    inputs = {("input", arg.name) for arg in op.inputs}
    return inputs | {("attr", attr.name) for attr in op.attrs}


def _parameters(op: Definition) -> dict[tuple[str, str], _CallParameter]:
    """The parameters of `create`, by the role and name of their input or attr."""
    parameters = {}
    for name, placed in zip(interface.parameters_of(op), placements(op), strict=True):
        role = "input" if isinstance(placed.member, ArgDef) else "attr"
        parameters[role, placed.member.name] = _CallParameter(
            name, placed.is_positional, not placed.has_default
        )
    return parameters
