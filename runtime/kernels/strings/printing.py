"""Tensors as text for people to read."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright import Context, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.authoring.symbolic import straight_through
from opwright.runtime.compute.precision import widened
from opwright.runtime.kernels.strings._each import as_bytes
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require

_STREAMS = ("stdout", "stderr", "log(info)", "log(warning)", "log(error)")
_SPECIAL = re.compile(rb"""[\x00-\x1f\x7f"'\\]""")
_ESCAPES = {b"\n": b"n", b"\r": b"r", b"\t": b"t", b'"': b'"', b"'": b"'", b"\\": b"\\"}

no_gradient("StringFormat", "PrintV2")
shape_rule("Print")(shapes.unchanged)


def _escaped(match: re.Match[bytes]) -> bytes:
    return b"\\" + _ESCAPES.get(match[0], b"%03o" % ord(match[0]))


def _element(value: Any) -> bytes:
    if isinstance(value, bytes):
        return b'"%s"' % _SPECIAL.sub(_escaped, value)
    if isinstance(value, np.complexfloating):
        return b"(%g,%g)" % (value.real, value.imag)
    if isinstance(value, np.floating):
        digits = np.finfo(value.dtype).precision
        short = b"%.*g" % (digits, value)
        is_exact = value.dtype.type(float(short)) == value
        return short if is_exact else b"%.*g" % (9 if digits == 6 else 17, value)
    return b"%d" % int(value) if isinstance(value, np.generic) else repr(value).encode()


def _nested(array: Array, ends: int, depth: int = 1) -> bytes:
    """`array` in brackets, with only `ends` entries at each end of an axis."""

    def entries(part: Array) -> Iterator[bytes]:
        for entry in part:
            yield _nested(entry, ends, depth + 1) if array.ndim > 1 else _element(entry)

    gap = b"\n" * (array.ndim - 1) + b" " * (depth if array.ndim > 1 else 1)
    if 2 * ends < len(array):
        start = gap.join(entries(array[:ends]))
        return b"[%s]" % gap.join([start, b"...", *entries(array[len(array) - ends :])])
    return b"[%s]" % gap.join(entries(array))


def _text(array: Array, ends: int) -> bytes:
    array, ends = widened(array), array.size if ends < 0 else min(ends, array.size)
    return _nested(array, ends) if array.ndim else _element(array[()])


@shape_rule("StringFormat")
def _format_shape(inputs: list[Spec], *, template: str, placeholder: str) -> Shape:
    require(placeholder != "", "placeholder must not be empty")
    require(
        template.count(placeholder) == len(inputs),
        f"template must hold {placeholder!r} once for each of the {len(inputs)} "
        f"inputs, got it {template.count(placeholder)} times",
    )
    return ()


@kernel("StringFormat")
def _format(
    inputs: list[Array], *, template: str, placeholder: str, summarize: int
) -> Array:
    first, *pieces = map(as_bytes, template.split(placeholder))
    texts = (_text(x, summarize) + end for x, end in zip(inputs, pieces, strict=True))
    return np.array(first + b"".join(texts), dtypes.string)


def _write(text: bytes, stream: str) -> None:
    file = sys.stdout if stream == "stdout" else sys.stderr
    print(text.decode(errors="backslashreplace"), end="", file=file, flush=True)


@kernel("Print")
def _print_in_passing(
    input: Array,
    data: list[Array],
    *,
    message: str,
    first_n: int,
    summarize: int,
    context: Context,
) -> Array:
    if first_n >= 0:  # or eager code would keep a count for each new message
        context.local["runs"] = context.local.get("runs", 0) + 1
    if first_n < 0 or context.local["runs"] <= first_n:
        line = as_bytes(message)
        for array in data:
            shown = widened(array.flat[: summarize if summarize >= 0 else None])
            more = b"..." * (shown.size < array.size)
            line += b"[%s%s]" % (b" ".join(map(_element, shown)), more)
        _write(line + b"\n", "stderr")
    return input


register_gradient("Print")(straight_through)


@shape_rule("PrintV2")
def _print_shape(input: Spec) -> None:
    input.with_rank(0)


@kernel("PrintV2")
def _print(input: Array, *, output_stream: str, end: str) -> None:
    # Checked only here, so that a model loads and its other signatures run.
    require(
        output_stream in _STREAMS,
        f"output_stream must be one of {', '.join(_STREAMS)}, since running a graph "
        f"writes no file, got {output_stream!r}",
    )
    _write(input.item() + as_bytes(end), output_stream)
