"""How an op's declared inputs or outputs spread over a flat list of tensors."""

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
    """How the declared inputs or outputs of one call spread over a flat list."""

    def __init__(self, args: Sequence[Arg], attrs: Mapping[str, Any]) -> None:
        self.dtypes: list[DType] = []
        self.names: list[str] = []
        self.places: list[int | slice] = []
        self.refs: set[int] = set()
        """The places of the references, whose values are `Cell`s and not arrays."""
        self.has_lists = any(arg.is_list for arg in args)
        for arg in args:
            start, members = len(self.dtypes), _dtypes_of(arg, attrs)
            self.dtypes += members
            if arg.ref:
                self.refs.update(range(start, len(self.dtypes)))
            if arg.is_list:
                self.names += [f"{arg.name}[{i}]" for i in range(len(members))]
                self.places.append(slice(start, len(self.dtypes)))
            else:
                self.names.append(arg.name)
                self.places.append(start)

    def group(self, flat: Sequence[T]) -> Sequence[Any]:
        """One entry per declared arg, a list for a list arg."""
        if not self.has_lists:
            return flat
        items = list(flat)
        return [items[place] for place in self.places]

    def flatten(self, result: Any, culprit: str) -> list[Any]:
        """Spreads what a kernel, rule or composite returned, checking its count."""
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
            else:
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
