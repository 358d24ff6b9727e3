"""Weak containers that run no Python code when an object is collected.

The containers in `weakref` clean up in Python callbacks. An exception raised in such a
callback is discarded, so a Ctrl-C that arrives during one is lost.
"""

import functools
import weakref
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class WeakIdentityMap(MutableMapping[K, V]):
    """Compares keys by identity, so they need not be hashable."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[K], V]] = {}

    def __getitem__(self, key: K) -> V:
        return self._entries[id(key)][1]

    def __setitem__(self, key: K, value: V) -> None:
        forget = functools.partial(self._entries.pop, id(key))
        self._entries[id(key)] = weakref.ref(key, forget), value

    def setdefault(self, key: K, default: V, /) -> V:
        """Atomic, as a dict's is."""
        forget = functools.partial(self._entries.pop, id(key))
        entry = weakref.ref(key, forget), default
        return self._entries.setdefault(id(key), entry)[1]

    def __delitem__(self, key: K) -> None:
        del self._entries[id(key)]

    def __contains__(self, key: object) -> bool:
        return id(key) in self._entries

    def __iter__(self) -> Iterator[K]:
        keys = [reference() for reference, _ in self._entries.copy().values()]
        return (key for key in keys if key is not None)

    def __len__(self) -> int:
        return len(self._entries)


class WeakValueMap(MutableMapping[K, V]):
    """Holds its values weakly. Dead entries are dropped when it has doubled in size."""

    def __init__(self) -> None:
        self._references: dict[K, weakref.ref[V]] = {}
        self._prune_at = 16

    def __getitem__(self, key: K) -> V:
        if (value := self._references[key]()) is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: K, value: V) -> None:
        self._references[key] = weakref.ref(value)
        if len(self._references) >= self._prune_at:
            for old, reference in self._references.copy().items():
                if reference() is None and self._references.get(old) is reference:
                    self._references.pop(old, None)
            self._prune_at = 16 + 2 * len(self._references)

    def __delitem__(self, key: K) -> None:
        del self._references[key]

    def __iter__(self) -> Iterator[K]:
        # Each value stays alive for as long as the iterator does.
        pairs = [(key, each()) for key, each in self._references.copy().items()]
        return (key for key, value in pairs if value is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Identities:
    """Recognises a list of objects again, without keeping them alive."""

    def __init__(self, objects: Sequence[object]) -> None:
        # When one dies, its id may be reused. Its reference then spoils the list.
        self._ids: list[object] = list(map(id, objects))
        self._references = [weakref.ref(each, self._ids.append) for each in objects]

    def are(self, objects: Iterable[object]) -> bool:
        """Whether `objects` are the same objects, in the same order."""
        return self._ids == list(map(id, objects))
