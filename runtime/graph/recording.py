"""What surrounds the op being applied: tapes, a function's trace, a body's scope."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from opwright.runtime.values.dtypes import Array

if TYPE_CHECKING:
    from opwright.runtime.autodiff.tape import GradientTape
    from opwright.runtime.graph.graph import Graph
    from opwright.runtime.graph.scope import Scope

active: ContextVar[tuple[GradientTape, ...]] = ContextVar("tapes", default=())
tracing: ContextVar[Graph | None] = ContextVar("function", default=None)
operator_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)
alive: weakref.WeakSet[GradientTape] = weakref.WeakSet()


@contextmanager
def operators_in(scope: Scope) -> Iterator[None]:
    """Makes `x * y` in a composite or a gradient use the scope that its `ops` has."""
    token = operator_scope.set(scope)
    try:
        yield
    finally:
        operator_scope.reset(token)


def protects(array: Array) -> bool:
    """Whether a write into `array` could change a value that a tape has recorded."""
    return any(tape._depends_on(array) for tape in list(alive))
