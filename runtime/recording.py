"""What is watching ops as they are applied: gradient tapes, or a function's trace."""

from __future__ import annotations

import weakref
from contextvars import ContextVar
from typing import TYPE_CHECKING

from opwright.runtime.dtypes import Array

if TYPE_CHECKING:
    from opwright.runtime.graph import Graph
    from opwright.runtime.tape import GradientTape

active: ContextVar[tuple[GradientTape, ...]] = ContextVar("tapes", default=())
tracing: ContextVar[Graph | None] = ContextVar("function", default=None)
alive: weakref.WeakSet[GradientTape] = weakref.WeakSet()


def protects(array: Array) -> bool:
    """Whether a write into `array` could change a value that a tape has recorded."""
    return any(tape._depends_on(array) for tape in list(alive))
