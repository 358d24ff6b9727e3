"""Ragged rows, stored as flat values and row splits."""

import math
from collections.abc import Sequence

import numpy as np

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim


def row_count(splits: Spec) -> Dim:
    """The number of rows that a vector of row splits describes."""
    (size,) = splits.with_rank(1)
    if size == 0:
        splits.refuse("hold at least one split")
    return None if size is None else size - 1


def require_sorted(vector: Array, name: str) -> None:
    """Refuses the first element that is below the one before it."""
    if (falls := np.flatnonzero(vector[1:] < vector[:-1])).size:
        before, after = vector[falls[0] : falls[0] + 2]
        raise InvalidArgumentError(
            f"{name} must not decrease, got {after} after {before}"
        )


def require_splits(splits: Array, count: int, name: str) -> None:
    """Refuses splits that do not rise from 0 to `count`."""
    require(splits[0] == 0, f"{name} must start at 0, got {splits[0]}")
    require_sorted(splits, name)
    require(
        splits[-1] == count,
        f"{name} must end at {count}, the length of what it splits, got {splits[-1]}",
    )


def require_nested_splits(nested: Sequence[Array], values: Array, name: str) -> None:
    """Refuses levels that do not each split the rows of the next."""
    for level, splits in enumerate(nested):
        is_last = level == len(nested) - 1
        count = len(values) if is_last else len(nested[level + 1]) - 1
        require_splits(splits, count, f"{name}[{level}]")


def splits_of(lengths: Array | Sequence[int]) -> Array:
    """The splits of rows that have these lengths."""
    splits = np.zeros(len(lengths) + 1, np.int64)
    splits[1:] = np.cumsum(lengths)
    return splits


def uniform_splits(shape: tuple[int, ...]) -> list[Array]:
    """The splits that stand for each axis of `shape` after the first."""
    return [
        np.arange(math.prod(shape[:axis]) + 1) * shape[axis]
        for axis in range(1, len(shape))
    ]


def row_ids(splits: Array) -> Array:
    """For each value, the row that holds it."""
    return np.repeat(np.arange(len(splits) - 1), np.diff(splits))


def positions(splits: Array) -> Array:
    """For each value, how far along its row it is."""
    places: Array = np.arange(splits[-1]) - np.repeat(splits[:-1], np.diff(splits))
    return places
