"""Spreads the text of `.Doc(...)` over an op's summary, description and arguments."""

from __future__ import annotations

import re
import textwrap

from opwright.opdefs.schema.op_def_pb2 import OpDef

_ENTRY = re.compile(r"([A-Za-z]\w*)\s*:\s*(.*)")


def add_docs(op: OpDef, text: str) -> None:
    """A line `name: text` starts an entry only if the op has such an argument."""
    members: dict[str, OpDef.ArgDef | OpDef.AttrDef] = {}
    for each in (op.attr, op.output_arg, op.input_arg):
        members |= {member.name: member for member in each}
    lines = [line.rstrip() for line in text.lstrip().split("\n")]
    op.summary = lines[0]
    description: list[str] = []
    entries: list[tuple[str, str, list[str]]] = []
    for line in lines[1:]:
        if (entry := _ENTRY.fullmatch(line)) and entry[1] in members:
            entries.append((entry[1], entry[2], []))
        else:
            (entries[-1][2] if entries else description).append(line)
    op.description = "\n".join(description).strip("\n")
    for name, first, rest in entries:
        parts = (members[name].description, first, textwrap.dedent("\n".join(rest)))
        members[name].description = "\n".join(filter(None, parts)).strip("\n")
