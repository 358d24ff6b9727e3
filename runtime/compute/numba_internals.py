"""Every use of Numba's private names. A test fails if one of them goes."""

import traceback
from contextlib import suppress
from typing import Any


def compiles_on_demand(value: Any) -> bool:
    """Whether `value` is a Numba function with no explicit signature."""
    is_numbas = type(value).__module__.startswith("numba.")
    return (
        is_numbas
        and hasattr(value, "py_func")
        and getattr(value, "_can_compile", False)
    )


def failed_to_compile(error: Exception) -> bool:
    """Whether this is how Numba fails at `x *= 2` for a read-only `x`."""
    frames = traceback.walk_tb(error.__traceback__)
    return isinstance(error, AttributeError) and any(
        frame.f_globals.get("__package__") == "numba.core" for frame, _ in frames
    )


def tolerate_cache_errors(dispatcher: Any) -> None:
    """Makes a damaged cache file or a full disk cost only a compile, not an error."""
    if hasattr(dispatcher, "_cache"):
        dispatcher._cache = _TolerantCache(dispatcher._cache)


class _TolerantCache:
    def __init__(self, cache: Any) -> None:
        self._cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *key: Any) -> Any:
        try:
            return self._cache.load_overload(*key)
        except Exception:  # a damaged pickle may raise anything
            with suppress(OSError):
                self._cache.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):  # it reads the same files first
            self._cache.save_overload(*entry)
