"""Everything that the template of a C++ class lays out."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any

from opwright.codegen.model import names
from opwright.codegen.model.definitions import Arg, Attr
from opwright.codegen.model.library import Op
from opwright.codegen.model.parameters import is_inferred
from opwright.codegen.model.reference import (
    AttrEntry,
    TensorEntry,
    deprecation_warning,
    reference_of,
)
from opwright.codegen.model.wording import facts_of, notice_of
from opwright.codegen.targets.cpp import spelling

_OWN_NAMES = ("scope", "attrs", "Attrs", "operation", "node")
_WIDTH = 70  # of prose, after the marks of a comment and a list's indentation


@dataclass(frozen=True)
class Member:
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
class Option:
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
    parameters: list[Member]  # after the scope
    inputs: list[Member]  # in the definition's order
    attrs: list[Member]  # the required ones
    options: list[Option]
    outputs: list[Member]


def class_of(op: Op) -> CppClass:
    """The class of `op`."""
    title = names.avoiding(op.class_name, spelling.RESERVED, _OWN_NAMES)
    required = [m for m in op.parameters if m not in op.optional_attrs]
    # Parameters, outputs and setters are all in sight of each other.
    wanted = [
        *(member.public_name for member in (*required, *op.outputs)),
        *(names.camel_case(attr.public_name) for attr in op.optional_attrs),
    ]
    given = iter(names.assign(wanted, spelling.RESERVED, _OWN_NAMES, {title}))
    parameters = {next(given): member for member in required}
    outputs = {next(given): arg for arg in op.outputs}
    setters = dict(zip(given, op.optional_attrs, strict=True))
    docs = reference_of(op.definition, {**parameters, **setters}, outputs, _shown)
    entries: list[TensorEntry | AttrEntry] = [*docs.inputs, *docs.attrs, *docs.outputs]
    described = {entry.name: _doc(entry) for entry in entries}
    members = {
        m: _parameter(name, m, described[name]) for name, m in parameters.items()
    }
    fields = names.assign((f"{a.public_name}_" for a in setters.values()), setters)
    warning = deprecation_warning(op.definition)
    return CppClass(
        name=title,
        key=spelling.string(op.name),
        paragraphs=[p for p in (docs.summary, notice_of(docs), docs.description) if p],
        deprecation=spelling.string(warning) if warning else "",
        parameters=list(members.values()),
        inputs=[members[arg] for arg in op.inputs],
        attrs=[members[attr] for attr in op.required_attrs],
        options=[
            _option(field, setter, attr, described[setter], op)
            for field, (setter, attr) in zip(fields, setters.items(), strict=True)
        ],
        outputs=[_tensor(n, arg, "Output", described[n]) for n, arg in outputs.items()],
    )


def _parameter(name: str, member: Arg | Attr, doc: str) -> Member:
    if isinstance(member, Arg):
        return _tensor(name, member, "Input", doc)
    key = spelling.string(member.name)
    return Member(name, spelling.parameter_type(member), key, member.is_list, doc)


def _tensor(name: str, arg: Arg, role: str, doc: str) -> Member:
    kind = f"tensorflow::{role}{'List' if arg.is_list else ''}"
    return Member(name, kind, spelling.string(arg.name), arg.is_list, doc)


def _option(field: str, setter: str, attr: Attr, doc: str, op: Op) -> Option:
    """An attr that stays unset gets its value from the inputs, or from TensorFlow."""
    declaration = f"std::optional<{spelling.type_of(attr)}> {field}"
    is_fixed = spelling.has_literal(attr) and not is_inferred(attr, op.definition)
    if attr.default and is_fixed:
        value = spelling.literal(attr, attr.default.data)
        declaration = f"{spelling.type_of(attr)} {field} = {value}"
    kind, key = spelling.parameter_type(attr), spelling.string(attr.name)
    return Option(field, setter, kind, declaration, key, doc)


def _shown(attr: Attr, value: Any) -> str:
    if not spelling.has_literal(attr):
        return "the definition's"
    return spelling.literal(attr, value).replace("tensorflow::", "")


def _doc(entry: TensorEntry | AttrEntry) -> str:
    facts = textwrap.fill(facts_of(entry), _WIDTH)
    return f"{entry.description}\n{facts}".strip()
