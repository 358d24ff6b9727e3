"""The filters of the `cpp` target, which decide all that its templates lay out."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from opwright import targets
from opwright.targets import ArgDef, AttrDef, Op

from . import spelling

_OWN_NAMES = ("scope", "attrs", "Attrs", "operation", "node")
_WIDTH = 70  # of prose, after the marks of a comment and a list's indentation


@dataclass(frozen=True)
class CppMember:
    """A parameter of the constructor, or an output."""

    name: str
    type: str
    key: str  # its name in the definition, as a literal
    is_list: bool
    doc: str

    @property
    def declaration(self) -> str:
        return f"{self.type} {self.name}"


@dataclass(frozen=True)
class CppOption:
    """An optional attr: a field of `Attrs`, and the function that sets it."""

    field: str
    setter: str
    type: str  # of the setter's parameter
    declaration: str  # of the field
    key: str
    doc: str


@dataclass(frozen=True)
class CppClass:
    """An op's class. Strings are source text, except those of docs."""

    name: str
    key: str
    paragraphs: list[str]  # of its comment
    deprecation: str
    parameters: list[CppMember]  # after the scope
    inputs: list[CppMember]  # in the definition's order
    attrs: list[CppMember]  # the required ones
    options: list[CppOption]
    outputs: list[CppMember]
    macros: list[str]  # names of the class that a system's header might define


def cpp_namespace(dotted: str) -> str:
    """The namespace of a library: `acme.vision` gives `acme::vision`."""
    return spelling.namespace(dotted)


def cpp_list(items: Iterable[str], opening: str, closing: str, indent: int = 0) -> str:
    """Items between brackets, within 80 columns."""
    return targets.listed(items, opening, closing, indent)


def cpp_class(op: Op) -> CppClass:
    """The class of `op`."""
    title = targets.avoiding(op.class_name, spelling.RESERVED, _OWN_NAMES)
    required = [m for m in op.parameters if m not in op.optional_attrs]
    # Parameters, outputs and setters share one scope, so all their names must differ.
    wanted = [
        *(member.public_name for member in (*required, *op.outputs)),
        *(targets.pascal_case(attr.public_name) for attr in op.optional_attrs),
    ]
    given = iter(targets.distinct_names(wanted, spelling.RESERVED, _OWN_NAMES, {title}))
    parameters = {next(given): member for member in required}
    outputs = {next(given): arg for arg in op.outputs}
    setters = dict(zip(given, op.optional_attrs, strict=True))
    facts = targets.constraints(op, {**parameters, **setters}, outputs, _shown)
    docs = {member: _doc(member, constraint) for member, constraint in facts.items()}
    members = {m: _parameter(name, m, docs[m]) for name, m in parameters.items()}
    fields = targets.distinct_names(
        (f"{a.public_name}_" for a in setters.values()), setters
    )
    warning = targets.deprecation_message(op)
    return CppClass(
        name=title,
        key=spelling.string(op.name),
        macros=spelling.possible_macros([title, *parameters, *outputs, *setters]),
        paragraphs=[p for p in (op.summary, targets.notice(op), op.description) if p],
        deprecation=spelling.string(warning) if warning else "",
        parameters=list(members.values()),
        inputs=[members[arg] for arg in op.inputs],
        attrs=[members[attr] for attr in op.required_attrs],
        options=[
            _option(field, setter, attr, docs[attr], op)
            for field, (setter, attr) in zip(fields, setters.items(), strict=True)
        ],
        outputs=[_tensor(n, arg, "Output", docs[arg]) for n, arg in outputs.items()],
    )


def _parameter(name: str, member: ArgDef | AttrDef, doc: str) -> CppMember:
    if isinstance(member, ArgDef):
        return _tensor(name, member, "Input", doc)
    key = spelling.string(member.name)
    return CppMember(name, spelling.parameter_type(member), key, member.is_list, doc)


def _tensor(name: str, arg: ArgDef, role: str, doc: str) -> CppMember:
    kind = f"tensorflow::{role}{'List' if arg.is_list else ''}"
    return CppMember(name, kind, spelling.string(arg.name), arg.is_list, doc)


def _option(field: str, setter: str, attr: AttrDef, doc: str, op: Op) -> CppOption:
    """An attr that stays unset gets its value from the inputs, or from TensorFlow."""
    declaration = f"std::optional<{spelling.type_of(attr)}> {field}"
    is_fixed = spelling.has_literal(attr) and attr not in op.inferred_attrs
    if attr.default and is_fixed:
        value = spelling.literal(attr, attr.default.data)
        declaration = f"{spelling.type_of(attr)} {field} = {value}"
    kind, key = spelling.parameter_type(attr), spelling.string(attr.name)
    return CppOption(field, setter, kind, declaration, key, doc)


def _shown(attr: AttrDef, value: Any) -> str:
    if not spelling.has_literal(attr):
        return "the definition's"
    return spelling.literal(attr, value).replace("tensorflow::", "")


def _doc(member: ArgDef | AttrDef, constraint: str) -> str:
    return f"{member.description.strip()}\n{textwrap.fill(constraint, _WIDTH)}".strip()
