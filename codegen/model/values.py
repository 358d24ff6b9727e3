"""The values that an attr can hold."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any, Final, NamedTuple

# Each kind of attr, and the field of AttrValue that holds it.
FIELD_OF_KIND: Final = {
    **{"string": "s", "int": "i", "bool": "b"},
    **{"float": "f", "double": "d", "complex": "c"},
    **{kind: kind for kind in ("type", "shape", "tensor", "func")},
}
EMPTY_LIST = "list()"
NOTHING = "nothing"  # `{}`, which is how old catalogs write an empty list
_OVERFLOW = 2.0**128 - 2.0**103  # the least number that float32 rounds to infinity


class TypedValue(NamedTuple):
    """An attr value, and the `kind` it was written as: "int", "list(int)" and so on.

    Dtypes and functions are names, lists and shapes are tuples, and a shape of unknown
    rank is None. Strings that are not UTF-8 keep their bytes as surrogate escapes.
    """

    kind: str
    data: Any

    @property
    def is_scalar(self) -> bool:
        return "(" not in self.kind and self.kind != NOTHING

    def as_kind(self, item_kind: str) -> TypedValue:
        """Converts real numbers, which are read as doubles, for an attr of that kind.

        Other values stay as they are, for `validate` to judge.
        """
        convert = _FROM_DOUBLE.get(item_kind)
        if convert and self.kind == "double":
            return TypedValue(item_kind, convert(self.data))
        if convert and self.kind == "list(double)":
            return TypedValue(f"list({item_kind})", tuple(map(convert, self.data)))
        return self

    def fits(self, kind: str) -> bool:
        """Whether an attr of type `kind` can hold this."""
        return self.kind == kind or (self.kind in (EMPTY_LIST, NOTHING) and "(" in kind)


class Tensor(NamedTuple):
    """A tensor value. The last of `values` repeats; they are None if unreadable."""

    dtype: str
    shape: tuple[int | None, ...] | None
    values: tuple[Any, ...] | None


def fits_float32(number: float) -> bool:
    """Whether rounding to float32 keeps `number` from becoming 0 or infinite."""
    return not (0 < abs(number) <= 2.0**-150 or _OVERFLOW <= abs(number) < math.inf)


def shortest_float32(number: float) -> float:
    """The shortest float that is the same float32: 0.9, not 0.89999998."""
    if not (math.isfinite(number) and fits_float32(number)):
        return number
    bits = struct.pack("f", number)
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    fitting = (each for each in candidates if abs(each) < _OVERFLOW)
    return next(each for each in fitting if struct.pack("f", each) == bits)


_FROM_DOUBLE: dict[str, Callable[[float], Any]] = {
    "float": shortest_float32,
    "complex": complex,
}
