"""Maps an op's declared inputs or outputs to a flat list of tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from opwright.runtime.ops.signature import Arg
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import DType
from opwright.runtime.values.errors import InternalError, InvalidArgumentError

T = TypeVar("T")

MAX_LIST_LENGTH = 1_000_000


class Layout:
    """The dtype, name and flat index of each input or output tensor of one call."""

    def __init__(self, args: Sequence[Arg], attrs: Mapping[str, Any]) -> None:
        self.dtypes: list[DType] = []
        self.names: list[str] = []
        self.places: list[int | slice | None] = []
        """Where each arg is in the flat list; None for an optional one left out."""
        self.refs: set[int] = set()
        """The indices of the references, whose values are `Cell`s and not arrays."""
        self.saved: set[int] = set()
        self.non_differentiable: set[int] = set()
        for arg in args:
            if arg.optional and not attrs[arg.presence_attr]:
                self.places.append(None)
                continue
            start, members = len(self.dtypes), _dtypes_of(arg, attrs)
            self.dtypes += members
            indices = range(start, len(self.dtypes))
            self.refs.update(indices if arg.ref else ())
            self.saved.update(indices if arg.saved else ())
            self.non_differentiable.update(() if arg.differentiable else indices)
            if arg.is_list:
                self.names += [f"{arg.name}[{i}]" for i in range(len(members))]
                self.places.append(slice(start, len(self.dtypes)))
            else:
                self.names.append(arg.name)
                self.places.append(start)
        self.is_flat = all(type(place) is int for place in self.places)
        """Whether each arg is exactly one tensor."""

    @property
    def differentiable(self) -> list[int]:
        """The indices of the floating and complex tensors that can have a gradient."""
        excluded = self.saved | self.non_differentiable
        inexact = (i for i, dtype in enumerate(self.dtypes) if dtypes.is_inexact(dtype))
        return [index for index in inexact if index not in excluded]

    def group(self, flat: Sequence[T]) -> Sequence[Any]:
        """One entry for each arg: a list for a list, and None for one left out."""
        if self.is_flat:
            return flat
        items = list(flat)
        return [None if place is None else items[place] for place in self.places]

    def public(self, flat: Sequence[T]) -> list[T]:
        """The entries of `flat` that are not for saved outputs."""
        return [each for index, each in enumerate(flat) if index not in self.saved]

    def flatten(self, result: Any, culprit: str) -> list[Any]:
        """Flattens what a kernel, rule or composite returned, checking its count."""
        if not self.places:
            return []
        entries = [result] if len(self.places) == 1 else result
        _require_count(entries, len(self.places), f"{culprit} must return")
        flat: list[Any] = []
        for entry, place in zip(entries, self.places, strict=True):
            if isinstance(place, slice):
                count = place.stop - place.start
                _require_count(entry, count, f"a list output of {culprit} must hold")
                flat += entry
            elif place is not None:
                flat.append(entry)
        return flat


def _dtypes_of(arg: Arg, attrs: Mapping[str, Any]) -> list[DType]:
    if arg.type_list_attr:
        return list(attrs[arg.type_list_attr])
    count = attrs[arg.number_attr] if arg.number_attr else 1
    if not 0 <= count <= MAX_LIST_LENGTH:
        raise InvalidArgumentError(
            f"attr {arg.number_attr}: got {count}; a list holds from 0 to "
            f"{MAX_LIST_LENGTH:,} tensors"
        )
    dtype: DType = dtypes.named(arg.dtype) if arg.dtype else attrs[arg.type_attr or ""]
    return [dtype] * count


def _require_count(entries: Any, count: int, demand: str) -> None:
    if not isinstance(entries, list | tuple):
        got = type(entries).__name__
        raise InternalError(f"{demand} {count} values in a tuple or list, got {got}")
    if len(entries) != count:
        raise InternalError(f"{demand} {count} values, got {len(entries)}")
