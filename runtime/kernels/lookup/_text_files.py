"""Reading the keys or values of a table from the lines of a file."""

import codecs

import numpy as np

from opwright import InvalidArgumentError
from opwright.authoring import Array, DType
from opwright.runtime.kernels.common.numerals import parse_numbers
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require

_WHOLE_LINE, _LINE_NUMBER = -2, -1


def lines_of(contents: bytes, count: int) -> list[bytes]:
    """The first `count` lines, or all of them if that is -1."""
    require(
        not contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)),
        "it is UTF-16; save it as UTF-8",
    )
    # As in TensorFlow a carriage return is dropped, unless nothing else ends the lines.
    ending = b"" if b"\n" in contents else b"\n"
    text = contents.removeprefix(codecs.BOM_UTF8).replace(b"\r", ending).rstrip(b"\n")
    lines = text.split(b"\n") if text else []
    require(
        len(lines) >= count, f"vocab_size is {count}, but it has {len(lines)} lines"
    )
    lines = lines if count == -1 else lines[:count]
    if b"" in lines:
        raise InvalidArgumentError(f"line {lines.index(b'') + 1} is empty")
    return lines


def column_of(
    lines: list[bytes], index: int, dtype: DType, delimiter: bytes, offset: int
) -> Array:
    """What a `key_index` or `value_index` picks from each line."""
    name = dtypes.name_of(dtype)
    if index == _LINE_NUMBER:
        require(dtypes.is_integer(dtype), f"line numbers need integers, got {name}")
        return np.arange(offset, offset + len(lines), dtype=dtype)
    texts = lines if index == _WHOLE_LINE else _fields(lines, index, delimiter)
    column = object_array(texts, (len(lines),))
    if dtype is dtypes.string:
        return column
    is_number = dtypes.is_integer(dtype) or dtypes.is_floating(dtype)
    require(is_number, f"{name} cannot be read from text")
    source = "each line" if index == _WHOLE_LINE else f"column {index}"
    numbers = parse_numbers(column, dtype, source)
    return numbers + offset if dtype is np.int32 else numbers  # as TensorFlow does


def _fields(lines: list[bytes], index: int, delimiter: bytes) -> list[bytes]:
    fields = []
    for number, line in enumerate(lines, 1):
        parts = line.split(delimiter)
        if index >= len(parts):
            raise InvalidArgumentError(
                f"line {number} has no column {index}: split at {delimiter!r}, "
                f"it has {len(parts)}"
            )
        fields.append(parts[index])
    return fields
