"""Declares an op's lowering, beside its kernel. See docs/compiler.md."""

from collections.abc import Callable
from typing import Any, TypeVar

from opwright.runtime.jit.lowering import Lowering
from opwright.runtime.ops.registry import interfaces

F = TypeVar("F", bound=Callable[..., Any])

LARGE = 2**19  # elements; from here on, threads speed up even a single pass
ONLY_FUSED = None  # no threshold: alone, the op is no faster compiled


def lowering(
    *ops: str, threshold: float | None = LARGE, **options: Any
) -> Callable[[F], F]:
    """Registers a function on lazy tensors as the `Lowering` of `ops`."""

    def register(function: F) -> F:
        interfaces(*ops, lowering=Lowering(function, threshold, **options))
        return function

    return register


def on_sizes(*ops: str) -> Callable[[F], F]:
    """Registers how `ops` compute on symbolic sizes, which come in object arrays."""

    def register(function: F) -> F:
        interfaces(*ops, on_sizes=function)
        return function

    return register
