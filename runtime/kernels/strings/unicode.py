"""Encoded text to code points, and back."""

import codecs
import itertools
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.common import ragged
from opwright.runtime.kernels.strings._each import quoted
from opwright.runtime.kernels.strings._scripts import script_of
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require

_MALFORMED = -1
_FIRST_PRINTABLE = 0x20
_REPLACEMENT = 0xFFFD
# Without one of these byte order marks, text is big-endian.
_MARKS = {
    "utf-16": (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE),
    "utf-32": (codecs.BOM_UTF32_BE, codecs.BOM_UTF32_LE),
}

no_gradient(
    "UnicodeDecode", "UnicodeDecodeWithOffsets", "UnicodeEncode", "UnicodeTranscode"
)


def _require_code_point(replacement_char: int) -> None:
    require(
        0 <= replacement_char <= sys.maxunicode,
        f"replacement_char must be in [0, {sys.maxunicode}], got {replacement_char}",
    )


@shape_rule("UnicodeDecode")
def _decoded_shape(
    input: Spec, *, input_encoding: str, replacement_char: int
) -> tuple[Shape, ...]:
    _codec(input_encoding)
    _require_code_point(replacement_char)
    return (shapes.total([input.size, 1]),), (None,)


@shape_rule("UnicodeDecodeWithOffsets")
def _located_shape(
    input: Spec, *, input_encoding: str, replacement_char: int
) -> tuple[Shape, ...]:
    splits, points = _decoded_shape(
        input, input_encoding=input_encoding, replacement_char=replacement_char
    )
    return splits, points, points


def _codec(encoding: str) -> str:
    """Python's own name for a text encoding."""
    try:
        "a".encode(encoding)
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InvalidArgumentError(
            f"input_encoding must be a text encoding such as 'UTF-8', got {encoding!r}"
        ) from None


def _characters(text: bytes, codec: str) -> Iterator[tuple[int, int]]:
    """Each code point or malformed sequence, with the offset at which it starts."""
    if codec in _MARKS and not text.startswith(_MARKS[codec]):
        codec += "-be"
    decoder = codecs.getincrementaldecoder(codec)()
    start = end = 0
    while end < len(text):
        end += 1
        state = decoder.getstate()[1]
        try:
            decoded = decoder.decode(text[end - 1 : end], end == len(text))
        except UnicodeDecodeError as error:
            yield _MALFORMED, start
            decoder.setstate((b"", state))
            start = end = end - len(error.object) + error.end
        else:
            yield from ((ord(character), start) for character in decoded)
            start = end if decoded else start


def _decoded(texts: list[bytes], codec: str) -> tuple[Array, Array, Array]:
    """The splits, code points and offsets of `texts`."""
    if codec == "utf-8":
        try:
            return _decoded_utf8(texts)
        except UnicodeDecodeError:
            pass
    rows = [list(_characters(text, codec)) for text in texts]
    points, offsets = np.array([*itertools.chain(*rows)], np.int64).reshape(-1, 2).T
    return ragged.splits_of(list(map(len, rows))), points, offsets


def _decoded_utf8(texts: list[bytes]) -> tuple[Array, Array, Array]:
    """The common case of valid UTF-8, with no loop over its characters."""
    strings = list(map(bytes.decode, texts))
    splits = ragged.splits_of(list(map(len, strings)))
    points = np.frombuffer("".join(strings).encode("utf-32-le"), "<i4")
    starts = np.flatnonzero(np.frombuffer(b"".join(texts), np.uint8) & 0xC0 != 0x80)
    firsts = ragged.splits_of(list(map(len, texts)))[:-1]
    return splits, points, starts - np.repeat(firsts, np.diff(splits))


def _decode(
    outputs: int,
    /,
    input: Array,
    *,
    input_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
) -> tuple[Array, ...]:
    texts = input.ravel().tolist()
    splits, points, offsets = _decoded(texts, _codec(input_encoding))
    if errors == "strict" and (points == _MALFORMED).any():
        first = points.argmin()
        text = texts[ragged.row_ids(splits)[first]]
        raise InvalidArgumentError(
            f"input must be valid {input_encoding}, got {quoted(text)}, which is "
            f"malformed at byte {offsets[first]}"
        )
    kept = points >= (_FIRST_PRINTABLE if replace_control_characters else 0)
    if errors == "ignore":
        return (ragged.splits_of(kept)[splits], points[kept], offsets[kept])[:outputs]
    return (splits, np.where(kept, points, replacement_char), offsets)[:outputs]


kernel("UnicodeDecode")(partial(_decode, 2))
kernel("UnicodeDecodeWithOffsets")(partial(_decode, 3))


@shape_rule("UnicodeEncode")
def _encoded_shape(values: Spec, splits: Spec, *, replacement_char: int) -> Shape:
    values.with_rank(1)
    _require_code_point(replacement_char)
    return (ragged.row_count(splits),)


def _is_character(points: Array) -> Array:
    is_surrogate = (points >= 0xD800) & (points < 0xE000)
    return (points >= 0) & (points <= sys.maxunicode) & ~is_surrogate


@kernel("UnicodeEncode")
def _encode(
    points: Array,
    splits: Array,
    *,
    errors: str,
    output_encoding: str,
    replacement_char: int,
) -> Array:
    ragged.require_splits(splits, len(points), "input_splits")
    valid = _is_character(points)
    if errors == "ignore":
        points, splits = points[valid], ragged.splits_of(valid)[splits]
    elif errors == "replace":
        usable = _is_character(np.array(replacement_char))
        points = np.where(valid, points, replacement_char if usable else _REPLACEMENT)
    elif not valid.all():
        raise InvalidArgumentError(
            "input_values must be code points other than surrogates, "
            f"got {points[valid.argmin()]}"
        )
    text = points.astype("<i4").tobytes().decode("utf-32-le")
    bounds = itertools.pairwise(splits.tolist())
    return object_array((text[a:b].encode(output_encoding) for a, b in bounds), (-1,))


@shape_rule("UnicodeTranscode")
def _transcoded_shape(
    input: Spec, *, input_encoding: str, replacement_char: int
) -> Shape:
    _codec(input_encoding)
    _require_code_point(replacement_char)
    return input.shape


@kernel("UnicodeTranscode")
def _transcode(input: Array, *, output_encoding: str, **decoding: Any) -> Array:
    splits, points = _decode(2, input, **decoding)
    if decoding["errors"] == "strict" and decoding["replace_control_characters"]:
        decoding["replace_control_characters"] = False
        _, kept = _decode(2, input, **decoding)
        require(
            (kept >= _FIRST_PRINTABLE).all(), "input must hold no control character"
        )
    return _encode(
        points,
        splits,
        errors="replace",
        output_encoding=output_encoding,
        replacement_char=_REPLACEMENT,
    ).reshape(input.shape)


no_gradient("UnicodeScript")
shape_rule("UnicodeScript")(shapes.unchanged)


@kernel("UnicodeScript")
def _script(input: Array) -> Array:
    distinct, places = np.unique(input, return_inverse=True)
    scripts = np.fromiter(map(script_of, distinct.tolist()), np.int32)
    return np.reshape(scripts[places], input.shape)
