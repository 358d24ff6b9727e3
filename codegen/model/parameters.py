"""The parameters of an op and their order, in any language."""

from __future__ import annotations

from typing import NamedTuple

from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition


class Placement(NamedTuple):
    """How a caller passes an input or attr, in a language with keyword arguments."""

    member: ArgDef | AttrDef
    is_positional: bool
    has_default: bool


def placements(op: Definition) -> list[Placement]:
    """The parameters in order: those that may be passed by position, then the rest.

    For a function those are its own. Otherwise they are the required inputs, the
    required attrs and the optional inputs.
    """
    positional, keywords = _split(op)
    if not any(is_optional(member, op) for member in positional):
        positional += [member for member in keywords if not is_optional(member, op)]
        keywords = [member for member in keywords if is_optional(member, op)]
    required = _required_prefix(positional, op)
    return [
        *(
            Placement(m, True, i >= required or (isinstance(m, ArgDef) and m.is_rng))
            for i, m in enumerate(positional)
        ),
        *(Placement(m, False, is_optional(m, op)) for m in keywords),
    ]


def parameters_in_order(op: Definition) -> list[ArgDef | AttrDef]:
    """The inputs and attrs that a caller gives."""
    return [each.member for each in placements(op)]


def output_type_attrs(op: Definition) -> list[AttrDef]:
    """The attrs that give the public outputs' dtypes, apart from derived ones."""
    used = dict.fromkeys(arg.type_attr for arg in op.public_outputs if arg.type_attr)
    return [attr for attr in map(op.attr, used) if not attr.precision_of]


def is_inferred(attr: AttrDef, op: Definition) -> bool:
    """Whether the inputs or another attr determine `attr`."""
    return bool(attr.precision_of) or any(attr.name in a.attrs for a in op.inputs)


def is_optional(member: ArgDef | AttrDef, op: Definition) -> bool:
    """Whether a caller may leave an input or attr out."""
    if member.is_optional or member.default is not None:
        return True
    return member.is_rng if isinstance(member, ArgDef) else is_inferred(member, op)


def _split(op: Definition) -> tuple[list[ArgDef | AttrDef], list[ArgDef | AttrDef]]:
    """The parameters before `*`, and those after it."""
    written = op.function_parameters
    attrs: list[ArgDef | AttrDef] = [
        attr
        for attr in op.attrs
        if attr.name in written
        or not is_inferred(attr, op)
        or _may_be_unknown(attr, op)
    ]
    inputs: list[ArgDef | AttrDef] = list(op.inputs)
    if op.arg_order:
        inputs.sort(key=lambda arg: op.arg_order.index(arg.name))
    elif written:
        places = {name: place for place, name in enumerate(written)}
        members = sorted(inputs + attrs, key=lambda m: places.get(m.name, len(places)))
        count = sum(member.name in written[: places["*"]] for member in members)
        return members[:count], members[count:]
    count = _required_prefix(inputs, op)
    required = [attr for attr in attrs if not is_optional(attr, op)]
    optional = [attr for attr in attrs if is_optional(attr, op)]
    return [*inputs[:count], *required, *inputs[count:]], optional


def _required_prefix(members: list[ArgDef | AttrDef], op: Definition) -> int:
    """How many of `members` there are up to the last required one."""
    required = (i for i, m in enumerate(members, 1) if not is_optional(m, op))
    return max(required, default=0)


def _may_be_unknown(attr: AttrDef, op: Definition) -> bool:
    """Whether only inputs that may be absent fix a dtype, so a caller can name it."""
    fixing = [arg for arg in op.inputs if arg.type_attr == attr.name]
    if not fixing or not all(_may_be_absent(arg, op) for arg in fixing):
        return False
    is_needed = attr.default is None and not any(arg.is_optional for arg in fixing)
    return is_needed or attr in output_type_attrs(op)


def _may_be_absent(arg: ArgDef, op: Definition) -> bool:
    is_list = bool(arg.number_attr)
    return arg.is_optional or (is_list and op.attr(arg.number_attr).minimum == 0)
