"""The steps of a plan. They read and write tensors in numbered slots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeGuard

from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.context import Context, State
from opwright.runtime.ops.op_type import Implementation
from opwright.runtime.values.cells import dereferenced
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError


class Step(Protocol):
    """One node of a graph, or several that run as one."""

    reads: Sequence[int]
    writes: Sequence[int]

    def run(self, values: list[Any]) -> None:
        """Fills the slots that it writes."""


class Node:
    """One node, run by its kernel. It writes consecutive slots."""

    __slots__ = (
        "call",
        "context",
        "traits",
        "reads",
        "writes",
        "callers",
        "remark",
        "_written",
    )

    def __init__(
        self, call: Call, context: Context, reads: Sequence[int], writes: range
    ) -> None:
        self.call = call
        self.context = context
        self.traits = call.implementation.traits
        self.reads = reads
        self.writes: Sequence[int] = writes
        self.callers: Sequence[str] = ()
        """The place of each call that it was inlined from, the innermost first."""
        self.remark = ""
        """Why a pass left the node to its kernel, for `ow.profile()`."""
        self._written = slice(writes.start, writes.stop)

    @property
    def place(self) -> str:
        """The node's name and op, as error messages give them."""
        return f"node {self.context.node!r} ({self.call.op_type.name})"

    def run(self, values: list[Any]) -> None:
        arrays = [values[slot] for slot in self.reads]
        try:
            values[self._written] = self.call.run(arrays, self.context)
        except OpError as error:
            raise self.located(error) from error.__cause__

    def located(self, error: OpError) -> OpError:
        """Adds this node, and the calls around it, to the message of `error`."""
        for place in (self.place, *self.callers):
            if place not in str(error):  # a function may call itself
                error = error.within(place)
        return error


class Read:
    """Dereferences a TensorFlow 1 variable for a node that takes a plain tensor."""

    def __init__(self, reference: int, value: int) -> None:
        self.reads: Sequence[int] = (reference,)
        self.writes: Sequence[int] = (value,)

    def run(self, values: list[Any]) -> None:
        values[self.writes[0]] = dereferenced(values[self.reads[0]])


class Alias:
    """Puts a tensor into a second slot, without copying it."""

    def __init__(self, source: int, target: int) -> None:
        self.reads: Sequence[int] = (source,)
        self.writes: Sequence[int] = (target,)

    def run(self, values: list[Any]) -> None:
        values[self.writes[0]] = values[self.reads[0]]


def is_pure(step: Step) -> TypeGuard[Node]:
    """Whether `step` is a node that only maps values to values."""
    return (
        isinstance(step, Node)
        and step.traits.pure
        and not (step.call.inputs.refs or step.call.outputs.refs)
    )


@dataclass
class Program:
    """The intermediate form that passes rewrite. Feeds take the first slots."""

    state: State
    feed_count: int
    slot_count: int
    steps: list[Step] = field(default_factory=list)
    fetches: list[int] = field(default_factory=list)
    constants: dict[int, Array] = field(default_factory=dict)
    """The slots that hold the same value in every run."""
    invariant: set[int] = field(default_factory=set)
    """The slots whose array is never written to, and is usually the same object as in
    the previous run. Compiled code may prepack it."""
    assumed: set[Implementation] = field(default_factory=set)
    """The kernels that the passes relied on. Replacing one invalidates the plan."""

    def new_slots(self, count: int) -> range:
        """Allocates `count` consecutive slots."""
        self.slot_count += count
        return range(self.slot_count - count, self.slot_count)

    def node(self, operation: GraphOperation, reads: Sequence[int]) -> Node:
        """The step that runs `operation` on these slots, and writes new ones."""
        call = call_of(operation)
        self.assumed.add(call.implementation)
        context = Context(self.state, operation.name, operation)
        return Node(call, context, reads, self.new_slots(len(operation.outputs)))

    def readers(self) -> Counter[int]:
        """How often each slot is read, by steps and as a fetch."""
        reads = (slot for step in self.steps for slot in step.reads)
        return Counter([*self.fetches, *reads])
