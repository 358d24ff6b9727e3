"""Finds the docs that a definition lacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opwright.codegen.findings import Finding, Rule
from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.parameters import is_inferred


def missing_docs(op: Definition) -> Iterator[Finding]:
    """Reports what lacks a description, apart from what callers never see."""
    if not op.summary.strip():
        message = f"{op.name} has no summary; say in one line what it computes"
        yield op.origin.field("name").finding(Rule.MISSING_DOCS, message)
    exempt = [
        *(attr for attr in op.attrs if is_inferred(attr, op)),
        *(arg for arg in (*op.inputs, *op.outputs) if arg.is_saved or arg.is_rng),
    ]
    fields: dict[str, Sequence[ArgDef | AttrDef]] = {
        "input_arg": op.inputs,
        "output_arg": op.outputs,
        "attr": op.attrs,
    }
    for field, members in fields.items():
        for index, member in enumerate(members):
            if not member.description.strip() and member not in exempt:
                role = field.removesuffix("_arg")
                message = f"{role} {member.name!r} of {op.name} has no description"
                yield op.origin.field(field, index).finding(Rule.MISSING_DOCS, message)
