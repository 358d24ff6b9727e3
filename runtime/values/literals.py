"""Turns what users pass as a tensor into an array, with no silent loss."""

from __future__ import annotations

import reprlib
from collections.abc import Collection, Iterator, Sequence
from operator import countOf
from typing import Any, NamedTuple

import numpy as np

from opwright.opdefs.schema.dtypes import NAMES, UNSUPPORTED
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import InvalidArgumentError, require
from opwright.runtime.values.foreign import values_of
from opwright.runtime.values.shapes import MAX_RANK

SEQUENCES = (list, tuple, range)
_NUMBERS = (bool, int, float, complex)  # each can stand where a later one does
_PLAIN = frozenset((*_NUMBERS, str, bytes))
_FIRST_CHOICES = ("int32", "int64", "float32", "float64", "complex64")
_CHOICES = (*_FIRST_CHOICES, "uint64", "complex128", "bool", "string", *NAMES)


class TypedArray(NamedTuple):
    """An array with its dtype, which an object array cannot tell by itself."""

    array: Array
    dtype: DType


class Literal:
    """Python numbers or strings, which have no dtype until an op gives them one."""

    __slots__ = ("_source", "_kind", "_array")

    def __init__(self, source: object, kind: type | None, array: Array) -> None:
        self._source = source
        self._kind = kind
        self._array = array

    def __repr__(self) -> str:
        return reprlib.repr(self._source)

    def held_by(self, dtype: DType) -> Array | None:
        """Converts to `dtype`, or gives None if that does more than round a float."""
        kind, wide, storage = self._kind, self._array, np.dtype(dtype)
        if kind is None:
            return wide.astype(storage)
        if kind is object:
            return wide if storage.kind == "O" else None
        if kind is bytes:
            return wide if dtype is dtypes.string else None
        if kind is bool or storage.kind in "bO":
            return wide if storage == wide.dtype and kind is bool else None
        if storage.kind in "iu":
            if kind is not int:
                return None
            limits = np.iinfo(dtype)
            fits = limits.min <= int(wide.min()) and int(wide.max()) <= limits.max
            return wide.astype(storage) if fits else None
        if kind is complex and storage.kind != "c":
            return None
        return _as_inexact(wide, storage, exactly=kind is int)

    def loses(self, dtype: DType, exactly: bool) -> bool:
        """Whether a narrow `dtype` would underflow or, with `exactly`, even round."""
        if self._kind not in (float, complex) or dtype in (np.float64, np.complex128):
            return False
        if exactly:
            return not np.array_equal(self._array.astype(dtype), self._array, True)
        sizes = np.abs([self._array.real, self._array.imag])
        return bool(sizes[sizes < float(dtypes.finfo(dtype).tiny)].any())

    def as_dtype(self, dtype: DType) -> Array:
        """The values as `dtype`."""
        dtypes.require_supported(dtype)
        array = self.held_by(dtype)
        if array is None:
            raise InvalidArgumentError(
                f"got {self!r}, which {dtypes.name_of(dtype)} cannot hold; "
                "change the value, or Cast the other operands to a dtype that can"
            )
        return array


def _as_inexact(wide: Array, storage: np.dtype[Any], exactly: bool) -> Array | None:
    try:
        floats = wide.astype(np.float64) if exactly else wide
    except OverflowError:
        return None
    with np.errstate(all="ignore"):
        narrow = floats.astype(storage)
    if exactly:
        # Python compares an int with a float exactly, where NumPy would round.
        same = narrow.astype(np.complex128).tolist() == wide.tolist()
    else:
        same = np.array_equal(np.isfinite(narrow), np.isfinite(wide))
    return narrow if same else None


def choose_dtype(
    literals: Sequence[Literal],
    allowed: Collection[str],
    default: str | None = None,
    exactly: bool = False,
) -> DType:
    """The default if it holds all `literals`, else the first allowed one that does.

    A dtype in which a number would underflow is the last resort. With `exactly`, so is
    one that would round it.
    """
    candidates = (default, *_CHOICES) if default else _CHOICES
    holding = []
    for name in candidates:
        if name in UNSUPPORTED or (allowed and name not in allowed):
            continue
        dtype = dtypes.named(name)
        if all(literal.held_by(dtype) is not None for literal in literals):
            if not any(literal.loses(dtype, exactly) for literal in literals):
                return dtype
            holding.append(dtype)
    if holding:
        return holding[0]
    if not literals:
        return dtypes.named(next(iter(allowed)))
    got = " and ".join(map(repr, literals[:3]))
    choices = dtypes.listed(allowed) if allowed else "the dtypes"
    raise InvalidArgumentError(f"got {got}, which none of {choices} can hold")


def leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    """What a nested list holds; of a list of plain values, one of each type."""
    if not isinstance(value, SEQUENCES):
        yield value
    elif depth >= MAX_RANK:
        raise InvalidArgumentError(f"got lists nested more than {MAX_RANK} deep")
    elif (types := set(map(type, value))) <= _PLAIN:
        yield from (plain() for plain in types)
    else:
        for item in value:
            yield from leaves(item, depth + 1)


