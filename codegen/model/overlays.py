"""Merges ApiDef overlays into definitions, field by field."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from opwright.codegen.findings import Finding, Rule, choices
from opwright.codegen.model import validate
from opwright.codegen.model.definitions import (
    Amendment,
    ArgDef,
    AttrDef,
    Definition,
    Deprecation,
    Overlay,
)

Member = TypeVar("Member", ArgDef, AttrDef)


def apply_overlays(
    definitions: Mapping[str, Definition],
    overlays: Iterable[Overlay],
    findings: list[Finding],
) -> list[Definition]:
    """Applies each overlay in turn to the valid `definitions`."""
    merged = dict(definitions)
    for overlay in overlays:
        at = overlay.origin.field("graph_op_name")
        if overlay.name in merged:
            merged[overlay.name] = _merge(merged[overlay.name], overlay, findings)
        elif overlay.name:
            message = f"no op is called {overlay.name!r}, so its overlay has no effect"
            findings.append(at.finding(Rule.OVERLAY_WITHOUT_OP, message, warning=True))
        else:
            findings.append(
                at.finding(Rule.BAD_NAME, "an overlay needs a graph_op_name")
            )
    return [_with_new_names_in_prose(op) for op in merged.values()]


def _merge(op: Definition, overlay: Overlay, findings: list[Finding]) -> Definition:
    findings += validate.check_endpoints(overlay.endpoints, overlay.origin)
    inputs = [arg.name for arg in op.inputs]
    if overlay.arg_order and sorted(overlay.arg_order) != sorted(inputs):
        message = f"the arg_order of {op.name} must list each of {inputs} once"
        at = overlay.origin.field("arg_order")
        findings.append(at.finding(Rule.BAD_ARG_ORDER, message))
    deprecation = op.deprecation
    if notice := overlay.deprecation_message:
        deprecation = replace(deprecation or Deprecation(), explanation=notice)
    description = (
        overlay.description_prefix,
        overlay.description or op.description,
        overlay.description_suffix,
    )
    return replace(
        op,
        inputs=_amend(op.inputs, overlay.inputs, "in_arg", overlay, findings),
        outputs=_amend(op.outputs, overlay.outputs, "out_arg", overlay, findings),
        attrs=_amend(op.attrs, overlay.attrs, "attr", overlay, findings),
        summary=overlay.summary or op.summary,
        description="\n".join(filter(None, description)),
        deprecation=deprecation,
        endpoints=overlay.endpoints or op.endpoints,
        visibility=overlay.visibility or op.visibility,
        arg_order=overlay.arg_order or op.arg_order,
    )


def _amend(
    members: tuple[Member, ...],
    amendments: Iterable[Amendment],
    field: str,
    overlay: Overlay,
    findings: list[Finding],
) -> tuple[Member, ...]:
    by_name = {member.name: member for member in members}
    for index, change in enumerate(amendments):
        at = overlay.origin.field(field, index)
        if (member := by_name.get(change.name)) is None:
            hint = choices(change.name, by_name, "it has")
            message = f"{overlay.name} has no {field} {change.name!r}; {hint}"
            findings.append(at.finding(Rule.OVERLAY_WITHOUT_ARG, message, warning=True))
            continue
        if change.rename_to:
            findings += validate.check_name(
                field, change.rename_to, at.field("rename_to")
            )
        if change.default and isinstance(member, AttrDef):
            member = replace(member, default=change.default.as_kind(member.item_kind))
            subject = f"attr {member.name!r} of {overlay.name}"
            findings += validate.check_default(member, subject, at)
        by_name[change.name] = replace(
            member,
            rename_to=change.rename_to or member.rename_to,
            description=change.description or member.description,
        )
    return tuple(by_name.values())


def _with_new_names_in_prose(op: Definition) -> Definition:
    """Replaces each renamed argument's old name in the op's prose."""
    members: tuple[ArgDef | AttrDef, ...] = (*op.inputs, *op.outputs, *op.attrs)
    renamed = {f"`{m.name}`": f"`{m.rename_to}`" for m in members if m.rename_to}
    if not renamed:
        return op

    def update(text: str) -> str:
        return re.sub(r"`\w+`", lambda found: renamed.get(found[0], found[0]), text)

    def update_all(each: tuple[Member, ...]) -> tuple[Member, ...]:
        return tuple(replace(m, description=update(m.description)) for m in each)

    return replace(
        op,
        inputs=update_all(op.inputs),
        outputs=update_all(op.outputs),
        attrs=update_all(op.attrs),
        summary=update(op.summary),
        description=update(op.description),
        raises=tuple(replace(each, when=update(each.when)) for each in op.raises),
    )
