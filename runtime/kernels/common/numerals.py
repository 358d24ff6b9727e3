"""Reading numbers from text, with C's syntax where Python's is wider or narrower."""

import math
import re
from contextlib import suppress
from decimal import Decimal

import numpy as np

from opwright import InvalidArgumentError
from opwright.authoring import Array, DType
from opwright.runtime.values import dtypes

_NOT_DECIMAL = re.compile(
    rb"\s*([+-]?)(?:nan\(\w*\)|(0x(?:[\da-f]+\.?|\.[\da-f])[\da-f]*(?:p[+-]?\d+)?))\s*",
    re.IGNORECASE,
)


def parse_numbers(texts: Array, dtype: DType, name: str) -> Array:
    """The number that each of `texts` spells; `name` says where they came from."""
    is_integer = dtypes.is_integer(dtype)
    read, limits = (int, np.iinfo(dtype)) if is_integer else (_float, None)

    def parse(text: bytes) -> float:
        try:
            number = read(text)
            if b"_" not in text and (
                limits is None or limits.min <= number <= limits.max
            ):
                return number
        except ValueError:
            pass
        raise InvalidArgumentError(
            f"{name} must spell a number that {dtypes.name_of(dtype)} holds, "
            f"got {text[:60]!r}{'...' * (len(text) > 60)}"
        )

    flat = texts.ravel().tolist()
    if dtype is not np.float32:
        return np.fromiter(map(parse, flat), dtype, texts.size).reshape(texts.shape)
    wide = np.fromiter(map(parse, flat), np.float64, texts.size)
    return _rounded_once(wide, flat).reshape(texts.shape)


def _rounded_once(wide: Array, texts: list[bytes]) -> Array:
    """Rounds to float32. Where float64 rounded to a tie, the text breaks that tie."""
    below, above = (np.nextafter(wide, x).astype(np.float32) for x in (-np.inf, np.inf))
    numbers = wide.astype(np.float32)
    for place in np.flatnonzero(
        (below < above) & (wide == (below.astype(float) + above) / 2)
    ):
        with suppress(ArithmeticError):  # hexadecimal text is no Decimal
            exact, tie = Decimal(texts[place].decode()), Decimal(wide[place])
            if exact != tie:
                numbers[place] = (above if exact > tie else below)[place]
    return numbers


def _float(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        if not (match := _NOT_DECIMAL.fullmatch(text)):
            raise
    sign, digits = match.groups()
    try:
        size = float.fromhex(digits.decode()) if digits else math.nan
    except OverflowError:
        size = math.inf
    return -size if sign == b"-" else size
