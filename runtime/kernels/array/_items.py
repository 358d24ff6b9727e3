"""A persistent vector: an immutable sequence whose edited versions share structure.

Loops edit a list in every iteration, and their gradients keep every version. In this
tree an edit takes logarithmic time, and a run of unset items takes no memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from opwright.authoring import Array

_BITS = 5
_WIDTH = 1 << _BITS
_BLANK = (None,) * _WIDTH


class Items:
    """Arrays by position, with None for one that is unset."""

    __slots__ = ("_length", "_root", "_height")

    def __init__(self, length: int = 0, root: Any = None, height: int = 0) -> None:
        self._length = length
        self._root = root  # None, an array at height 0, or a tuple of lower trees
        self._height = height

    @staticmethod
    def of(arrays: Iterable[Array | None]) -> Items:
        """The sequence of `arrays`."""
        level: list[Any] = list(arrays)
        length, height = len(level), 0
        while len(level) > 1:
            starts = range(0, len(level), _WIDTH)
            level = [(*level[i : i + _WIDTH], *_BLANK)[:_WIDTH] for i in starts]
            height += 1
        return Items(length, level[0] if level else None, height)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Array | None:
        if index >> _BITS * self._height:
            return None
        node = self._root
        for level in reversed(range(self._height)):
            node = node and node[index >> _BITS * level & _WIDTH - 1]
        found: Array | None = node
        return found

    def __iter__(self) -> Iterator[Array | None]:
        return map(self.__getitem__, range(self._length))

    def first_set(self) -> Array | None:
        """The first item that is not unset."""
        return next(_leaves(self._root, self._height), None)

    def with_item(self, index: int, item: Array | None) -> Items:
        """With `item` at `index`, and longer if that is past the end."""
        height = max(self._height, -(-index.bit_length() // _BITS))
        root = _replaced(self._raised(height), height, index, item)
        return Items(max(self._length, index + 1), root, height)

    def resized(self, length: int) -> Items:
        """The first `length` items, with unset ones added if there are too few."""
        if length < self._length - 1:
            return Items.of(map(self.__getitem__, range(length)))
        kept = self.with_item(length, None) if length < self._length else self
        return Items(length, kept._root, kept._height)

    def combined(self, other: Items, join: Callable[[Array, Array], Array]) -> Items:
        """Merges two sequences, applying `join` where both have an item."""
        height = max(self._height, other._height)
        root = _combined(self._raised(height), other._raised(height), height, join)
        return Items(self._length, root, height)

    def _raised(self, height: int) -> Any:
        root = self._root
        for _ in range(height - self._height):
            root = None if root is None else (root, *_BLANK[1:])
        return root


class Rows(Items):
    """The rows of one array. The tree is grown only when an edit needs it."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self._length = len(array)
        self._height = -(-max(len(array) - 1, 0).bit_length() // _BITS)

    def __getitem__(self, index: int) -> Array | None:
        return self.array[index, ...] if index < self._length else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.array,)

    @cached_property
    def _root(self) -> Any:
        return Items.of(self)._root


def _replaced(node: Any, height: int, index: int, item: Array | None) -> Any:
    if not height:
        return item
    children, place = list(node or _BLANK), index >> _BITS * (height - 1) & _WIDTH - 1
    children[place] = _replaced(children[place], height - 1, index, item)
    is_blank = item is None and all(child is None for child in children)
    return None if is_blank else tuple(children)


def _combined(first: Any, second: Any, height: int, join: Callable[..., Array]) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if not height:
        return join(first, second)
    pairs = zip(first, second, strict=True)
    return tuple([_combined(a, b, height - 1, join) for a, b in pairs])


def _leaves(node: Any, height: int) -> Iterator[Array]:
    if node is not None and not height:
        yield node
    elif node is not None:
        for child in node:
            yield from _leaves(child, height - 1)
