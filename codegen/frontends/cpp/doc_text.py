"""An op's docs, from the text of `.Doc(...)` and from the comments beside its calls."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from itertools import takewhile

from opwright.opdefs.schema.op_def_pb2 import OpDef

_ENTRY = re.compile(r"([A-Za-z]\w*)\s*:\s*(.*)")
_MARKS = re.compile(r"^\s*(?://+[!<]*|/\*+[!<]*|\*(?!/))|\*+/$|\\$", re.MULTILINE)
# Notes to tools and maintainers, calls that are commented out, and headings.
_NOT_PROSE = re.compile(
    r"\W*$|(NOLINT|LINT\.|TODO|FIXME|clang-format|copybara)|\.?\w+\(.*\)[.;]?( *//.*)?$"
    r"|(?i:(inputs|outputs|attrs|attributes)\W*$)"
)


def comment_text(comments: Iterable[str]) -> str:
    """The prose of a run of comments, as one paragraph."""
    lines = map(str.strip, _MARKS.sub("", "\n".join(comments)).split("\n"))
    prose = takewhile(lambda line: not _NOT_PROSE.match(line), filter(None, lines))
    return " ".join(prose).encode(errors="replace").decode()


def add_docs(op: OpDef, text: str) -> None:
    """Adds the text of `.Doc` to the op. `name: text` describes that argument."""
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
