"""What a Session asks of an engine, and the engine that runs our own kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation
from opwright.runtime.ops.context import State
from opwright.runtime.planning.function_runner import FunctionRunner
from opwright.runtime.planning.plan import Plan
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array, resource
from opwright.runtime.values.errors import require

# Takes the feeds' values and where to put statistics; gives the fetches' values.
Runner: TypeAlias = Callable[[Sequence[Array], Any], Sequence[Array]]


class Engine(Protocol):
    """Runs parts of one graph, and holds its variables."""

    def prepare(
        self,
        fetches: Sequence[Output[Any]],
        targets: Sequence[Operation],
        feeds: Sequence[Output[Any]],
    ) -> Runner:
        """Refuses a run that cannot work, or gives the function that makes it."""

    def variable_value(self, handle: Output[Any]) -> Array:
        """The current value of a variable."""

    def table_contents(self, handle: Output[Any]) -> Sequence[Array]:
        """The keys and values of a table, as its checkpoint holds them."""

    def close(self) -> None:
        """Releases the variables."""


class NumpyEngine:
    """Runs the kernels of the ops' own libraries."""

    def __init__(self, optimize: bool) -> None:
        self._optimize = optimize
        self.state = State(FunctionRunner(optimize))

    def prepare(
        self,
        fetches: Sequence[Output[Any]],
        targets: Sequence[Operation],
        feeds: Sequence[Output[Any]],
    ) -> Runner:
        plan = Plan(fetches, targets, feeds, self.state, self._optimize)

        def run(values: Sequence[Array], metadata: Any) -> Sequence[Array]:
            require(metadata is None, 'metadata needs engine="tensorflow"')
            results = plan.run(values)
            # A user's kernel may keep what it returns, so the Session must copy that.
            return list(map(read_only, results)) if plan.has_user_kernels else results

        return run

    def variable_value(self, handle: Output[Any]) -> Array:
        (found,) = Plan([handle], (), (), self.state, optimize=False).run(())
        value: Array = found.item().read() if handle.dtype is resource else found
        return value

    def table_contents(self, handle: Output[Any]) -> Sequence[Array]:
        (found,) = Plan([handle], (), (), self.state, optimize=False).run(())
        return list(found.item().export())

    def close(self) -> None:
        self.state = State()
