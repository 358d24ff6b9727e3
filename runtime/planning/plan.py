"""A plan is the list of steps that gives some fetches from some feeds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.graph.traversal import needed_operations, with_function_bodies
from opwright.runtime.ops.context import State
from opwright.runtime.planning.dataflow.step_builder import build_steps
from opwright.runtime.planning.passes import PASSES
from opwright.runtime.planning.schedule import Schedule
from opwright.runtime.planning.steps import Program
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError, UnimplementedError


class Plan:
    """Built once for each set of fetches and feeds, then run many times."""

    def __init__(
        self,
        fetches: Sequence[Output[Any]],
        targets: Sequence[Operation],
        feeds: Sequence[Output[Any]],
        state: State,
        optimize: bool = True,
    ) -> None:
        self._operations = needed_operations(fetches, targets, feeds)
        require_kernels(self._operations)
        require_feeds(self._operations)
        self._fetches, self._feeds, self._state = fetches, feeds, state
        self._passes = PASSES if optimize else ()
        self._schedule = self._make_schedule()

    def _make_schedule(self) -> Schedule:
        program = Program(self._state, len(self._feeds), len(self._feeds))
        given = {feed: slot for slot, feed in enumerate(self._feeds)}
        program.fetches = build_steps(program, self._operations, given, self._fetches)
        for run_pass in self._passes:
            run_pass(program)
        return Schedule(program)

    def run(self, feeds: Sequence[Array]) -> list[Array]:
        """The value of each fetch, given that of each feed."""
        if not self._schedule.is_current:
            self._schedule = self._make_schedule()
        schedule = self._schedule
        values = schedule.starting_with(feeds)
        schedule.run(values)
        return [values[slot] for slot in schedule.fetches]


def lacking_kernels(operations: Iterable[Operation]) -> list[str]:
    """A line for each op that cannot run, with the first node that uses it."""
    lines: dict[str, str] = {}
    for operation in with_function_bodies(operations):
        call, op = call_of(operation), operation.type
        if "kernel" not in call.implementation.functions:
            reason = call.missing_kernel()
            lines.setdefault(op, f"node {operation.name!r} ({op}) {reason}")
    return list(lines.values())


def require_kernels(operations: Iterable[Operation]) -> None:
    """Lists every op that cannot run, before any does."""
    if lines := lacking_kernels(operations):
        raise UnimplementedError("\n".join(lines))


def require_feeds(operations: Iterable[Operation]) -> None:
    """Lists every placeholder that is needed and not fed, before anything runs."""
    lines = [
        f"{operation.type} {operation.name!r} needs a feed of dtype "
        f"{dtypes.name_of(x.dtype)} and shape {shapes.show(x.shape)}"
        for operation in operations
        if call_of(operation).op_type.traits.fed
        for x in operation.outputs
    ]
    if lines:
        raise InvalidArgumentError("\n".join(lines))
