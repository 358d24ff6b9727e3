"""Length, case, trimming and substrings."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.strings._each import each, quoted
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require

_CONTINUATIONS = bytes(range(0x80, 0xC0))
_CHARACTER = re.compile(rb".[\x80-\xbf]*", re.DOTALL)

no_gradient("StringLength", "StringLower", "StringUpper", "StringStrip", "Substr")
shape_rule("StringLength", "StringStrip")(shapes.unchanged)
kernel("StringStrip")(lambda input: each(bytes.strip, input))


@kernel("StringLength")
def _length(input: Array, *, unit: str) -> Array:
    return each(len if unit == "BYTE" else _character_count, input, dtype=np.int32)


def _character_count(text: bytes) -> int:
    return len(text.translate(None, _CONTINUATIONS))


@shape_rule("StringLower", "StringUpper")
def _cased_shape(input: Spec, *, encoding: str) -> Shape:
    require(
        encoding in ("", "utf-8"), f"encoding must be '' or 'utf-8', got {encoding!r}"
    )
    return input.shape


def _change_case(method: str, /, input: Array, *, encoding: str) -> Array:
    change = getattr(str if encoding else bytes, method)
    if not encoding:
        return each(change, input)
    return each(lambda text: change(text.decode(errors="replace")).encode(), input)


kernel("StringLower")(partial(_change_case, "lower"))
kernel("StringUpper")(partial(_change_case, "upper"))


@shape_rule("Substr")
def _substring_shape(input: Spec, pos: Spec, length: Spec) -> Shape:
    places = shapes.same_shape(pos, length)
    if places is None:
        return None
    return shapes.broadcast_dims(input.dims, places, "input and pos")


@kernel("Substr")
def _substring(input: Array, pos: Array, length: Array, *, unit: str) -> Array:
    cut = _cut_bytes if unit == "BYTE" else _cut_characters
    return each(cut, *np.broadcast_arrays(input, pos, length))


def _cut_bytes(text: bytes, pos: int, length: int) -> bytes:
    rest = text[_start(pos, text, text) :]
    return rest if length < 0 else rest[:length]


def _cut_characters(text: bytes, pos: int, length: int) -> bytes:
    require(
        max(pos, length) >= 0, "pos and len must not both be negative for UTF8_CHAR"
    )
    characters = _CHARACTER.findall(text)
    start = _start(pos, characters, text)
    return b"".join(characters[start : start + max(length, 0)])


def _start(pos: int, units: Sequence[object], text: bytes) -> int:
    count = len(units)
    if abs(pos) > count:
        raise InvalidArgumentError(
            f"pos must be in [{-count}, {count}] for {quoted(text)}, got {pos}"
        )
    return pos + count if pos < 0 else pos
