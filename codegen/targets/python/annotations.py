"""The type annotations of an op's parameters and outputs.

A type attr becomes a type variable wherever that tells a checker something. One that a
single tensor fixes has a bound. One that several share has constraints instead, since
under a bound pyright would let float32 meet float64.
"""

from __future__ import annotations

from collections.abc import Iterable

from opwright.codegen.model.definitions import Arg, Attr, Definition
from opwright.codegen.targets.python import names
from opwright.codegen.targets.python.literals import literal
from opwright.codegen.targets.python.namespace import Namespace
from opwright.opdefs.schema.dtypes import FAMILIES, NAMES, UNSUPPORTED

_BUILTINS = {"string": "str", "int": "int", "float": "float", "bool": "bool"}
_ALIASES = {
    "type": "DTypeLike",
    "shape": "ShapeLike",
    "tensor": "TensorLike",
    "func": "Func",
}
_STAND_INS = frozenset(("string", "variant", "resource", *UNSUPPORTED))


def abbreviate(dtypes: Iterable[str]) -> list[str]:
    """`dtypes`, with the name of a family in place of all its members."""
    wanted = list(dtypes)
    family_of = {
        member: family
        for family, members in FAMILIES.items()
        if set(members) <= set(wanted)
        for member in members
    }
    return list(dict.fromkeys(family_of.get(name, name) for name in wanted))


class Annotations:
    """Spells one op's types in `namespace`, which gains the type variables used."""

    def __init__(self, op: Definition, namespace: Namespace) -> None:
        self._op = op
        self._names = namespace

    def dtype(self, name: str) -> str:
        """The scalar type of a dtype, or the union of a family."""
        if name in FAMILIES:
            return f"{self._names['support']}.{name.title()}"
        # `ow.bfloat16` would import ml_dtypes, which is slow.
        holder = (
            "support" if name == "bfloat16" else "ow" if name in _STAND_INS else "np"
        )
        return f"{self._names[holder]}.{name}"

    def input(self, arg: Arg) -> str:
        if self._op.is_composite and arg.type_list_attr and not self._op.outputs:
            return f"{self._names['support']}.Operations"  # it may wait for any op
        kind = "Inputs" if arg.is_list else "Input"
        return f"{self._names['ow']}.{kind}[{self.element(arg)}]"

    def attr(self, attr: Attr) -> str:
        if self.is_variable(attr):
            variable = self.variable(attr)
            scalar_type = f"{self._names['type']}[{variable}]"
            return f"{scalar_type} | {self._names['np']}.dtype[{variable}]"
        if attr.item_kind in _ALIASES:
            item = f"{self._names['support']}.{_ALIASES[attr.item_kind]}"
        elif attr.allowed and attr.item_kind != "float":  # no `Literal` holds a float
            item = f"{self._names['Literal']}[{', '.join(map(literal, attr.allowed))}]"
        else:
            item = self._names[_BUILTINS[attr.item_kind]]
        return f"{self._names['Sequence']}[{item}]" if attr.is_list else item

    def element(self, arg: Arg) -> str:
        """The dtype of an input or output, as `create` knows it."""
        if arg.dtype:
            return self.dtype(arg.dtype)
        if arg.type_attr and self.is_variable(attr := self._op.attr(arg.type_attr)):
            return self.variable(attr)
        return self._names["Any"]

    def is_variable(self, attr: Attr) -> bool:
        """Whether an attr restricts an input, or ties a tensor to something else."""
        if any(arg.type_attr == attr.name for arg in self._op.outputs):
            return True
        tensors = self._tensors_fixing(attr)
        return tensors > 1 or (tensors == 1 and bool(attr.allowed))

    def variable(self, attr: Attr) -> str:
        """The type variable of a type attr or, if it allows only one dtype, that."""
        if len(attr.allowed) == 1:
            return self.dtype(attr.allowed[0])
        tensors = self._tensors_fixing(attr)
        if tensors > 1 and attr is self._first_shared_and_unrestricted():
            return self._names["SameDType"]
        if tensors > 1:
            arguments = [self.dtype(name) for name in attr.allowed or NAMES]
        else:
            bound = " | ".join(map(self.dtype, abbreviate(attr.allowed)))
            arguments = [f"bound={bound or self._names['np'] + '.generic'}"]
        # Literal inputs may get any dtype, so only a free attr's default is certain.
        is_certain = attr.default and not tensors
        default = self.dtype(attr.default.data) if attr.default and is_certain else ""
        arguments.append(f"default={default or self._names['Any']}")
        wanted = names.camel_case(attr.name)
        if sum(names.camel_case(each.name) == wanted for each in self._op.attrs) > 1:
            wanted = f"T_{attr.name}"
        return self._names.type_variable(wanted, arguments, is_constrained=tensors > 1)

    def _first_shared_and_unrestricted(self) -> Attr | None:
        """The attr that can use the ready-made variable, which lists every dtype."""
        unrestricted = (attr for attr in self._op.attrs if not attr.allowed)
        return next((a for a in unrestricted if self._tensors_fixing(a) > 1), None)

    def _tensors_fixing(self, attr: Attr) -> int:
        """How many input tensors have this dtype, counting a list as two."""
        inputs = (arg for arg in self._op.inputs if arg.type_attr == attr.name)
        return sum(2 if arg.is_list else 1 for arg in inputs)
