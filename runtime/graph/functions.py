"""A function is a small graph that an op calls: a branch, or the body of a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from opwright.runtime.values.shapes import Shape

if TYPE_CHECKING:
    from opwright.opdefs.schema.attr_value_pb2 import NameAttrList
    from opwright.runtime.graph.graph import Graph
    from opwright.runtime.graph.operand import Output
    from opwright.runtime.graph.operation import Operation


class Body(NamedTuple):
    """What a call feeds, what it fetches, and what it runs for the effect alone."""

    graph: Graph
    parameters: Sequence[Output[Any]]
    results: Sequence[Output[Any]]
    effects: Sequence[Operation]


class Function:
    """The value of a `func` attr. A loaded one's body is read on first need."""

    def __init__(
        self,
        name: str,
        read_body: Callable[[], Body],
        reference: NameAttrList | None = None,
    ) -> None:
        self.name = name
        self.reference = reference
        """How a loaded graph names this function; None if it was traced from Python."""
        self._read_body = read_body

    def __repr__(self) -> str:
        return f"<Function {self.name!r}>"

    @cached_property
    def body(self) -> Body:
        """The function's graph."""
        return self._read_body()

    @property
    def shapes(self) -> list[Shape] | None:
        """The shapes of the results. A loaded function may call itself, so has none."""
        return None if self.reference else [y.shape for y in self.body.results]


def called_by(operation: Operation) -> Iterator[Function]:
    """The functions among an operation's attrs."""
    for value in operation._call.attrs.values():
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, Function):
                yield item


def effects_among(operations: Iterable[Operation]) -> list[Operation]:
    """The operations that a function runs even if no result depends on them."""
    return [each for each in operations if each._call.op_type.signature.stateful]
