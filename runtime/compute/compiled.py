"""Irregular hot loops, compiled by Numba on first use.

They release the GIL, so `threads` can share them. Numba's own threading layers are
never started, since the default one aborts when two callers meet in it.
"""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from opwright.runtime.compute.numba_internals import tolerate_cache_errors
from opwright.runtime.compute.prefetching import register_prefetch
from opwright.runtime.values.dtypes import Array

F = TypeVar("F", bound=Callable[..., Any])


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

    register_prefetch()
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(loop)
    with suppress(RuntimeError, OSError):  # no folder for a cache is writable
        dispatcher.enable_caching()
        tolerate_cache_errors(dispatcher)
    return dispatcher


def can_compile(array: Array) -> bool:
    """Whether a Numba loop can take `array`: numbers, but no 16-bit floats."""
    kind = array.dtype.kind
    is_number = kind in "iuc" or (kind == "f" and array.dtype.itemsize > 2)
    return is_number and may_run_generated_code()


@functools.cache
def may_run_generated_code() -> bool:
    """Whether the system allows executable memory, as SELinux or systemd may not.

    This loads LLVM, so ask only once the work is known to be large.
    """
    from llvmlite.binding import check_jit_execution

    try:
        check_jit_execution()
    except OSError:
        return False
    return True
