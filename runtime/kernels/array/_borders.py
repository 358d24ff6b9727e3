"""Margins before and after each axis, for the ops that pad or crop."""

from collections.abc import Sequence
from typing import Any

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array
from opwright.runtime.compute.buffer_pool import aligned_empty
from opwright.runtime.compute.copying import copy_into
from opwright.runtime.values.shapes import Dim


def margins_of(margins: Spec, count: int) -> list[list[Dim]]:
    """What is known of a matrix of `count` pairs, none of them negative."""
    margins.with_shape((count, 2))
    if margins.size is None:
        return [[None, None]] * count
    pairs: list[list[Dim]] = margins.partial.tolist()
    if any((size or 0) < 0 for pair in pairs for size in pair):
        raise InvalidArgumentError(f"{margins.name} must not be negative, got {pairs}")
    return pairs


def padded(x: Array, margins: Sequence[Sequence[int]], value: Array) -> Array:
    """`x` inside a border of `value`. Each element is written about once."""
    sides = list(zip(x.shape, margins, strict=True))
    output = aligned_empty(tuple(size + sum(pair) for size, pair in sides), x.dtype)
    inner: list[Any] = []
    for size, (before, _) in sides:
        output[(*inner, slice(before))] = value
        output[(*inner, slice(before + size, None))] = value
        inner.append(slice(before, before + size))
    copy_into(output[(*inner, ...)], x)
    return output
