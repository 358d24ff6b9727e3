"""The steps of a plan. They read and write tensors in numbered slots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeGuard

from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.ops import profiling
from opwright.runtime.ops.context import Context, State
from opwright.runtime.ops.op_type import Implementation
from opwright.runtime.values.cells import dereferenced
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError

_IMPURE = "it is not declared pure"


class Step(Protocol):
    """One node of a graph, or several that run as one."""

    reads: Sequence[int]
    writes: Sequence[int]

    def run(self, values: list[Any]) -> None:
        """Fills the slots that it writes."""


def renamed(slots: Iterable[int], moved: Mapping[int, int]) -> list[int]:
    """`slots`, with each that is a key of `moved` replaced by its value."""
    return [moved.get(slot, slot) for slot in slots]


class SimpleStep:
    """A step whose inputs are just its `reads`."""

    __slots__ = ("reads", "writes")

    def __init__(self, reads: Sequence[int], writes: Sequence[int]) -> None:
        self.reads, self.writes = reads, writes

    def rename(self, moved: Mapping[int, int]) -> None:
        """Reads the tensors that have moved from their new slots."""
        self.reads = renamed(self.reads, moved)


class Node(SimpleStep):
    """One node, run by its kernel. It writes consecutive slots."""

    __slots__ = (
        "call",
        "operation",
        "context",
        "traits",
        "interfaces",
        "callers",
        "remark",
        "_written",
    )

    def __init__(
        self,
        operation: GraphOperation,
        context: Context,
        reads: Sequence[int],
        writes: range,
    ) -> None:
        self.operation = operation
        self.call = call = call_of(operation)
        self.context = context
        self.traits = call.implementation.traits
        self.interfaces = call.implementation.interfaces
        self.reads, self.writes = reads, writes
        self.callers: Sequence[str] = ()
        """The place of each call that it was inlined from, the innermost first."""
        self.remark = ""
        """Why a pass left the node to its kernel, for `ow.profile()`."""
        self._written = slice(writes.start, writes.stop)

    @property
    def place(self) -> str:
        """The node's name and op, as error messages give them."""
        return f"node {self.context.node!r} ({self.call.op_type.name})"

    @property
    def label(self) -> profiling.Label:
        """How a profile lists the node when it runs by its kernel."""
        remark = self.remark or ("it has no lowering" if is_pure(self) else _IMPURE)
        return profiling.Label(
            self.context.node or "", self.call.op_type.name, (), remark
        )

    def run(self, values: list[Any]) -> None:
        arrays = [values[slot] for slot in self.reads]
        try:
            if profiling.active:
                with profiling.Span(self.label):
                    values[self._written] = self.call.run(arrays, self.context)
            else:
                values[self._written] = self.call.run(arrays, self.context)
        except OpError as error:
            raise self.located(error) from error.__cause__

    def located(self, error: OpError) -> OpError:
        """Adds this node, and the calls around it, to the message of `error`."""
        for place in (self.place, *self.callers):
            if place not in str(error):  # a function may call itself
                error = error.within(place)
        return error


class Read(SimpleStep):
    """Dereferences a TensorFlow 1 variable for a node that takes a plain tensor."""

    def run(self, values: list[Any]) -> None:
        values[self.writes[0]] = dereferenced(values[self.reads[0]])


def fused_label(name: str, op: str, nodes: Iterable[Node]) -> profiling.Label:
    """How a profile lists compiled code that stands for `nodes`."""
    return profiling.Label(name, op, tuple(node.label[:2] for node in nodes))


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
    is_optimized: bool
    slots: list[Any] = field(default_factory=list)
    """An entry for each slot. A program shares them with the blocks of its loops."""
    steps: list[Step] = field(default_factory=list)
    fetches: list[int] = field(default_factory=list)
    constants: dict[int, Array] = field(default_factory=dict)
    """The slots that hold the same value in every run."""
    invariant: set[int] = field(default_factory=set)
    """The slots whose array is never written to, and is usually the same object as in
    the previous run. Compiled code may prepack it."""
    assumed: set[Implementation] = field(default_factory=set)
    """The kernels that the passes relied on. Replacing one invalidates the plan."""

    @property
    def slot_count(self) -> int:
        return len(self.slots)

    def new_block(self) -> Program:
        """An empty program that shares this one's slots, constants and assumptions."""
        return replace(self, steps=[], fetches=[], invariant=set())

    def new_constant(self, value: Any) -> int:
        """Allocates a slot that holds `value`."""
        (slot,) = self.new_slots(1)
        self.constants[slot] = value
        return slot

    def new_slots(self, count: int) -> range:
        """Allocates `count` consecutive slots."""
        self.slots += [None] * count
        return range(self.slot_count - count, self.slot_count)

    def node(self, operation: GraphOperation, reads: Sequence[int]) -> Node:
        """The step that runs `operation` on these slots, and writes new ones."""
        self.assumed.add(call_of(operation).implementation)
        context = Context(self.state, operation.name, operation)
        return Node(operation, context, reads, self.new_slots(len(operation.outputs)))

    def readers(self) -> Counter[int]:
        """How often each slot is read, by steps and as a fetch."""
        reads = (slot for step in self.steps for slot in step.reads)
        return Counter([*self.fetches, *reads])
