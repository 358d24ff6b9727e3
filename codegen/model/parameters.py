"""What a caller gives an op, and in which order, in any language."""

from __future__ import annotations

from opwright.codegen.model.definitions import Arg, Attr, Definition


def parameters_in_order(op: Definition) -> list[Arg | Attr]:
    """The inputs, the required attrs, then the optional ones."""
    inputs = list(op.inputs)
    if op.arg_order:
        inputs.sort(key=lambda arg: op.arg_order.index(arg.name))
    free = [a for a in op.attrs if not is_inferred(a, op) or _may_be_unknown(a, op)]
    return [*inputs, *sorted(free, key=lambda attr: is_optional(attr, op))]


def output_type_attrs(op: Definition) -> list[Attr]:
    """The attrs that give the dtypes of the outputs."""
    used = dict.fromkeys(arg.type_attr for arg in op.outputs if arg.type_attr)
    return [op.attr(name) for name in used]


def is_inferred(attr: Attr, op: Definition) -> bool:
    """Whether an input refers to `attr`."""
    return any(attr.name in arg.attrs for arg in op.inputs)


def _may_be_unknown(attr: Attr, op: Definition) -> bool:
    """Whether only lists that may be empty fix a dtype, so a caller can name it."""
    fixing = [arg for arg in op.inputs if arg.type_attr == attr.name]
    if not fixing or not all(arg.number_attr for arg in fixing):
        return False
    matters = attr.default is None or attr in output_type_attrs(op)
    return matters and all(op.attr(arg.number_attr).minimum == 0 for arg in fixing)


def is_optional(attr: Attr, op: Definition) -> bool:
    """Whether a caller may leave `attr` out."""
    return attr.default is not None or is_inferred(attr, op)
