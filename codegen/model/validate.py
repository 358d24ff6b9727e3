"""TensorFlow's rules for an OpDef, and ours for what we add to it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from opwright.codegen import limits
from opwright.codegen.findings import Finding, Rule, choices
from opwright.codegen.model.definitions import Arg, Attr, Definition
from opwright.codegen.model.origin import Origin
from opwright.codegen.model.values import FIELD_OF_KIND, Tensor, Value
from opwright.opdefs.schema.dtypes import NAMES, to_enum_name

ATTR_KINDS = (*FIELD_OF_KIND, *(f"list({kind})" for kind in FIELD_OF_KIND))

_WORD = r"[A-Za-z][A-Za-z0-9_]*"
_NAME_RULES = {
    "op": (
        re.compile(r"_\w*|[A-Z]\w*(>[A-Z]\w*)*", re.ASCII),
        "a capital letter, then letters, digits and _, with > after a namespace",
    ),
    "endpoint": (
        re.compile(rf"{_WORD}([.>]{_WORD})*"),
        "names that start with a letter, joined by dots",
    ),
}
_MEMBER_RULE = (re.compile(_WORD), "a letter, then letters, digits and _")
# In a spec such as "x: float", an attr with one of these names could not be meant.
_DTYPE_WORDS = frozenset((*NAMES, "half", "float", "double"))
_REFERENCES = {
    "type_attr": "type",
    "type_list_attr": "list(type)",
    "number_attr": "int",
}


def validate(op: Definition) -> Iterator[Finding]:
    """Everything that is wrong with one definition."""
    yield from check_name("op", op.name, op.origin.field("name"))
    count = len(op.inputs) + len(op.outputs) + len(op.attrs)
    if count > limits.MEMBERS:
        message = f"{op.name} has {count} arguments; the limit is {limits.MEMBERS}"
        yield op.origin.finding(Rule.LIMIT, message)
        return
    attrs = {attr.name: attr for attr in op.attrs}
    for role, args in (("input", op.inputs), ("output", op.outputs)):
        yield from _check_names(op, role, f"{role}_arg", args)
        for index, arg in enumerate(args):
            subject = f"{role} {arg.name!r} of {op.name}"
            yield from _check_arg(
                arg, attrs, subject, op.origin.field(f"{role}_arg", index)
            )
    yield from _check_names(op, "attr", "attr", op.attrs)
    for index, attr in enumerate(op.attrs):
        subject = f"attr {attr.name!r} of {op.name}"
        yield from _check_attr(attr, subject, op.origin.field("attr", index))
    yield from check_endpoints(op.endpoints, op.origin)
    for index, raised in enumerate(op.raises):
        yield from check_name("error", raised.error, op.origin.field("raises", index))
    if op.superseded_by:
        yield from check_name("op", op.superseded_by, op.origin.field("superseded_by"))
    if op.deprecation and op.deprecation.replacement:
        at = op.origin.field("deprecated").field("replacement")
        yield from check_name("op", op.deprecation.replacement, at)


def distinct(
    definitions: Iterable[Definition], keep_last: bool, findings: list[Finding]
) -> dict[str, Definition]:
    """The definitions by name. Unless `keep_last`, a second of one name is an error."""
    by_name: dict[str, Definition] = {}
    for op in definitions:
        if op.name in by_name and not keep_last:
            earlier = by_name[op.name].origin.field("name").location
            message = (
                f"{op.name} is also defined at {earlier}; remove one, or take the last "
                "with --keep-last"
            )
            findings.append(op.origin.field("name").finding(Rule.DUPLICATE_OP, message))
        by_name[op.name] = op
    return by_name


def check_name(role: str, name: str, at: Origin) -> Iterator[Finding]:
    """Names become code and paths, so nothing but a plain one gets further."""
    pattern, wanted = _NAME_RULES.get(role, _MEMBER_RULE)
    if len(name) > limits.NAME_LENGTH:
        message = f"the {role} name is longer than {limits.NAME_LENGTH} characters"
        yield at.finding(Rule.LIMIT, message)
    elif not name:
        yield at.finding(Rule.BAD_NAME, f"this {role} has no name; it needs {wanted}")
    elif not pattern.fullmatch(name):
        yield at.finding(Rule.BAD_NAME, f"{role} name {name!r} must be {wanted}")


def check_endpoints(endpoints: Sequence[str], holder: Origin) -> Iterator[Finding]:
    """The endpoints of a definition or an overlay."""
    for index, endpoint in enumerate(endpoints):
        at = holder.field("endpoint", index)
        yield from check_name("endpoint", endpoint, at)
        if endpoint.count(".") > limits.GROUP_DEPTH:
            message = f"groups are nested more than {limits.GROUP_DEPTH} deep"
            yield at.finding(Rule.LIMIT, message)


def check_default(attr: Attr, subject: str, holder: Origin) -> Iterator[Finding]:
    """The default of an attr whose type and allowed values are in order."""
    if holder.is_damaged:
        return
    if attr.default and (problem := _default_problem(attr, attr.default)):
        message = f"the default of {subject} {problem}"
        yield holder.field("default_value").finding(Rule.BAD_DEFAULT, message)


def _check_names(
    op: Definition, role: str, field: str, members: Sequence[Arg | Attr]
) -> Iterator[Finding]:
    seen: set[str] = set()
    for index, member in enumerate(members):
        at = op.origin.field(field, index).field("name")
        yield from check_name(role, member.name, at)
        if member.name in seen:
            message = f"{op.name} has two {role}s called {member.name!r}"
            yield at.finding(Rule.DUPLICATE_NAME, message)
        seen.add(member.name)


def _check_arg(
    arg: Arg, attrs: dict[str, Attr], subject: str, at: Origin
) -> Iterator[Finding]:
    if at.is_damaged:
        return
    if sum(map(bool, (arg.dtype, arg.type_attr, arg.type_list_attr))) != 1:
        message = f"{subject} needs exactly one of type, type_attr and type_list_attr"
        yield at.finding(Rule.BAD_ARG_TYPE, message)
    elif arg.number_attr and arg.type_list_attr:
        message = f"{subject} has a type_list_attr, so it cannot have a number_attr"
        yield at.field("number_attr").finding(Rule.BAD_ARG_TYPE, message)
    elif arg.dtype and arg.dtype not in NAMES:
        hint = "; use is_ref: true" if arg.dtype.endswith("_REF") else ""
        message = f"{subject} cannot have the type {arg.dtype}{hint}"
        yield at.field("type").finding(Rule.BAD_ARG_TYPE, message)
    for field, kind in _REFERENCES.items():
        if not (name := getattr(arg, field)):
            continue
        use, attr = f"{subject} has the {field} {name!r}", attrs.get(name)
        if attr is None:
            message = (
                f"{use}, which is not declared; {choices(name, attrs, 'declared')}"
            )
            yield at.field(field).finding(Rule.UNKNOWN_ATTR, message)
        elif attr.kind != kind and attr.kind in ATTR_KINDS:
            message = f"{use}, whose type is {attr.kind!r}; it must be {kind!r}"
            yield at.field(field).finding(Rule.WRONG_ATTR_KIND, message)
        elif kind == "int" and not (attr.has_minimum and attr.minimum >= 0):
            message = f"{use}, which needs has_minimum: true and a minimum of 0 or more"
            yield at.field(field).finding(Rule.BAD_MINIMUM, message)


def _check_attr(attr: Attr, subject: str, at: Origin) -> Iterator[Finding]:
    if at.is_damaged:
        return
    if attr.name in _DTYPE_WORDS:
        message = f"{subject} has the name of a dtype; choose another"
        yield at.field("name").finding(Rule.BAD_NAME, message)
    if attr.kind not in ATTR_KINDS:
        message = (
            f"{subject} has the type {attr.kind!r}; {choices(attr.kind, ATTR_KINDS)}"
        )
        yield at.field("type").finding(Rule.BAD_ATTR_TYPE, message)
        return
    if problem := _minimum_problem(attr):
        yield at.field("minimum").finding(Rule.BAD_MINIMUM, f"{subject} {problem}")
    if attr.allowed_values and (problem := _allowed_problem(attr, attr.allowed_values)):
        message = f"the allowed values of {subject} {problem}"
        yield at.field("allowed_values").finding(Rule.BAD_ALLOWED_VALUES, message)
    else:
        yield from check_default(attr, subject, at)


def _minimum_problem(attr: Attr) -> str | None:
    if not attr.has_minimum:
        return "has a minimum, so it needs has_minimum: true" if attr.minimum else None
    if attr.is_list:
        return "has a negative minimum length" if attr.minimum < 0 else None
    return None if attr.kind == "int" else "has a minimum; only ints and lists can"


def _allowed_problem(attr: Attr, allowed: Value) -> str | None:
    if attr.item_kind in ("shape", "tensor", "func"):
        return "cannot be given; only dtypes, strings, numbers and bools can be listed"
    if not allowed.fits(wanted := f"list({attr.item_kind})"):
        return f"hold {allowed.kind}; write {_spelling(wanted)}"
    if attr.item_kind == "type" and (bad := set(allowed.data) - set(NAMES)):
        return f"hold {min(bad)}, which no tensor can have"
    return None


def _default_problem(attr: Attr, default: Value) -> str | None:
    if not default.fits(attr.kind):
        return f"holds {default.kind}; for {attr.kind} write {_spelling(attr.kind)}"
    items = default.data if attr.is_list else (default.data,)
    if attr.has_minimum and attr.is_list and len(items) < attr.minimum:
        return f"has {len(items)} items; the minimum is {attr.minimum}"
    if attr.has_minimum and attr.kind == "int" and default.data < attr.minimum:
        return f"is {default.data}; the minimum is {attr.minimum}"
    return next(filter(None, (_item_problem(attr, item) for item in items)), None)


def _item_problem(attr: Attr, item: Any) -> str | None:
    if attr.item_kind == "type" and item not in NAMES:
        return f"is {item}, which no tensor can have"
    if attr.allowed and item not in attr.allowed:
        spell = to_enum_name if attr.item_kind == "type" else repr
        return f"is {spell(item)}; allowed: {', '.join(map(spell, attr.allowed))}"
    if attr.item_kind == "shape" and any(size and size < 0 for size in item or ()):
        return "has a negative size; only -1, for an unknown one, is allowed"
    return _tensor_problem(item) if attr.item_kind == "tensor" else None


def _tensor_problem(tensor: Tensor) -> str | None:
    if tensor.values is None:
        return f"holds no numbers or strings that are valid for {tensor.dtype}"
    sizes = [size for size in tensor.shape or () if size is not None and size >= 0]
    if tensor.shape is None or len(sizes) < len(tensor.shape):
        return "needs a shape with every size known"
    if (size := math.prod(sizes)) > limits.TENSOR_ELEMENTS:
        return f"has more than {limits.TENSOR_ELEMENTS} elements"
    if len(tensor.values) > size:
        return f"has {len(tensor.values)} values, and its shape holds {size}"
    return None


def _spelling(kind: str) -> str:
    if kind.startswith("list("):
        return f"{{ list {{ {FIELD_OF_KIND[kind[5:-1]]}: [...] }} }}"
    return f"{{ {FIELD_OF_KIND[kind]}: ... }}"
