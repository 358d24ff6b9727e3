"""TensorFlow's rules for an OpDef, and ours for what we add to it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from opwright.codegen import limits
from opwright.codegen.findings import Finding, Rule, choices
from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.lowering import in_tensorflow_terms
from opwright.codegen.model.origin import Origin
from opwright.codegen.model.values import (
    FIELD_OF_KIND,
    Tensor,
    TypedValue,
    fits_float32,
)
from opwright.opdefs.schema.dtypes import FAMILIES, NAMES, to_enum_name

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
# An attr may not be named like a dtype, or a spec such as "x: float" is ambiguous.
_DTYPE_WORDS = frozenset((*NAMES, "half", "float", "double"))
_REFERENCES = {
    "type_attr": "type",
    "type_list_attr": "list(type)",
    "number_attr": "int",
}


def validate(op: Definition) -> Iterator[Finding]:
    """Yields a finding for everything that is wrong with one definition."""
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
            at = op.origin.field(f"{role}_arg", index)
            yield from _check_arg(arg, attrs, subject, at)
            for field, problem in _flag_problems(arg, role, op, attrs):
                yield at.field(field).finding(Rule.BAD_ARG_FLAG, f"{subject} {problem}")
            if arg.default and (fault := _input_default_problem(arg, arg.default)):
                message = f"the default of {subject} {fault}"
                yield at.field("default_value").finding(Rule.BAD_DEFAULT, message)
    yield from _check_names(op, "attr", "attr", op.attrs)
    for index, attr in enumerate(op.attrs):
        subject = f"attr {attr.name!r} of {op.name}"
        at = op.origin.field("attr", index)
        yield from _check_attr(attr, subject, at)
        for field, problem in _attr_flag_problems(attr, op, attrs):
            yield at.field(field).finding(Rule.BAD_ATTR_TYPE, f"{subject} {problem}")
    yield from _check_added_names(op)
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
    """Checks that a name is a plain identifier, since names become code and paths."""
    pattern, wanted = _NAME_RULES.get(role, _MEMBER_RULE)
    if len(name) > limits.NAME_LENGTH:
        message = f"the {role} name is longer than {limits.NAME_LENGTH} characters"
        yield at.finding(Rule.LIMIT, message)
    elif not name:
        yield at.finding(Rule.BAD_NAME, f"this {role} has no name; it needs {wanted}")
    elif not pattern.fullmatch(name):
        yield at.finding(Rule.BAD_NAME, f"{role} name {name!r} must be {wanted}")


def check_endpoints(endpoints: Sequence[str], holder: Origin) -> Iterator[Finding]:
    """Checks the endpoints of a definition or an overlay."""
    for index, endpoint in enumerate(endpoints):
        at = holder.field("endpoint", index)
        yield from check_name("endpoint", endpoint, at)
        if endpoint.count(".") > limits.GROUP_DEPTH:
            message = f"groups are nested more than {limits.GROUP_DEPTH} deep"
            yield at.finding(Rule.LIMIT, message)


def check_default(attr: AttrDef, subject: str, holder: Origin) -> Iterator[Finding]:
    """Checks the default of an attr whose type and allowed values are valid."""
    if holder.is_damaged:
        return
    if attr.default and (problem := _default_problem(attr, attr.default)):
        message = f"the default of {subject} {problem}"
        yield holder.field("default_value").finding(Rule.BAD_DEFAULT, message)


def _check_names(
    op: Definition, role: str, field: str, members: Sequence[ArgDef | AttrDef]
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
    arg: ArgDef, attrs: dict[str, AttrDef], subject: str, at: Origin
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


def _flag_problems(
    arg: ArgDef, role: str, op: Definition, attrs: dict[str, AttrDef]
) -> Iterator[tuple[str, str]]:
    """Yields each field that cannot be set on this input or output, and why."""
    of_input = {
        "optional": arg.is_optional,
        "default_value": arg.default is not None,
        "rng": arg.is_rng,
    }
    of_output = {"saved": arg.is_saved, "non_differentiable": not arg.is_differentiable}
    own, others = (of_input, of_output) if role == "input" else (of_output, of_input)
    other_role = "output" if role == "input" else "input"
    for field in filter(others.get, others):
        yield field, f"cannot have `{field}`, which is for an {other_role}"
    if len(chosen := list(filter(own.get, own))) > 1 and role == "input":
        yield chosen[1], f"cannot have both `{chosen[0]}` and `{chosen[1]}`"
    is_seed = arg.dtype == "int64" and not arg.is_list and (arg,) == op.inputs[-1:]
    if role == "input" and arg.is_rng and not is_seed:
        yield "rng", "is a seed, so it must be the last input, and one DT_INT64 tensor"
    length = attrs.get(arg.number_attr or arg.type_list_attr)
    if arg.is_optional and length and length.minimum > 0:
        yield "optional", f"is optional, so the minimum of {length.name!r} must be 0"
    if role == "output" and arg.is_saved and not op.public_outputs:
        yield "saved", "is saved, which leaves callers no output"


def _attr_flag_problems(
    attr: AttrDef, op: Definition, attrs: dict[str, AttrDef]
) -> Iterator[tuple[str, str]]:
    """Yields each field that cannot be set on this attr, and why."""
    of_inputs = any(attr.name in arg.attrs for arg in op.inputs)
    of_outputs = any(attr.name in arg.attrs for arg in op.outputs)
    if attr.is_optional and of_outputs and not of_inputs:
        yield "optional", "cannot be optional, since an output depends on it"
    if attr.is_optional and attr.kind == "shape":
        yield "optional", "cannot be optional: None is a shape of unknown rank"
    if attr.allows_scalar and (not attr.is_list or attr.item_kind == "shape"):
        yield "allows_scalar", "cannot have allows_scalar; it is for list(int) and such"
    if attr.dtype and (attr.item_kind != "tensor" or attr.dtype not in NAMES):
        yield "dtype", "cannot have this dtype; a tensor attr can have a tensor's"
    if not attr.precision_of:
        return
    field, family = (
        ("real_of", "floating") if attr.real_of else ("complex_of", "complex")
    )
    source = attrs.get(attr.precision_of)
    if attr.kind != "type" or of_inputs or (attr.real_of and attr.complex_of):
        yield field, "must be the type of outputs alone, with real_of or complex_of"
    elif source is None or source.kind != "type" or source.precision_of:
        yield field, f"needs a type attr {attr.precision_of!r} that follows no other"
    elif not attr.allowed or not set(attr.allowed) <= set(FAMILIES[family]):
        yield field, f"needs allowed_values, all of them {family} dtypes"


def _check_added_names(op: Definition) -> Iterator[Finding]:
    """Reserves the attrs that saved graphs add, such as `N_bias` for `bias`."""
    members: tuple[ArgDef | AttrDef, ...] = (*op.inputs, *op.attrs)
    if not any(m.is_optional or getattr(m, "allows_scalar", False) for m in members):
        return
    bare = replace(op, attrs=tuple(replace(a, default=None) for a in op.attrs))
    lowered = [attr.name for attr in in_tensorflow_terms(bare).attrs]
    own = [attr.name for attr in op.attrs]
    for index, name in enumerate(own):
        if lowered.count(name) > own.count(name):
            message = (
                f"saved graphs of {op.name} need the name {name!r}; choose another"
            )
            yield op.origin.field("attr", index).finding(Rule.DUPLICATE_NAME, message)


def _input_default_problem(arg: ArgDef, default: TypedValue) -> str | None:
    if arg.is_list:
        return "cannot be given, since it is a list; make it optional"
    if default.kind == "tensor":
        return _tensor_problem(default.data)
    is_number = default.kind in ("bool", "int", "double", "complex")
    return None if is_number else f"holds {default.kind}; write a number or a tensor"


def _check_attr(attr: AttrDef, subject: str, at: Origin) -> Iterator[Finding]:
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


def _minimum_problem(attr: AttrDef) -> str | None:
    if not attr.has_minimum:
        return "has a minimum, so it needs has_minimum: true" if attr.minimum else None
    if attr.is_list:
        return "has a negative minimum length" if attr.minimum < 0 else None
    return None if attr.kind == "int" else "has a minimum; only ints and lists can"


def _allowed_problem(attr: AttrDef, allowed: TypedValue) -> str | None:
    if attr.item_kind in ("shape", "tensor", "func", "complex"):
        return "cannot be given; only dtypes, strings, numbers and bools can be listed"
    if not allowed.fits(wanted := f"list({attr.item_kind})"):
        return f"hold {allowed.kind}; write {_spelling(wanted)}"
    if attr.item_kind == "float" and not all(map(fits_float32, allowed.data)):
        return 'go beyond the range of float32; use the type "double"'
    if attr.item_kind == "type" and (bad := set(allowed.data) - set(NAMES)):
        return f"hold {min(bad)}, which no tensor can have"
    return None


def _default_problem(attr: AttrDef, default: TypedValue) -> str | None:
    if attr.allows_scalar and default.kind == attr.item_kind:
        return _item_problem(attr, default.data)
    if not default.fits(attr.kind):
        held = default.kind.replace("double", "float")
        return f"holds {held}; for {attr.kind} write {_spelling(attr.kind)}"
    items = default.data if attr.is_list else (default.data,)
    if attr.has_minimum and attr.is_list and len(items) < attr.minimum:
        return f"has {len(items)} items; the minimum is {attr.minimum}"
    if attr.has_minimum and attr.kind == "int" and default.data < attr.minimum:
        return f"is {default.data}; the minimum is {attr.minimum}"
    return next(filter(None, (_item_problem(attr, item) for item in items)), None)


def _item_problem(attr: AttrDef, item: Any) -> str | None:
    if attr.item_kind == "type" and item not in NAMES:
        return f"is {item}, which no tensor can have"
    if attr.item_kind == "float" and not fits_float32(item):
        return f'is {item}, beyond the range of float32; use the type "double"'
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
    fields = {**FIELD_OF_KIND, "double": "f"}
    if kind.startswith("list("):
        return f"{{ list {{ {fields[kind[5:-1]]}: [...] }} }}"
    return f"{{ {fields[kind]}: ... }}"
