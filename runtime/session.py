"""A Session runs the parts of a graph that are asked for."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Self, overload

from numpy.typing import NDArray

from opwright.runtime import dtypes, literals, shapes
from opwright.runtime.context import State
from opwright.runtime.dtypes import Array
from opwright.runtime.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    OperandUsageError,
    OpError,
)
from opwright.runtime.graph import Graph
from opwright.runtime.operand import D, Operand, Output
from opwright.runtime.operation import Operation
from opwright.runtime.plan import Plan
from opwright.runtime.values import detached, read_only
from opwright.runtime.wrappers import Op

Feeds = Mapping[Any, Any]
_MAX_PLANS = 64


class Session:
    """Runs a graph, and holds its variables until it is closed."""

    def __init__(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise OperandUsageError(f"Session takes a Graph, got {graph!r}")
        self._graph = graph
        self._state: State | None = State()
        self._plans: dict[Hashable, Plan] = {}

    def __repr__(self) -> str:
        return f"<{'Session' if self._state else 'closed Session'} on {self._graph!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def graph(self) -> Graph:
        """The graph that this Session runs."""
        return self._graph

    def close(self) -> None:
        """Releases the variables."""
        self._state = None
        self._plans.clear()

    @overload
    def run(self, fetches: Operand[D], feeds: Feeds | None = None) -> NDArray[D]: ...
    @overload
    def run(
        self, fetches: list[Any] | tuple[Any, ...], feeds: Feeds | None = None
    ) -> list[Any]: ...
    @overload
    def run(self, fetches: object, feeds: Feeds | None = None) -> Any: ...
    def run(self, fetches: Any, feeds: Feeds | None = None) -> Any:
        """Computes `fetches`, with each tensor in `feeds` replaced by its value.

        Fetches and feed keys are operands or names. A list of fetches gives a list of
        arrays, and one fetch gives one array. An op with no output runs and gives None.
        """
        if self._state is None:
            raise FailedPreconditionError("the Session is closed")
        outputs: list[Output[Any]] = []
        targets: list[Operation] = []
        assemble = self._collect(fetches, outputs, targets)
        fed = self._read_feeds({} if feeds is None else feeds)
        key = (tuple(outputs), tuple(targets), tuple(fed))
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) >= _MAX_PLANS:
                self._plans.clear()
            plan = self._plans[key] = Plan(outputs, targets, list(fed), self._state)
        return assemble([_owned(value) for value in plan.run(list(fed.values()))])

    def _collect(
        self, fetch: Any, outputs: list[Output[Any]], targets: list[Operation]
    ) -> Callable[[Sequence[Array]], Any]:
        """Notes what `fetch` needs, and returns what shapes the results like it."""
        if isinstance(fetch, str):
            named = self._graph._operations.get(fetch)
            fetch = named if named and not named.outputs else self._graph.output(fetch)
        if isinstance(fetch, Operand):
            position = len(outputs)
            outputs.append(self._own(fetch, "fetch"))
            return lambda values: values[position]
        if isinstance(fetch, Op):
            fetch = fetch if hasattr(fetch, "__iter__") else fetch.op()
        if isinstance(fetch, Operation):
            self._require_own(fetch, "fetch")
            targets.append(fetch)
            return lambda values: None
        if not isinstance(fetch, list | tuple | Op):
            raise OperandUsageError(
                f"got the fetch {fetch!r}; it must be an operand, an op, a name, "
                "or a list of those"
            )
        items: Any = fetch
        parts = [self._collect(each, outputs, targets) for each in items]
        return lambda values: [part(values) for part in parts]

    def _read_feeds(self, feeds: Feeds) -> dict[Output[Any], Array]:
        if not isinstance(feeds, Mapping):
            raise OperandUsageError(f"feeds must be a dict, got {type(feeds).__name__}")
        fed: dict[Output[Any], Array] = {}
        for key, value in feeds.items():
            operand = self._graph.output(key) if isinstance(key, str) else key
            if not isinstance(operand, Operand):
                raise OperandUsageError(
                    f"got the feed key {key!r}; it must be an operand or its name"
                )
            output = self._own(operand, "feed")
            if output in fed:
                raise InvalidArgumentError(f"{output.name!r} is fed twice")
            fed[output] = _read_feed(output, value)
        return fed

    def _own(self, operand: Operand[Any], role: str) -> Output[Any]:
        self._require_own(operand.op(), role)
        return operand.asOutput()

    def _require_own(self, operation: Operation, role: str) -> None:
        if operation.graph is not self._graph:
            where = "eager" if operation.graph is None else "from another graph"
            raise InvalidArgumentError(
                f"the {role} {operation.name!r} is {where}, not in this Session's graph"
            )


def _read_feed(output: Output[Any], value: Any) -> Array:
    shape = output.shape
    try:
        array = literals.to_array(value, output.dtype).array
        if not shapes.compatible(array.shape, shape):
            raise InvalidArgumentError(f"got shape {array.shape}")
    except OpError as error:
        expected = f"{dtypes.name_of(output.dtype)} of shape {shapes.show(shape)}"
        raise error.within(f"feed {output.name!r} takes {expected}") from None
    return read_only(array)


def _owned(value: Array) -> Array:
    """Constants, feeds and variables are read-only, and no result may alias them."""
    return value if value.flags.writeable and value.dtype != object else detached(value)
