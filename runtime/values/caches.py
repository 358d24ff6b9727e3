"""Caches that count bytes, and together stay within one budget for the process.

No lock is taken, so a fork or a signal cannot leave one held. Each step is a single
operation on a dict, and the total is counted again before anything is evicted.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Hashable
from typing import Any, TypeVar

from opwright.runtime.values.errors import InvalidArgumentError
from opwright.runtime.values.memory import memory_limit
from opwright.runtime.values.weak import WeakIdentityMap

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

DEFAULT_BUDGET = 256 * 2**20
ENTRY_BYTES = 1024  # charged for every entry: its key and its small Python objects

_caches: WeakIdentityMap[Cache[Any, Any], None] = WeakIdentityMap()
_charged = 0  # at least what is cached, since nothing is subtracted until a recount


class Cache(dict[K, V]):
    """A dict that is filled by `put`, and whose entries may vanish at any time.

    It keeps at most `max_entries`. When all caches together exceed the `budget`, the
    largest loses its oldest entries.
    """

    __slots__ = ("_max_entries", "_sizes", "__weakref__")

    def __init__(self, max_entries: int = 256) -> None:
        self._max_entries = max_entries
        self._sizes: dict[K, int] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._max_entries,)

    def put(self, key: K, value: V, nbytes: int = 0) -> V:
        """Stores and returns `value`, which holds `nbytes` of arrays or the like."""
        global _charged
        self.discard(key)
        if (size := nbytes + ENTRY_BYTES) > budget():
            return value
        if not self._sizes:
            _caches[self] = None
        self._sizes[key], self[key] = size, value
        if len(self._sizes) > self._max_entries:
            self._evict_oldest()
        _charged += size
        if _charged > budget():
            _charged = _trim()
        return value

    def discard(self, key: K) -> None:
        """Removes the entry for `key`, if there is one."""
        self.pop(key, None)
        self._sizes.pop(key, None)

    def clear(self) -> None:
        super().clear()
        self._sizes.clear()

    def _evict_oldest(self) -> None:
        for key in list(self._sizes)[:1]:
            self.discard(key)


@functools.cache
def budget() -> int:
    """The bytes that all caches may hold: `OPWRIGHT_CACHE_MIB`, or the default."""
    setting = os.environ.get("OPWRIGHT_CACHE_MIB")
    if not setting:
        return min(DEFAULT_BUDGET, memory_limit() // 8)
    if not setting.isdecimal():
        raise InvalidArgumentError(
            f"OPWRIGHT_CACHE_MIB must be a whole number of MiB, got {setting!r}"
        )
    return int(setting) * 2**20


def cached_bytes() -> int:
    """The bytes that all caches hold now."""
    return sum(map(_bytes_in, _caches))


def _bytes_in(cache: Cache[Any, Any]) -> int:
    return sum(cache._sizes.copy().values())


def _trim() -> int:
    """Evicts to below the budget, so that recounts are rare. Returns what is left."""
    caches = list(_caches)
    sizes = list(map(_bytes_in, caches))
    total = sum(sizes)
    while total > budget() * 7 // 8:
        largest = sizes.index(max(sizes))
        caches[largest]._evict_oldest()
        remaining = _bytes_in(caches[largest])
        total += remaining - sizes[largest]
        sizes[largest] = remaining
    return total
