"""Finds references in a definition to ops that do not exist."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from opwright.codegen.findings import Finding, Rule, choices
from opwright.codegen.model.definitions import Definition
from opwright.runtime.ops import library as libraries


def unknown_successors(op: Definition, defined: Collection[str]) -> Iterator[Finding]:
    """Checks that `replacement` and `superseded_by` name known or built-in ops."""
    replacement = op.deprecation.replacement if op.deprecation else ""
    fields = (
        ("replacement", replacement, op.origin.field("deprecated")),
        ("superseded_by", op.superseded_by, op.origin),
    )
    for field, name, holder in fields:
        if not name or (name in defined and name != op.name):
            continue
        if name not in libraries.builtin().ops:
            others = sorted(set(defined) - {op.name})
            message = (
                f"the {field} of {op.name} is {name!r}, but no other op is called "
                f"that; {choices(name, others, 'defined')}"
            )
            yield holder.field(field).finding(Rule.UNKNOWN_OP, message)
