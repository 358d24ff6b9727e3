"""A plan is the list of steps that gives some fetches from some feeds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from opwright.runtime.graph.functions import Function, called_by
from opwright.runtime.graph.inference import producer
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.context import Context, State
from opwright.runtime.ops.op_type import Implementation, OpType
from opwright.runtime.planning.passes.folding import fold
from opwright.runtime.planning.passes.fusion import fuse
from opwright.runtime.planning.steps import Node, Step
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError, UnimplementedError


class _Schedule(NamedTuple):
    """What is left to do in each run, for as long as the `assumed` kernels stand."""

    steps: list[tuple[Step, list[int]]]  # each with the slots that it is last to use
    slots: list[Array | None]  # as a run starts: empty, but for the constants
    assumed: dict[OpType, Implementation]


class Plan:
    """Worked out once for each set of fetches and feeds, then run many times."""

    def __init__(
        self,
        fetches: Sequence[Output[Any]],
        targets: Sequence[Operation],
        feeds: Sequence[Output[Any]],
        state: State,
    ) -> None:
        operations = needed_operations(fetches, targets, feeds)
        require_kernels(operations)
        require_feeds(operations)
        slots = {feed: slot for slot, feed in enumerate(feeds)}
        self._slot_count = len(slots)
        self._nodes: list[tuple[Call, Context, list[int], range]] = []
        for operation in operations:
            reads = [slots[x] for x in operation.inputs]
            writes = range(self._slot_count, self._slot_count + len(operation.outputs))
            self._slot_count = writes.stop
            for output, slot in zip(operation.outputs, writes, strict=True):
                slots.setdefault(output, slot)  # a feed wins over the computed value
            context = Context(state, operation.name, operation)
            self._nodes.append((operation._call, context, reads, writes))
        self._fetches = [slots[fetch] for fetch in fetches]
        self._schedule = self._optimize()

    def _optimize(self) -> _Schedule:
        nodes = [Node(*each) for each in self._nodes]
        assumed = {x.call.op_type: x.call.op_type.implementation for x in nodes}
        nodes, constants = fold(nodes)
        steps = fuse(nodes, constants, self._fetches)
        last_use = {
            slot: position
            for position, step in enumerate(steps)
            for slot in (*step.reads, *step.writes)
        }
        frees: list[list[int]] = [[] for _ in steps]
        for slot in last_use.keys() - self._fetches:
            frees[last_use[slot]].append(slot)
        used = {*last_use, *self._fetches}
        slots = [
            constants.get(x) if x in used else None for x in range(self._slot_count)
        ]
        return _Schedule(list(zip(steps, frees, strict=True)), slots, assumed)

    def run(self, feeds: Sequence[Array]) -> list[Array]:
        """The value of each fetch, given that of each feed."""
        for op_type, implementation in self._schedule.assumed.items():
            if op_type.implementation is not implementation:  # a kernel was replaced
                self._schedule = self._optimize()
                break
        steps, slots, _ = self._schedule
        values: list[Any] = [*feeds, *slots[len(feeds) :]]
        for step, frees in steps:
            step.run(values)
            for slot in frees:
                values[slot] = None
        return [values[slot] for slot in self._fetches]


def needed_operations(
    fetches: Iterable[Output[Any]],
    targets: Iterable[Operation],
    feeds: Iterable[Output[Any]],
) -> list[GraphOperation]:
    """The nodes that must run, each after its inputs."""
    fed = set(feeds)
    pending = [producer(x) for x in fetches if x not in fed]
    pending += cast(Iterable[GraphOperation], targets)
    needed: set[GraphOperation] = set()
    while pending:
        operation = pending.pop()
        is_replaced = operation.outputs and fed.issuperset(operation.outputs)
        if operation not in needed and not is_replaced:
            needed.add(operation)
            pending += [producer(x) for x in operation.inputs if x not in fed]
            pending += cast(Iterable[GraphOperation], operation.control_inputs)
    return sorted(needed, key=lambda operation: operation._position)


def with_function_bodies(operations: Iterable[Operation]) -> Iterator[Operation]:
    """`operations`, and those that the functions they call would run."""
    pending = list(operations)
    seen: set[Function] = set()
    for operation in pending:
        yield operation
        for function in called_by(operation):
            if function not in seen:
                seen.add(function)
                _, parameters, results, effects = function.body
                pending += needed_operations(results, effects, parameters)


def lacking_kernels(operations: Iterable[Operation]) -> list[str]:
    """A line for each op that cannot run, with the first node that uses it."""
    lines: dict[str, str] = {}
    for operation in with_function_bodies(operations):
        op_type = operation._call.op_type
        if "kernel" not in op_type.implementation.functions:
            reason = op_type.missing("kernel")
            lines.setdefault(
                op_type.name, f"node {operation.name!r} ({op_type.name}) {reason}"
            )
    return list(lines.values())


def require_kernels(operations: Iterable[Operation]) -> None:
    """Lists every op that cannot run, before any does."""
    if lines := lacking_kernels(operations):
        raise UnimplementedError("\n".join(lines))


def require_feeds(operations: Iterable[Operation]) -> None:
    """Lists every placeholder that is needed and not fed, before anything runs."""
    lines = [
        f"Placeholder {operation.name!r} needs a feed of dtype "
        f"{dtypes.name_of(x.dtype)} and shape {shapes.show(x.shape)}"
        for operation in operations
        if operation.type == "Placeholder"
        for x in operation.outputs
    ]
    if lines:
        raise InvalidArgumentError("\n".join(lines))
