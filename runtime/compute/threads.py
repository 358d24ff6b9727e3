"""Shares NumPy calls and Numba loops, which release the GIL, among Python threads."""

import functools
import itertools
import math
import os
from collections.abc import Callable
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

from opwright.runtime.compute.float_mode import in_ieee_mode
from opwright.runtime.values.errors import InvalidArgumentError
from opwright.runtime.values.quotas import cpu_quota

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_affinity = getattr(os, "sched_getaffinity", None)


def thread_count() -> int:
    """`OPWRIGHT_NUM_THREADS`, or the cores that the process and its quota allow."""
    setting = os.environ.get("OPWRIGHT_NUM_THREADS")
    if not setting:
        cores = len(_affinity(0)) if _affinity else os.cpu_count() or 1
        return math.ceil(min(cores, cpu_quota()))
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
    task = functools.partial(in_ieee_mode, task)
    futures = [_submit(task, each) for each in others]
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


def _submit(
    task: Callable[..., object], arguments: tuple[Any, ...]
) -> "Future[object]":
    try:
        # The context holds NumPy's error state, which keeps a kernel from warning.
        return _executor().submit(copy_context().run, task, *arguments)
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
        from concurrent.futures import Future

        return Future()  # Python is exiting, so the caller will do the work


@functools.cache
def _executor() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    others = max(thread_count() - 1, 1)  # the caller is a thread too
    return ThreadPoolExecutor(others, thread_name_prefix="opwright")


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_executor.cache_clear)
