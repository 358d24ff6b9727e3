"""Hot loops: compiled by Numba on first use, and shared among threads.

The threads are Python's own, running loops that release the GIL. Numba's threading
layers are never started, since the default one aborts when two callers meet in it.
"""

import functools
import itertools
import math
import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from opwright.runtime.compute.prefetching import teach_numba
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

F = TypeVar("F", bound=Callable[..., Any])

CACHE_LINE = 64
_ALIGNED_FROM = 2**15


def compiled(**options: Any) -> Callable[[F], F]:
    """Compiles a loop on its first call. It checks no index, so its caller must."""

    def decorate(loop: F) -> F:
        machine_code = functools.cache(lambda: _jit(loop, options))

        @functools.wraps(loop)
        def call(*arguments: Any) -> Any:
            return machine_code()(*arguments)

        return cast(F, call)

    return decorate


def _jit(loop: Callable[..., Any], options: dict[str, Any]) -> Any:
    import numba

    teach_numba()
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(loop)
    with suppress(RuntimeError, OSError):  # no folder for a cache is writable
        dispatcher.enable_caching()
        dispatcher._cache = _Forgiving(dispatcher._cache)
    return dispatcher


class _Forgiving:
    """Numba's cache, such that a damaged file or a full disk only costs a compile."""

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


def can_compile(array: Array) -> bool:
    """Whether Numba computes with `array`'s dtype: a number, but no 16-bit float."""
    kind = array.dtype.kind
    return kind in "iuc" or (kind == "f" and array.dtype.itemsize > 2)


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """A new array that starts on a cache line, so that no vector load spans two."""
    size = math.prod(shape) * dtype.itemsize
    if size < _ALIGNED_FROM or dtype.hasobject:
        return np.empty(shape, dtype)
    memory = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def thread_count() -> int:
    """`OPWRIGHT_NUM_THREADS`, or the number of cores that this process may use."""
    setting = os.environ.get("OPWRIGHT_NUM_THREADS")
    if not setting:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not (setting.isdecimal() and 1 <= int(setting) <= 1024):
        raise InvalidArgumentError(
            f"OPWRIGHT_NUM_THREADS must be a number from 1 to 1024, got {setting!r}"
        )
    return int(setting)


def in_parallel(task: Callable[..., object], count: int, *arguments: Any) -> None:
    """Calls `task(start, stop, *arguments)` on a slice of `range(count)` per thread.

    No two slices may write to one element, so the result is the same for any number
    of threads.
    """
    parts = max(min(thread_count(), count), 1)
    bounds = [count * part // parts for part in range(parts + 1)]
    first, *others = [(*each, *arguments) for each in itertools.pairwise(bounds)]
    futures = [_offer(task, each) for each in others]
    try:
        task(*first)
        for future, each in zip(futures, others, strict=True):
            if future.cancel():  # no thread was free to start it
                task(*each)
            else:
                future.result()
    finally:
        for future in futures:
            if not future.cancel():
                future.exception()  # nothing may still be writing after an error


def _offer(task: Callable[..., object], arguments: tuple[Any, ...]) -> "Future[object]":
    try:
        # The context holds NumPy's error state, which keeps a kernel from warning.
        return _pool().submit(copy_context().run, task, *arguments)
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
        from concurrent.futures import Future

        return Future()  # Python is exiting, so the caller will do the work


@functools.cache
def _pool() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    others = max(thread_count() - 1, 1)  # the caller is a thread too
    return ThreadPoolExecutor(others, thread_name_prefix="opwright")


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
