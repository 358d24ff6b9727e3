"""An op's type attrs, seen as the type variables of a generic function."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

from opwright.codegen.model.definitions import ArgDef, Definition
from opwright.opdefs.schema.dtypes import FAMILIES, NARROW

_INTEGER = {*FAMILIES["signed"], *FAMILIES["unsigned"]}
_INTEGER |= {name for name in NARROW if "int" in name}
_FLOATING = {*FAMILIES["floating"], *(name for name in NARROW if "float" in name)}
_REAL = {*_INTEGER, *_FLOATING, *FAMILIES["quantized"]}
# Each class comes before those that contain it.
DTYPE_CLASSES: Final = {
    "integer": _INTEGER,
    "floating": _FLOATING,
    "quantized": set(FAMILIES["quantized"]),
    "complex": set(FAMILIES["complex"]),
    "real": _REAL,
    "numeric": {*_REAL, *FAMILIES["complex"]},
}


@dataclass(frozen=True)
class TypeVariable:
    """An attr of the kind `type`, and the tensors that have its dtype."""

    name: str
    dtypes: tuple[str, ...]  # empty for any
    dtype_class: str  # one of DTYPE_CLASSES, or "any"
    default: str  # empty for none
    inputs: tuple[ArgDef, ...]
    outputs: tuple[ArgDef, ...]

    @property
    def is_inferred(self) -> bool:
        return bool(self.inputs)

    @property
    def is_shared(self) -> bool:
        """Whether several input tensors must agree on it. A list counts as several."""
        return len(self.inputs) > 1 or any(arg.is_list for arg in self.inputs)


def type_variables_of(op: Definition) -> list[TypeVariable]:
    """One for each type attr of `op`, in the definition's order."""
    return [
        TypeVariable(
            name=attr.name,
            dtypes=attr.allowed,
            dtype_class=dtype_class(attr.allowed),
            default=attr.default.data if attr.default else "",
            inputs=tuple(arg for arg in op.inputs if arg.type_attr == attr.name),
            outputs=tuple(arg for arg in op.outputs if arg.type_attr == attr.name),
        )
        for attr in op.attrs
        if attr.kind == "type"
    ]


def dtype_class(dtypes: Iterable[str]) -> str:
    """The narrowest class that holds all `dtypes`. No dtypes at all mean any."""
    wanted = set(dtypes)
    fitting = (name for name, members in DTYPE_CLASSES.items() if wanted <= members)
    return next(fitting, "any") if wanted else "any"
