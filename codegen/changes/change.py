"""One difference between two versions of an op."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from opwright.codegen.findings import Location, Rule
from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition


class Difference(NamedTuple):
    """What changed, as the end of a sentence about an op or one of its members."""

    rule: Rule
    text: str
    breaks: bool = True


@dataclass(frozen=True)
class Change:
    """One difference in `op` or, with a `member`, in that input, output or attr."""

    rule: Rule
    op: str
    member: str
    location: Location
    message: str
    breaks: bool

    @property
    def name(self) -> str:
        return f"{self.op}.{self.member}" if self.member else self.op


def of_op(op: Definition, what: Difference) -> Change:
    place = op.origin.field("name").location
    return Change(what.rule, op.name, "", place, f"{op.name} {what.text}", what.breaks)


def of_member(op: Definition, role: str, name: str, what: Difference) -> Change:
    """A change of the "input", "output" or "attr" `name`, which may be gone."""
    members: dict[str, tuple[ArgDef | AttrDef, ...]]
    members = {"input": op.inputs, "output": op.outputs, "attr": op.attrs}
    names = [member.name for member in members[role]]
    field = role if role == "attr" else f"{role}_arg"
    origin = op.origin.field(field, names.index(name) if name in names else -1)
    message = f"{role} {name!r} of {op.name} {what.text}"
    return Change(what.rule, op.name, name, origin.location, message, what.breaks)
