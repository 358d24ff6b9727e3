"""The type annotations of an op's parameters and outputs.

A type attr becomes a type variable wherever that tells a checker something. One that a
single tensor fixes has a bound. One that several share has constraints instead, since
under a bound pyright would let float32 meet float64.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator

from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.targets.python import names
from opwright.codegen.targets.python.literals import literal
from opwright.codegen.targets.python.namespace import Namespace
from opwright.opdefs.schema.dtypes import FAMILIES, NAMES, UNSUPPORTED

_BUILTINS = {
    **{kind: kind for kind in ("int", "float", "complex", "bool")},
    **{"string": "str", "double": "float"},
}
_ALIASES = {
    "type": "DTypeLike",
    "shape": "ShapeLike",
    "tensor": "TensorLike",
    "func": "Func",
}
_PRECISIONS = {"float32": "complex64", "float64": "complex128"}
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
        self._fixed: dict[str, str] = {}  # in an overload, the dtypes of some attrs
        self._deciding: ArgDef | None = None  # and the input that selects it

    def for_each_precision(self) -> Iterator[Annotations]:
        """The annotations of an overload for each dtype that others are derived from.

        No annotation can derive one dtype from another, as complex64 from float32.
        """
        op = self._op
        derived = [attr for attr in op.attrs if attr.precision_of]
        sources = {attr.precision_of for attr in derived}
        plain = (a for a in op.inputs if not (a.is_list or a.is_optional or a.default))
        deciding = next((arg for arg in plain if {arg.type_attr} == sources), None)
        if deciding is None:
            return
        for real, complex_ in _PRECISIONS.items():
            fixed = {attr.name: real if attr.real_of else complex_ for attr in derived}
            for source in (real, complex_):
                chosen = fixed | {deciding.type_attr: source}
                if all(d in (op.attr(a).allowed or NAMES) for a, d in chosen.items()):
                    overload = copy.copy(self)
                    overload._fixed, overload._deciding = chosen, deciding
                    yield overload

    def dtype(self, name: str) -> str:
        """The scalar type of a dtype, or the union of a family."""
        return _dtype(name, self._names)

    def input(self, arg: ArgDef) -> str:
        if self._op.is_composite and arg.type_list_attr and not self._op.outputs:
            return f"{self._names['support']}.Operations"  # it may wait for any op
        if arg.is_rng:
            return f"{self._names['support']}.Rng"
        if arg is self._deciding:
            return f"{self._names['support']}.Typed[{self.element(arg)}]"
        kind = "Inputs" if arg.is_list else "Input"
        return f"{self._names['ow']}.{kind}[{self.element(arg)}]"

    def attr(self, attr: AttrDef) -> str:
        if self.is_variable(attr):
            return self._dtype_of(self.variable(attr))
        if attr.item_kind in _ALIASES:
            item = f"{self._names['support']}.{_ALIASES[attr.item_kind]}"
        elif attr.allowed and _BUILTINS[attr.item_kind] != "float":  # not in a Literal
            item = f"{self._names['Literal']}[{', '.join(map(literal, attr.allowed))}]"
        else:
            item = self._names[_BUILTINS[attr.item_kind]]
        if attr.enum_class:
            item += f" | {self._names.for_type_checkers(attr.enum_class)}"
        elif attr.is_enum:
            item += f" | {self._names['enum']}.Enum"
        if attr.numpy_type:
            item += f" | {self._names['np']}.{attr.numpy_type}"
        return self.one_or_several(attr, item)

    def one_or_several(self, attr: AttrDef, item: str) -> str:
        """The annotation of `attr`, given that of one item."""
        if not attr.is_list:
            return item
        several = f"{self._names['Sequence']}[{item}]"
        return f"{item} | {several}" if attr.allows_scalar else several

    def element(self, arg: ArgDef) -> str:
        """The dtype of an input or output, as `create` knows it."""
        if arg.dtype:
            return self.dtype(arg.dtype)
        if arg.type_attr and self.is_variable(attr := self._op.attr(arg.type_attr)):
            return self.variable(attr)
        return self._names["Any"]

    def is_variable(self, attr: AttrDef) -> bool:
        """Whether an attr restricts an input, or ties a tensor to something else."""
        return attr.name in self._fixed or _is_variable(attr, self._op)

    def variable(self, attr: AttrDef) -> str:
        """The type variable of a type attr or, if it allows only one dtype, that."""
        if attr.name in self._fixed:
            return self.dtype(self._fixed[attr.name])
        if attr.precision_of:
            return self._names["Any"]
        if len(attr.allowed) == 1:
            return self.dtype(attr.allowed[0])
        if attr is _first_shared_and_unrestricted(self._op):
            return self._names["SameDType"]
        return self._named(attr)

    def _dtype_of(self, variable: str) -> str:
        scalar_type = f"{self._names['type']}[{variable}]"
        return f"{scalar_type} | {self._names['np']}.dtype[{variable}]"

    def _named(self, attr: AttrDef) -> str:
        """Declares the variable of `attr`, under the attr's own name."""
        wanted = names.camel_case(attr.name)
        if sum(names.camel_case(each.name) == wanted for each in self._op.attrs) > 1:
            wanted = f"T_{attr.name}"
        return _declare(attr, self._op, wanted, self._names)


def _declare(attr: AttrDef, op: Definition, wanted: str, namespace: Namespace) -> str:
    """Adds the type variable of `attr` to `namespace`, and returns its name there."""
    tensors = _tensors_fixing(attr, op)
    if tensors > 1:
        arguments = [_dtype(name, namespace) for name in attr.allowed or NAMES]
    else:
        members = (_dtype(name, namespace) for name in abbreviate(attr.allowed))
        arguments = [f"bound={' | '.join(members) or namespace['np'] + '.generic'}"]
    # Literal inputs may get any dtype, so only a free attr's default is certain.
    default = attr.default and not tensors and _dtype(attr.default.data, namespace)
    arguments.append(f"default={default or namespace['Any']}")
    return namespace.type_variable(wanted, arguments, is_constrained=tensors > 1)


def _dtype(name: str, namespace: Namespace) -> str:
    if name in FAMILIES:
        return f"{namespace['support']}.{name.title()}"
    # `ow.bfloat16` would import ml_dtypes, which is slow.
    holder = "support" if name == "bfloat16" else "ow" if name in _STAND_INS else "np"
    return f"{namespace[holder]}.{name}"


def _is_variable(attr: AttrDef, op: Definition) -> bool:
    if attr.precision_of:
        return False
    if any(arg.type_attr == attr.name for arg in op.public_outputs):
        return True
    tensors = _tensors_fixing(attr, op)
    return tensors > 1 or (tensors == 1 and bool(attr.allowed))


def _first_shared_and_unrestricted(op: Definition) -> AttrDef | None:
    """The attr that can use `support.SameDType`, which lists every dtype."""
    unrestricted = (a for a in op.attrs if a.kind == "type" and not a.allowed)
    return next((a for a in unrestricted if _tensors_fixing(a, op) > 1), None)


def _tensors_fixing(attr: AttrDef, op: Definition) -> int:
    """How many input tensors have this dtype, counting a list as two."""
    inputs = (arg for arg in op.inputs if arg.type_attr == attr.name)
    return sum(2 if arg.is_list else 1 for arg in inputs)
