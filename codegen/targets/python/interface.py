"""How an op looks from Python: the parameters of `create`, and its outputs' names."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from opwright.codegen.model import reference
from opwright.codegen.model.definitions import Arg, Attr, Definition
from opwright.codegen.model.parameters import (
    is_optional,
    output_type_attrs,
    parameters_in_order,
)
from opwright.codegen.model.reference import Reference
from opwright.codegen.model.values import Tensor
from opwright.codegen.targets.python import names
from opwright.codegen.targets.python.annotations import Annotations
from opwright.codegen.targets.python.literals import literal, tuple_of
from opwright.codegen.targets.python.namespace import Namespace

Form: TypeAlias = Literal[
    "NoOutputOp", "SingleOutputOp", "ListOutputOp", "MultiOutputOp"
]


@dataclass(frozen=True)
class Parameter:
    """A parameter of `create`. Those with a `default` are keyword-only."""

    name: str
    member: Arg | Attr
    annotation: str
    default: str | None = None

    @property
    def declaration(self) -> str:
        default = "" if self.default is None else f" = {self.default}"
        return f"{self.name}: {self.annotation}{default}"


@dataclass(frozen=True)
class Interface:
    """The typed signature of `create`, after `scope`, as source text."""

    parameters: tuple[Parameter, ...]
    type_arguments: str = ""  # of the wrapper that is returned, such as "[T]"

    @property
    def declarations(self) -> list[str]:
        """What stands between the commas of the `def`, with `*` where it belongs."""
        required = [p.declaration for p in self.parameters if p.default is None]
        optional = [p.declaration for p in self.parameters if p.default is not None]
        return [*required, "*", *optional] if optional else required

    @property
    def arguments(self) -> list[str]:
        """What passes every parameter on to another function with this signature."""
        return [
            p.name if p.default is None else f"{p.name}={p.name}"
            for p in self.parameters
        ]


def interface_of(
    op: Definition, namespace: Namespace, spelling: type[Annotations] = Annotations
) -> Interface:
    """The signature of `create`, spelled in `namespace`."""
    types = spelling(op, namespace)
    parameters = typed_parameters(op, types, namespace)
    variables = [types.variable(attr) for attr in output_type_attrs(op)]
    return Interface(parameters, f"[{', '.join(variables)}]" if variables else "")


def typed_parameters(
    op: Definition, types: Annotations, namespace: Namespace
) -> tuple[Parameter, ...]:
    """The parameters of `create` after `scope`, with annotations from `types`."""
    return tuple(
        (
            Parameter(name, member, types.input(member))
            if isinstance(member, Arg)
            else _attr_parameter(name, member, op, types, namespace)
        )
        for name, member in parameters_of(op).items()
    )


def parameters_of(op: Definition) -> dict[str, Arg | Attr]:
    """By their names in Python: the inputs, the required attrs, the optional ones."""
    members = parameters_in_order(op)
    wanted = (member.public_name for member in members)
    return dict(
        zip(names.assign(wanted, names.RESERVED_PARAMETERS), members, strict=True)
    )


def properties_of(op: Definition) -> dict[str, Arg]:
    """The outputs, by the names of their properties."""
    wanted = (arg.public_name for arg in op.outputs)
    return dict(
        zip(names.assign(wanted, names.RESERVED_PROPERTIES), op.outputs, strict=True)
    )


def reference_of(op: Definition, unserved: reference.Unserved = ()) -> Reference:
    """The docs of `op`, with Python's names and values."""
    return reference.reference_of(
        op, parameters_of(op), properties_of(op), _shown, unserved
    )


def _shown(attr: Attr, value: Any) -> str:
    """A default or an allowed value, as the docs show it."""
    if isinstance(value, Tensor):
        return f"{value.dtype} {literal(value.values)} of shape {value.shape}"
    if attr.is_list and isinstance(value, tuple):
        single = replace(attr, kind=attr.item_kind)
        return tuple_of([_shown(single, item) for item in value])
    return str(value) if attr.item_kind == "type" else literal(value)


def form_of(op: Definition) -> Form:
    """The base class of the wrapper."""
    if len(op.outputs) == 1:
        return "ListOutputOp" if op.outputs[0].is_list else "SingleOutputOp"
    return "MultiOutputOp" if op.outputs else "NoOutputOp"


def _attr_parameter(
    name: str, attr: Attr, op: Definition, types: Annotations, namespace: Namespace
) -> Parameter:
    annotation = types.attr(attr)
    if not is_optional(attr, op):
        return Parameter(name, attr, annotation)
    # A dtype cannot be the default of `type[T]`, and a tensor would be mutable.
    if attr.default is None or types.is_variable(attr) or attr.item_kind == "tensor":
        return Parameter(name, attr, f"{annotation} | None", "None")
    return Parameter(name, attr, annotation, spell_default(attr, types, namespace))


def spell_default(attr: Attr, types: Annotations, namespace: Namespace) -> str:
    """An attr's default as a caller would write it."""
    data = attr.default.data if attr.default else None
    if attr.item_kind != "type" or data is None:
        return literal(data, namespace)
    return (
        tuple_of([types.dtype(d) for d in data]) if attr.is_list else types.dtype(data)
    )
