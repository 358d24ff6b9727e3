"""Strings to and from numbers, raw bytes, base64 and hash buckets."""

import base64
import re

import numpy as np

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.compute.precision import widened
from opwright.runtime.kernels.common.hashing import fingerprints
from opwright.runtime.kernels.common.numerals import parse_numbers
from opwright.runtime.kernels.strings._each import each, quoted
from opwright.runtime.ops.registry import interfaces
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits

_ELEMENTWISE = (
    "StringToNumber",
    "StringToHashBucketFast",
    "DecodeBase64",
    "EncodeBase64",
)
_FLAGS = ("", " ", "+", "-", "0", "#")
_BASE64 = re.compile(rb"(?:[\w-]{4})*+(?:[\w-]{2}(?:==)?|[\w-]{3}=?)?")

shape_rule(*_ELEMENTWISE)(shapes.unchanged)
no_gradient(*_ELEMENTWISE, "AsString", "DecodeRaw", "DecodePaddedRaw")
interfaces("AsString", exact_literals=True)


@shape_rule("AsString")
def _formatted_shape(
    input: Spec, *, precision: int, scientific: bool, shortest: bool, fill: str
) -> Shape:
    require(fill in _FLAGS, f"fill must be one of {list(_FLAGS)}, got {fill!r}")
    require(not (scientific and shortest), "scientific and shortest exclude each other")
    if not (dtypes.is_inexact(input.dtype) or input.dtype is dtypes.string):
        require(
            precision < 0 and not scientific and not shortest,
            "precision, scientific and shortest need a floating or complex input, "
            f"got {dtypes.name_of(input.dtype)}",
        )
    return input.shape


@kernel("AsString")
def _format(
    input: Array,
    *,
    T: DType,
    precision: int,
    scientific: bool,
    shortest: bool,
    width: int,
    fill: str,
) -> Array:
    require_fits((input.size, max(width, precision, 0)), np.uint8)
    if T is np.bool_:
        return each(lambda truth: b"true" if truth else b"false", input)
    if T is dtypes.variant:
        return each(lambda value: repr(value).encode(), input)
    if input.dtype.kind == "u" and fill in "+ ":
        fill = ""
    start = f"%{fill}{width if width > 0 else ''}".encode()
    if T is dtypes.string or dtypes.is_integer(T):
        return each((start + (b"s" if T is dtypes.string else b"d")).__mod__, input)
    notation = b"g" if shortest else b"e" if scientific else b"f"
    pattern = start + (b".%d" % precision if precision >= 0 else b"") + notation
    if not dtypes.is_complex(T):
        return _format_floats(widened(input), pattern)
    parts = (_format_floats(part, pattern) for part in (input.real, input.imag))
    return each(lambda *pair: b"(%s,%s)" % pair, *parts)


def _format_floats(numbers: Array, pattern: bytes) -> Array:
    texts = each(pattern.__mod__, numbers)
    if pattern.startswith(b"%0"):  # Python pads inf and nan with zeros; C does not
        words = ~np.isfinite(numbers)
        texts[words] = each((b"%" + pattern[2:]).__mod__, numbers[words])
    return texts


@kernel("StringToNumber")
def _to_number(string_tensor: Array, *, out_type: DType) -> Array:
    return parse_numbers(string_tensor, out_type, "string_tensor")


@kernel("StringToHashBucketFast")
def _to_bucket(input: Array, *, num_buckets: int) -> Array:
    hashes = fingerprints(input)
    hashes %= num_buckets
    return hashes.view(np.int64)


@kernel("EncodeBase64")
def _encode_base64(input: Array, *, pad: bool) -> Array:
    surplus = b"" if pad else b"="
    return each(lambda text: base64.urlsafe_b64encode(text).rstrip(surplus), input)


@kernel("DecodeBase64")
def _decode_base64(input: Array) -> Array:
    def decode(text: bytes) -> bytes:
        if not _BASE64.fullmatch(text):
            raise InvalidArgumentError(
                "input must be base64 with - and _, fully padded or not at all, "
                f"got {quoted(text)}"
            )
        return base64.urlsafe_b64decode(text + b"==")

    return each(decode, input)


@shape_rule("DecodeRaw")
def _raw_shape(texts: Spec) -> Shape:
    return *texts.dims, None


@kernel("DecodeRaw")
def _decode_raw(texts: Array, *, out_type: DType, little_endian: bool) -> Array:
    items = texts.ravel().tolist()
    length = shapes.same_size("the lengths of the strings", *map(len, items)) or 0
    count = _count(length, out_type, "the strings' length")
    return _numbers(items, out_type, little_endian).reshape(*texts.shape, count)


@shape_rule("DecodePaddedRaw")
def _padded_shape(texts: Spec, fixed_length: Spec, *, out_type: DType) -> Shape:
    length = fixed_length.as_int()
    if length is None:
        return *texts.dims, None
    require(length > 0, f"fixed_length must be positive, got {length}")
    count = _count(length, out_type, "fixed_length")
    return *texts.dims, count


@kernel("DecodePaddedRaw")
def _decode_padded(
    texts: Array, fixed_length: Array, *, out_type: DType, little_endian: bool
) -> Array:
    length = int(fixed_length)
    items = [text[:length].ljust(length, b"\0") for text in texts.flat]
    count = _count(length, out_type, "fixed_length")
    return _numbers(items, out_type, little_endian).reshape(*texts.shape, count)


def _count(length: int, dtype: DType, name: str) -> int:
    """How many numbers `length` bytes hold."""
    size = np.dtype(dtype).itemsize
    require(
        length % size == 0,
        f"{name} must be a multiple of {size} for {dtypes.name_of(dtype)}, "
        f"got {length}",
    )
    return length // size


def _numbers(items: list[bytes], dtype: DType, little_endian: bool) -> Array:
    size = np.dtype(dtype).itemsize // (2 if dtypes.is_complex(dtype) else 1)
    words = np.frombuffer(b"".join(items), f"{'<' if little_endian else '>'}u{size}")
    return (
        words.astype(bool)
        if dtype is np.bool_
        else words.astype(f"u{size}").view(dtype)
    )
