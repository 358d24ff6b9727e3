"""The Python objects that variant and resource tensors hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Final, cast

import numpy as np

from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import UnimplementedError, require
from opwright.runtime.values.public import public


class Boxed:
    """The base of whatever a variant or resource tensor holds."""

    tensor_dtype: ClassVar[DType] = dtypes.variant

    def copy(self) -> Boxed:
        """A value that shares no writable memory with this one."""
        return self

    def zeros_like(self) -> Boxed:
        """The gradient of this value where none has arrived."""
        raise UnimplementedError(f"a {type(self).__name__} has no zero")

    def __add__(self, other: Any) -> Boxed:
        """The sum of two gradients of one value."""
        raise UnimplementedError(f"a {type(self).__name__} cannot be added")


@public
@dataclass(frozen=True, eq=False)
class RaggedValue(Boxed):
    """A ragged tensor as one element of a variant tensor.

    `values` holds the innermost rows end to end. `splits` has the row boundaries of
    each ragged dimension, outermost first.
    """

    values: Array
    splits: tuple[Array, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.asarray(self.values))
        object.__setattr__(self, "splits", tuple(map(np.asarray, self.splits)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RaggedValue):
            return NotImplemented
        mine, theirs = (self.values, *self.splits), (other.values, *other.splits)
        return len(mine) == len(theirs) and all(map(np.array_equal, mine, theirs))

    def copy(self) -> RaggedValue:
        return RaggedValue(self.values.copy(), tuple(s.copy() for s in self.splits))

    def zeros_like(self) -> RaggedValue:
        return RaggedValue(np.zeros_like(self.values), self.splits)

    def __add__(self, other: Any) -> RaggedValue:
        """Adds the values. A term with no splits takes those of the other."""
        require(
            isinstance(other, RaggedValue)
            and (self.values.shape, self.values.dtype)
            == (other.values.shape, other.values.dtype)
            and len({len(self.splits), len(other.splits)} - {0}) <= 1
            and all(map(np.array_equal, self.splits, other.splits)),
            "ragged values must have the same dtype and rows to be added",
        )
        return RaggedValue(self.values + other.values, self.splits or other.splits)


class _Nothing(Boxed):
    """The zero of any variant: what an item of a list reads as if it was never set."""

    def __repr__(self) -> str:
        return "<nothing>"

    def __reduce__(self) -> str:
        return "NOTHING"

    def zeros_like(self) -> Boxed:
        return self

    def __add__(self, other: Any) -> Boxed:
        return cast(Boxed, other)


class _NoResource(Boxed):
    tensor_dtype = dtypes.resource

    def __repr__(self) -> str:
        return "<no resource>"


NOTHING: Final[Boxed] = _Nothing()
NO_RESOURCE: Final[Boxed] = _NoResource()
