"""The values that an attr can hold."""

from __future__ import annotations

import math
import struct
from typing import Any, Final, NamedTuple

# The kinds of attr, and the word under which a definition gives a value of each.
FIELD_OF_KIND: Final = {
    **{"string": "s", "int": "i", "float": "f", "bool": "b"},
    **{kind: kind for kind in ("type", "shape", "tensor", "func")},
}
EMPTY_LIST = "list()"
NOTHING = "nothing"  # `{}`, which is how old catalogs write an empty list


class Value(NamedTuple):
    """An attr value, and the `kind` it was written as: "int", "list(int)" and so on.

    Dtypes and functions are names, lists and shapes are tuples, and a shape of unknown
    rank is None. Strings that are not UTF-8 keep their bytes as surrogate escapes.
    """

    kind: str
    data: Any

    def fits(self, kind: str) -> bool:
        """Whether an attr of type `kind` can hold this."""
        return self.kind == kind or (self.kind in (EMPTY_LIST, NOTHING) and "(" in kind)


class Tensor(NamedTuple):
    """A tensor value. The last of `values` repeats; None if they cannot be read."""

    dtype: str
    shape: tuple[int | None, ...] | None
    values: tuple[Any, ...] | None


def shortest_float32(number: float) -> float:
    """The shortest float that is the same float32: 0.9, not 0.89999998."""
    if not math.isfinite(number):
        return number
    bits = struct.pack("f", number)
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    fitting = (each for each in candidates if abs(each) < 2.0**128 - 2.0**103)
    return next(each for each in fitting if struct.pack("f", each) == bits)