def read(value: Any) -> TypedArray | Literal:
    """Reads an array, a NumPy scalar, or a Python value or nested list of those."""
    if isinstance(value, np.ndarray) or _is_typed(value):
        return _read_array(value)
    found = list(leaves(value))
    if any(isinstance(leaf, str | bytes | Boxed) for leaf in found):
        return _read_objects(np.array(value, object), value)
    typed = {values_of(leaf).dtype for leaf in found if _is_typed(leaf)}
    if len(typed) > 1:
        raise InvalidArgumentError(
            f"got a list that mixes {' and '.join(sorted(map(str, typed)))}; "
            "Cast its items to one dtype"
        )
    if typed:
        return _read_typed_list(value, found, typed.pop())
    return _read_numbers(value, found)


def to_array(value: Any, dtype: DType | None = None) -> TypedArray:
    """Reads `value` on its own, as `dtype` if that is given."""
    found = read(value)
    if isinstance(found, Literal):
        dtype = dtype or choose_dtype([found], ())
        return TypedArray(found.as_dtype(dtype), dtype)
    require_dtype(found.dtype, dtype)
    return found


def to_feed(value: Any, dtype: DType | None) -> Array:
    """Reads a feed. An array is cast within its kind, if no integer changes."""
    found = read(value)
    if isinstance(found, Literal):
        return found.as_dtype(dtype or choose_dtype([found], ()))
    array, given = found
    kinds = dtypes.is_floating, dtypes.is_complex, dtypes.is_integer
    if dtype and given is not dtype and any(f(given) and f(dtype) for f in kinds):
        dtypes.require_storable(dtype)
        has_integers = array.size and dtypes.is_integer(given)
        for end in (array.min(), array.max()) if has_integers else ():
            require(
                np.iinfo(dtype).min <= int(end) <= np.iinfo(dtype).max,
                f"got the {dtypes.name_of(given)} value {end}, which does not fit",
            )
        with np.errstate(all="ignore"):
            return array.astype(dtype)
    require_dtype(given, dtype)
    return array


def require_dtype(got: DType, wanted: DType | None) -> None:
    """Refuses to convert an array silently."""
    if wanted is not None and got is not wanted:
        raise InvalidArgumentError(
            f"got {dtypes.name_of(got)} where {dtypes.name_of(wanted)} is needed; "
            "convert it with astype or Cast"
        )


def _is_typed(value: object) -> bool:
    return hasattr(value, "__array__") and not isinstance(value, type)


def _read_array(value: Any) -> TypedArray | Literal:
    if type(value).__name__ == "MaskedArray":
        raise InvalidArgumentError("got a masked array; use its filled() method")
    array = values_of(value)
    dtype = dtypes.of_storage(array.dtype)
    if dtype is dtypes.string:
        return _read_objects(array.astype(object, copy=False), array)
    dtypes.require_storable(dtype)
    return TypedArray(array.astype(dtype, copy=False), dtype)


def _read_objects(array: Array, source: object) -> TypedArray | Literal:
    # Counting is faster than collecting, and most such arrays hold only bytes.
    are_bytes = array.size and countOf(map(type, array.flat), bytes) == array.size
    types = {bytes} if are_bytes else set(map(type, array.flat))
    if not types:  # no strings, or no variants
        return Literal(source, object, array)
    if all(issubclass(each, str | bytes) for each in types):
        if types != {bytes}:
            array = object_array(map(_encoded, array.flat), array.shape)
        if isinstance(source, np.ndarray):
            return TypedArray(array, dtypes.string)
        return Literal(source, bytes, array)
    boxed = {each.tensor_dtype if issubclass(each, Boxed) else None for each in types}
    if len(boxed) == 1 and (dtype := boxed.pop()):
        return TypedArray(array, dtype)
    names = " and ".join(sorted(each.__name__ for each in types))
    raise InvalidArgumentError(
        f"got elements of type {names}; they must be all strings or all variants, "
        "in rows of equal length"
    )


def _encoded(text: str | bytes) -> bytes:
    if isinstance(text, bytes):
        return bytes(text)
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeError:
        raise InvalidArgumentError(f"got {text!r}, which has no UTF-8 form") from None


def _read_typed_list(
    value: Any, found: list[Any], storage: np.dtype[Any]
) -> TypedArray | Literal:
    """Arrays in a list fix its dtype, and plain numbers beside them must fit it."""
    if all(map(_is_typed, found)):
        return _read_array(_rectangular(value, storage))
    dtype = dtypes.of_storage(storage)
    rows = [to_array(row, dtype).array for row in value]
    return TypedArray(_rectangular(rows, storage), dtype)


def _read_numbers(value: Any, found: list[Any]) -> Literal:
    ranks = set()
    for leaf in found:
        if not isinstance(leaf, _NUMBERS):
            raise InvalidArgumentError(
                f"got {reprlib.repr(leaf)}; a tensor is an operand, an array, "
                "a number, a string or a nested list of those"
            )
        ranks.add(next(i for i, t in enumerate(_NUMBERS) if isinstance(leaf, t)))
    kind = _NUMBERS[max(ranks)] if ranks else None
    try:
        return Literal(value, kind, _rectangular(value, kind or float))
    except OverflowError:
        if kind is not int:
            raise InvalidArgumentError("got a number too large for any dtype") from None
        return Literal(value, kind, _rectangular(value, object))


def _rectangular(value: Any, storage: Any) -> Array:
    try:
        return np.array(value, storage)
    except ValueError:
        raise InvalidArgumentError(
            f"got {reprlib.repr(value)}, whose rows differ in length"
        ) from None
