"""The context of the op being applied: active tapes, traces and composite scopes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol

from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.weak import WeakIdentityMap

if TYPE_CHECKING:
    from opwright.runtime.graph.functions import FunctionGraph
    from opwright.runtime.graph.operand import Output
    from opwright.runtime.graph.operation import EagerOperation
    from opwright.runtime.graph.scope import Scope


class Listener(Protocol):
    """The interface through which eager ops report to a tape."""

    def keep(self, tensor: Output[Any]) -> Output[Any]:
        """A snapshot of `tensor`, which an op is about to read."""

    def record(
        self,
        operation: EagerOperation,
        inputs: Sequence[Output[Any]],
        gradient_name: str | None,
    ) -> None:
        """Records an op that has run on the snapshots from `keep`."""

    def depends_on(self, array: Array) -> bool:
        """Whether `array` shares memory with anything recorded or watched."""


active: ContextVar[tuple[Listener, ...]] = ContextVar("tapes", default=())
tracing: ContextVar[FunctionGraph | None] = ContextVar("function", default=None)
operator_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)
alive: WeakIdentityMap[Listener, None] = WeakIdentityMap()


@contextmanager
def operators_in(scope: Scope) -> Iterator[None]:
    """Makes `x * y` in a composite or a gradient use the scope that its `ops` has."""
    token = operator_scope.set(scope)
    try:
        yield
    finally:
        operator_scope.reset(token)


@contextmanager
def tracing_into(graph: FunctionGraph | None) -> Iterator[None]:
    """Redirects the ops of outer scopes into a function's `graph`."""
    token = tracing.set(graph)
    try:
        yield
    finally:
        tracing.reset(token)


def may_write(array: Array) -> bool:
    """Whether an op may write into `array`, which it may unless a tape has read it."""
    return not any(tape.depends_on(array) for tape in list(alive))
