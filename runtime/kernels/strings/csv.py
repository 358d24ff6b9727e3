"""Lines of comma-separated values, read into one tensor for each column."""

import functools
import itertools
import re
from collections.abc import Sequence

import numpy as np

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.common.numerals import parse_numbers
from opwright.runtime.kernels.strings._each import as_bytes, each, quoted
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require

_SPECIAL = re.compile(rb'["\r\n]')

no_gradient("DecodeCSV")


@shape_rule("DecodeCSV")
def _columns_shape(
    records: Spec, defaults: list[Spec], *, field_delim: str, select_cols: Sequence[int]
) -> list[Shape]:
    require(
        len(as_bytes(field_delim)) == 1,
        f"field_delim must be one byte, got {field_delim!r}",
    )
    require(
        len(select_cols) in (0, len(defaults))
        and all(a < b for a, b in itertools.pairwise([-1, *select_cols])),
        f"select_cols must be empty or list {len(defaults)} columns in rising order, "
        f"counted from 0, got {list(select_cols)}",
    )
    for default in defaults:
        if default.shape not in (None, (), (None,), (0,), (1,)):
            default.refuse("hold one value, or none if the field is required")
    return [records.shape] * len(defaults)


@kernel("DecodeCSV")
def _decode(
    records: Array,
    defaults: list[Array],
    *,
    field_delim: str,
    use_quote_delim: bool,
    na_value: str,
    select_cols: Sequence[int],
) -> list[Array]:
    delimiter, places = as_bytes(field_delim), select_cols or range(len(defaults))
    count, limit = places[-1] + 1, select_cols[-1] + 1 if select_cols else None
    table = []
    for number, record in enumerate(records.flat):
        fields = _fields(record, delimiter, use_quote_delim, limit)
        if len(fields) != count:
            raise InvalidArgumentError(
                f"record {number} must have {count} fields, got {len(fields)} in "
                f"{quoted(record)}"
            )
        table.append([fields[place] for place in places])
    cells, blank = object_array(itertools.chain(*table), (-1, len(places))), as_bytes(
        na_value
    )
    return [
        _column(texts, default, blank, place).reshape(records.shape)
        for texts, default, place in zip(cells.T, defaults, places, strict=True)
    ]


def _fields(
    record: bytes, delimiter: bytes, quotes: bool, limit: int | None
) -> list[bytes]:
    """The fields of a record, of which any past `limit` are not even read."""
    if not _SPECIAL.search(record):
        return record.split(delimiter)[:limit] if record else []
    pattern, fields, start = _field_pattern(delimiter, quotes), list[bytes](), 0
    while start <= len(record) and len(fields) != limit:
        if not (match := pattern.match(record, start)):
            raise InvalidArgumentError(
                f"field {len(fields)} of {quoted(record)} is malformed: quotes and "
                "line breaks may stand only in a quoted field, with quotes doubled"
            )
        is_quoted = quotes and match[0].startswith(b'"')
        fields.append(match[0][1:-1].replace(b'""', b'"') if is_quoted else match[0])
        start = match.end() + 1
    return fields


@functools.cache
def _field_pattern(delimiter: bytes, quotes: bool) -> re.Pattern[bytes]:
    body = rb'"(?:[^"]|"")*+"|[^"\r\n%s]*+' if quotes else rb"[^\r\n%s]*+"
    escaped = re.escape(delimiter)
    return re.compile(rb"(?:%s)(?=%s|\Z)" % (body % escaped, escaped))


def _column(texts: Array, default: Array, na_value: bytes, place: int) -> Array:
    given = each(lambda text: text not in (b"", na_value), texts, dtype=bool)
    column = np.empty(len(texts), default.dtype)
    if not given.all():
        require(
            default.size,
            f"field {place} has no default, and record {given.argmin()} leaves it out",
        )
        column[:] = default
    if default.dtype.kind == "O":
        column[given] = texts[given]
    else:
        column[given] = parse_numbers(
            texts[given], default.dtype.type, f"field {place}"
        )
    return column
