"""Everything that the template of a wrapper module lays out."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import dataclass

from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.library import Op
from opwright.codegen.model.reference import deprecation_warning
from opwright.codegen.targets.python import interface
from opwright.codegen.targets.python.annotations import Annotations, abbreviate
from opwright.codegen.targets.python.docstrings import (
    Docstring,
    docstring_of,
    inert,
    wrapped,
)
from opwright.codegen.targets.python.formatting import Brackets, Code
from opwright.codegen.targets.python.interface import Interface
from opwright.codegen.targets.python.literals import literal, tuple_of
from opwright.codegen.targets.python.names import OF_A_TUPLE, OF_AN_OPERAND
from opwright.codegen.targets.python.namespace import Namespace


@dataclass(frozen=True)
class Property:
    """A named output."""

    name: str
    annotation: str
    getter: str  # the method of the base class that gives it
    doc: str
    hides: bool  # whether it shadows a member of the base class


@dataclass(frozen=True)
class SignatureArguments:
    """The arguments of the wrapper's `support.Signature`, as source text."""

    inputs: list[Brackets]
    outputs: list[Brackets]
    attrs: list[Brackets]
    options: dict[str, str]


@dataclass(frozen=True)
class Wrapper:
    """A wrapper class. Strings are source text, except those of docs."""

    op: Op
    names: Namespace
    bases: list[Code]
    docstring: Docstring
    signature: SignatureArguments
    create: Interface
    own_name: str  # the class, as `create` can refer to it
    constructed: str  # the class that type checkers are told a call of it returns
    type_variables: list[str]  # the class's own
    passed_on: list[Code]  # by `create`: a tuple of inputs, then any dict of attrs
    properties: list[Property]
    deprecation: str | None


def wrapper_of(op: Op) -> Wrapper:
    """The wrapper class of `op`."""
    definition = op.definition
    parameters = interface.parameters_of(definition)
    properties = interface.properties_of(definition)
    names = wrapper_namespace(op)
    create = interface.interface_of(definition, names)
    types = Annotations(definition, names)
    variables = _class_variables(definition, names)
    elements = [
        variables.get(a.type_attr) or types.element(a) for a in properties.values()
    ]
    inherited = OF_A_TUPLE if len(properties) > 1 else OF_AN_OPERAND
    outputs = [
        _property(name, arg, element, names, inherited)
        for (name, arg), element in zip(properties.items(), elements, strict=True)
    ]
    return Wrapper(
        op=op,
        names=names,
        bases=[_base(definition, elements, outputs, names)],
        docstring=docstring_of(interface.reference_of(definition)),
        signature=_signature(op, names),
        create=create,
        own_name=f"_{op.class_name}_" if op.class_name in parameters else op.class_name,
        # mypy ignores the type arguments that a tuple's `__new__` gives its own class.
        constructed=(
            f"_{op.class_name}Result" if variables and outputs[1:] else op.class_name
        ),
        type_variables=list(variables.values()),
        passed_on=_passed_on(definition, parameters),
        properties=outputs,
        deprecation=deprecation_warning(definition),
    )


def wrapper_namespace(op: Op) -> Namespace:
    """The namespace of the module of `op`'s wrapper, with nothing spelled yet."""
    # A parameter shadows a name only in the body of `create`, which uses `support`.
    shadowed = {"support"} & interface.parameters_of(op.definition).keys()
    return Namespace(
        {op.class_name, *interface.properties_of(op.definition), *shadowed}
    )


def _class_variables(op: Definition, names: Namespace) -> dict[str, str]:
    """The class's type variables. pyright checks nothing if `create` shares them."""
    attrs = [attr.name for attr in interface.class_type_attrs(op)]
    if len(attrs) == 1:
        return {attrs[0]: f"{names['support']}.D"}
    return {
        attr: names.type_variable(f"D_{attr}", [f"bound={names['np']}.generic"])
        for attr in attrs
    }


def _base(
    op: Definition, elements: list[str], outputs: list[Property], names: Namespace
) -> Code:
    base = f"{names['support']}.{interface.form_of(op)}"
    if len(outputs) > 1:
        return Brackets(f"{base}[", [each.annotation for each in outputs], "]")
    return f"{base}[{elements[0]}]" if elements else base


def _passed_on(op: Definition, parameters: dict[str, ArgDef | AttrDef]) -> list[Code]:
    by_input = {m.name: name for name, m in parameters.items() if isinstance(m, ArgDef)}
    inputs = [by_input[arg.name] for arg in op.inputs]
    attrs = [
        f"{literal(member.name)}: {name}"
        for name, member in parameters.items()
        if isinstance(member, AttrDef)
    ]
    passed = [Brackets("(", inputs, ")") if len(inputs) > 1 else tuple_of(inputs)]
    return [*passed, Brackets("{", attrs, "}")] if attrs else [*passed]


def _property(
    name: str, arg: ArgDef, element: str, names: Namespace, inherited: Container[str]
) -> Property:
    annotation = f"{names['ow']}.Output[{element}]"
    doc = inert(wrapped(arg.description.strip()))
    if arg.is_list:
        annotation = f"{names['list']}[{annotation}]"
    getter = "_output_list" if arg.is_list else "_output"
    return Property(name, annotation, getter, doc, hides=name in inherited)


def _signature(op: Op, names: Namespace) -> SignatureArguments:
    definition = op.definition
    options = {
        "family": op.family if definition.source and not definition.function else None,
        "function": definition.function,
        "stateful": definition.is_stateful,
        "composite": definition.is_composite,
        "deprecated": deprecation_warning(definition),
    }
    return SignatureArguments(
        inputs=[_arg(arg, names) for arg in definition.inputs],
        outputs=[_arg(arg, names) for arg in definition.outputs],
        attrs=[_attr(attr, names) for attr in definition.attrs],
        options={name: literal(value) for name, value in options.items() if value},
    )


def _arg(arg: ArgDef, names: Namespace) -> Brackets:
    keywords = {
        "dtype": arg.dtype,
        "type_attr": arg.type_attr,
        "type_list_attr": arg.type_list_attr,
        "number_attr": arg.number_attr,
        "ref": arg.is_ref,
        "optional": arg.is_optional,
        "rng": arg.is_rng,
        "saved": arg.is_saved,
    }
    given = _keywords(keywords)
    if arg.default:
        given.append(f"default={literal(arg.default.data, names)}")
    if not arg.is_differentiable:
        given.append("differentiable=False")
    return Brackets(f"{names['support']}.Arg(", [literal(arg.name), *given], ")")


def _attr(attr: AttrDef, names: Namespace) -> Brackets:
    arguments: list[Code] = [literal(attr.name), literal(attr.kind)]
    if attr.default:
        arguments.append(f"default={literal(attr.default.data, names)}")
    if attr.allowed:
        allowed = abbreviate(attr.allowed) if attr.item_kind == "type" else attr.allowed
        arguments.append(
            Brackets("allowed=[", [literal(each, names) for each in allowed], "]")
        )
    if attr.has_minimum:
        arguments.append(f"minimum={attr.minimum}")
    keywords = {
        "optional": attr.is_optional,
        "allows_scalar": attr.allows_scalar,
        "real_of": attr.real_of,
        "complex_of": attr.complex_of,
        "dtype": attr.dtype,
    }
    arguments += _keywords(keywords)
    return Brackets(f"{names['support']}.Attr(", arguments, ")")


def _keywords(values: Mapping[str, object]) -> list[str]:
    """Keyword arguments for those `values` that are set."""
    return [f"{key}={literal(value)}" for key, value in values.items() if value]
