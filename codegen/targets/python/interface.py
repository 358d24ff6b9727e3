"""How an op looks from Python: the parameters of `create`, and its outputs' names."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from opwright.codegen.model import reference
from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.parameters import (
    Placement,
    parameters_in_order,
    placements,
)
from opwright.codegen.model.reference import OpDocs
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
    """A parameter of `create`, as source text."""

    name: str
    member: ArgDef | AttrDef
    annotation: str
    default: str | None
    is_positional: bool

    @property
    def declaration(self) -> str:
        default = "" if self.default is None else f" = {self.default}"
        return f"{self.name}: {self.annotation}{default}"


@dataclass(frozen=True)
class Interface:
    """The typed signature of `create`, after `scope`, as source text."""

    parameters: tuple[Parameter, ...]
    type_arguments: str = ""  # of the wrapper that is returned, such as "[T]"
    overloads: tuple[Interface, ...] = ()  # which give each derived dtype exactly

    @property
    def declarations(self) -> list[str]:
        """What stands between the commas of the `def`, with `*` where it belongs."""
        positional = [p.declaration for p in self.parameters if p.is_positional]
        keywords = [p.declaration for p in self.parameters if not p.is_positional]
        return [*positional, "*", *keywords] if keywords else positional

    @property
    def arguments(self) -> list[str]:
        """What passes every parameter on to another function with this signature."""
        return [
            p.name if p.is_positional else f"{p.name}={p.name}" for p in self.parameters
        ]


def interface_of(
    op: Definition, namespace: Namespace, types: Annotations | None = None
) -> Interface:
    """The signature of `create`, spelled in `namespace`."""
    types = types or Annotations(op, namespace)

    def spelled(types: Annotations) -> Interface:
        variables = ", ".join(map(types.variable, class_type_attrs(op)))
        parameters = typed_parameters(op, types, namespace)
        return Interface(parameters, variables and f"[{variables}]")

    general, exact = spelled(types), tuple(map(spelled, types.for_each_precision()))
    return replace(general, overloads=(*exact, general)) if exact else general


def class_type_attrs(op: Definition) -> list[AttrDef]:
    """The attrs in which the wrapper class is generic: its outputs' dtypes."""
    used = dict.fromkeys(arg.type_attr for arg in op.public_outputs if arg.type_attr)
    return list(map(op.attr, used))


def typed_parameters(
    op: Definition, types: Annotations, namespace: Namespace
) -> tuple[Parameter, ...]:
    """The parameters of `create` after `scope`, with annotations from `types`."""
    parameters: list[Parameter] = []
    for name, placement in zip(parameters_of(op), placements(op), strict=True):
        each = _parameter(name, placement, types, namespace)
        # Python allows no required parameter after one with a default, such as `rng`.
        if (
            each.is_positional
            and each.default is None
            and parameters
            and parameters[-1].default
        ):
            each = replace(each, default=f"{namespace['support']}.REQUIRED")
        parameters.append(each)
    return tuple(parameters)


def parameters_of(op: Definition) -> dict[str, ArgDef | AttrDef]:
    """The inputs and attrs that `create` takes, in order, by their names in Python."""
    members = parameters_in_order(op)
    wanted = (member.public_name for member in members)
    return dict(
        zip(names.assign(wanted, names.RESERVED_PARAMETERS), members, strict=True)
    )


def properties_of(op: Definition) -> dict[str, ArgDef]:
    """The public outputs, by the names of their properties."""
    outputs = op.public_outputs
    wanted = (arg.public_name for arg in outputs)
    return dict(
        zip(names.assign(wanted, names.RESERVED_PROPERTIES), outputs, strict=True)
    )


def reference_of(op: Definition, unserved: reference.Unserved = ()) -> OpDocs:
    """The docs of `op`, with Python's names and values."""
    return reference.reference_of(
        op, parameters_of(op), properties_of(op), _shown, unserved
    )


def _shown(attr: AttrDef, value: Any) -> str:
    """A default or an allowed value, as the docs show it."""
    if isinstance(value, Tensor):
        return f"{value.dtype} {literal(value.values)} of shape {value.shape}"
    if isinstance(value, complex):
        return repr(value).strip("()")
    if attr.is_list and isinstance(value, tuple):
        single = replace(attr, kind=attr.item_kind)
        return tuple_of([_shown(single, item) for item in value])
    return str(value) if attr.item_kind == "type" else literal(value)


def form_of(op: Definition) -> Form:
    """The base class of the wrapper."""
    if len(outputs := op.public_outputs) == 1:
        return "ListOutputOp" if outputs[0].is_list else "SingleOutputOp"
    return "MultiOutputOp" if outputs else "NoOutputOp"


def _parameter(
    name: str, placement: Placement, types: Annotations, namespace: Namespace
) -> Parameter:
    member, is_positional, has_default = placement
    default = _default(member, types, namespace)
    if isinstance(member, ArgDef):
        annotation, has_none = types.input(member), member.is_rng
    else:
        annotation, has_none = types.attr(member), member.kind == "shape"
    # None stands for a default that the signature cannot show.
    takes_none = member.is_optional or (
        default is None and (has_default or member.default is not None)
    )
    if takes_none and not has_none:
        annotation += " | None"
    default = (default or "None") if has_default else None
    return Parameter(name, member, annotation, default, is_positional)


def _default(
    member: ArgDef | AttrDef, types: Annotations, namespace: Namespace
) -> str | None:
    """The default as a caller would write it, if a signature can hold it."""
    # A dtype cannot be the default of `type[T]`, and a tensor would be mutable.
    if member.default is None or member.default.kind == "tensor":
        return None
    data = member.default.data
    if isinstance(member, ArgDef):
        return literal(data, namespace)
    if types.is_variable(member) or member.item_kind == "tensor":
        return None
    if member.item_kind != "type":
        return literal(data, namespace)
    if member.default.is_scalar:
        return types.dtype(data)
    return tuple_of([types.dtype(name) for name in data])
