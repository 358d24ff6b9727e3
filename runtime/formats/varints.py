"""Protobuf's variable-length integers, which all these formats use for lengths."""

from __future__ import annotations

from collections.abc import Iterable

from opwright.runtime.values.errors import InvalidArgumentError


def varints(numbers: Iterable[int]) -> bytes:
    """Encodes numbers as varints."""
    content = bytearray()
    for number in numbers:
        while number >= 0x80:
            content.append(number & 0x7F | 0x80)
            number >>= 7
        content.append(number)
    return bytes(content)


def read_varints(content: bytes, start: int, count: int) -> tuple[list[int], int]:
    """Decodes `count` varints from `start`, and gives them with their end offset."""
    numbers: list[int] = []
    number = shift = 0
    while len(numbers) < count:
        if start >= len(content) or shift >= 64:
            raise InvalidArgumentError("is damaged: a length is cut short")
        number, shift = number | (content[start] & 0x7F) << shift, shift + 7
        if content[start] < 0x80:
            numbers.append(number)
            number = shift = 0
        start += 1
    return numbers, start
