"""A plan is the list of steps that gives some fetches from some feeds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.graph.traversal import needed_operations, with_function_bodies
from opwright.runtime.ops import profiling
from opwright.runtime.ops.context import State
from opwright.runtime.ops.op_type import Implementation
from opwright.runtime.planning import passes
from opwright.runtime.planning.dataflow.step_builder import build_steps
from opwright.runtime.planning.loops import link_loops, nodes_in
from opwright.runtime.planning.schedule import Schedule
from opwright.runtime.planning.steps import Program
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError, UnimplementedError


class _Built(NamedTuple):
    schedule: Schedule
    slots: list[Any]  # as a run starts: empty, except for the constants
    fetches: Sequence[int]
    assumed: Sequence[Implementation]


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
        self._optimize = optimize
        self.has_user_kernels = False
        self._built = self._build()

    @profiling.timed("planning")
    def _build(self) -> _Built:
        program = Program(self._state, self._optimize)
        given = dict(zip(self._feeds, program.new_slots(len(self._feeds)), strict=True))
        build_steps(program, self._operations, given, self._fetches)
        if self._optimize:
            passes.optimize(program)
        else:
            link_loops(program)
            for node in nodes_in(program.steps):
                node.remark = "optimize=False"
        schedule, slots = Schedule(program), program.slots.copy()
        for slot in program.constants.keys() & schedule.used:
            slots[slot] = program.constants[slot]
        everywhere = with_function_bodies(self._operations)
        kernels = {call_of(each).implementation for each in everywhere}
        self.has_user_kernels = not all(each.has_builtin_kernel for each in kernels)
        program.assumed |= kernels
        return _Built(schedule, slots, program.fetches, tuple(program.assumed))

    def run(self, feeds: Sequence[Array]) -> list[Array]:
        """The value of each fetch, given that of each feed."""
        if not all(each.is_current for each in self._built.assumed):
            self._built = self._build()
        schedule, slots, fetches, _ = self._built
        values = slots.copy()
        values[: len(feeds)] = feeds
        schedule.run(values)
        return [values[slot] for slot in fetches]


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
        if call_of(operation).op_type.interfaces.fed
        for x in operation.outputs
    ]
    if lines:
        raise InvalidArgumentError("\n".join(lines))
