"""Loop compilation: runs many iterations in one call, as for a recurrent layer.

It suits a loop whose trip count is decided by integer counters alone. The iterations go
in batches. For each batch, the counters and all that follows from them are computed
first, with a leading axis for the iteration; so are the list items that the body reads.
The float arithmetic then runs as a `Recurrence`, and the items that it gives are
written last. Until then a batch has no effect, so at any surprise the `Loop` can go on
by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from opwright.runtime.jit.lowering import is_lazy
from opwright.runtime.jit.tensors import Unsupported
from opwright.runtime.jit.views import Sizes
from opwright.runtime.ops import profiling
from opwright.runtime.ops.parameters import keywords_of
from opwright.runtime.planning.loops import Loop, loops_in
from opwright.runtime.planning.passes.fusion import MAX_VARIANTS
from opwright.runtime.planning.passes.loop_analysis import LoopParts, read_by
from opwright.runtime.planning.passes.loop_hoisting import touches_item
from opwright.runtime.planning.passes.recurrence import Recurrence, Roles
from opwright.runtime.planning.passes.trip_count import (
    Stacks,
    TripCounter,
    batch_size,
    stack_of,
    vectorize,
)
from opwright.runtime.planning.steps import Node, Program, fused_label
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError

# A loop is compiled once its iterations times its arithmetic nodes reach this.
COMPILED_FROM = 200
_SPECIALIZED = 3  # so many of a loop's variants may be for exact sizes


def compile_loops(program: Program) -> None:
    """Gives each suitable loop a compiled form, and each other loop a remark."""
    for loop in loops_in(program):
        try:
            if not loop.remark:
                loop.compiled = CompiledLoop(loop)
        except Unsupported as reason:
            loop.remark = str(reason)


class CompiledLoop:
    """Raises `Unsupported` for a loop that no shapes would let it compile."""

    def __init__(self, loop: Loop) -> None:
        self._loop, self._constants = loop, loop.body.constants
        self._parts = parts = LoopParts(loop)
        self._operands = list(
            read_by(parts.arithmetic)
            .union(*(x[1:] for x in parts.states))
            .difference(self._constants, *(x.writes for x in parts.arithmetic))
        )
        self._counter = TripCounter(loop, parts.counters, parts.counting)
        self._batched = {x: _batched(x) for x in parts.nodes if touches_item(x)}
        self._roles = Roles(
            self._constants,
            parts.fixed,
            parts.known - parts.fixed,
            {current: following for _, current, following in parts.states},
            {
                x: parts.dtypes[x]
                for x in {y.reads[2] for y in parts.writes} - parts.known
            },
            set(),
        )
        self._variants: list[Recurrence] = []

    def __call__(self, values: list[Any]) -> bool:
        """Runs batches while it can, and tells whether that has ended the loop.

        It is called when the condition holds, and leaves the carried values updated.
        """
        if not profiling.active:
            return self._run(values)
        label = fused_label(self._loop.name, "compiled loop", self._parts.nodes)
        with profiling.Span(label) as span:
            if not (has_ended := self._run(values)):
                span.label = profiling.Label(self._loop.name, "attempt to compile")
        return has_ended

    def _run(self, values: list[Any]) -> bool:
        try:
            for count, stacks in self._batches(values):
                self._commit(values, stacks, count)
        except Unsupported as reason:
            self._loop.remark = str(reason)
            return False
        self._loop.remark = ""
        return True

    def _batches(self, values: list[Any]) -> Iterator[tuple[int, Stacks]]:
        """Computes each batch, after the one before it has been committed."""
        states = [values[x.current] for x in self._parts.states]
        if not all(is_lazy(state.dtype.type) for state in states):
            raise Unsupported(
                "it carries a value that is not float32, a 16-bit float or an integer"
            )
        try:
            ahead = self._counter.first(values)
            work = ahead.length * len(self._parts.arithmetic)
            if ahead.is_last and work < COMPILED_FROM:
                raise Unsupported("it has too few iterations")
            samples = self._gathered(values, ahead.stacks, 1)
            size = batch_size([*samples.values(), *states])
            recurrence, sizes = self._recurrence(values, samples)
            while count := min(ahead.length, size):
                stacks = self._gathered(values, ahead.stacks, count)
                if any(x.shape[1:] != samples[i].shape[1:] for i, x in stacks.items()):
                    raise Unsupported("its tensors change their shapes")
                yield count, recurrence.run(values, stacks, count, sizes) | stacks
                if ahead.is_last and count == ahead.length:
                    return
                ahead = self._counter.count(values)
        except OpError as error:  # it may be for an iteration that never comes
            raise Unsupported(str(error)) from None

    def _gathered(self, values: list[Any], counted: Stacks, count: int) -> Stacks:
        """All that the arithmetic reads in `count` iterations, and the counters."""
        stacks = {slot: stack[:count] for slot, stack in counted.items()}
        for node in self._parts.gathering:
            if node.interfaces.reads_item:
                inputs = [values[slot] for slot in node.reads]
                inputs[1] = stack_of(node.reads[1], values, stacks, count)
                stacks[node.writes[0]] = self._batched[node](inputs)
            else:
                vectorize(node, values, stacks, count)
        return stacks

    def _recurrence(
        self, values: list[Any], samples: Stacks
    ) -> tuple[Recurrence, tuple[Sizes, ...]]:
        """The arithmetic, compiled for sizes like this run's, and those sizes."""
        firsts = {
            x: samples[x][0, ...] if x in samples else values[x] for x in self._operands
        }
        for found in self._variants:
            if (sizes := found.sizes_in(firsts)) is not None:
                break
        else:
            if len(self._variants) >= MAX_VARIANTS:
                raise Unsupported("it was compiled for too many other shapes")
            slots = [firsts.get(slot, value) for slot, value in enumerate(values)]
            may_specialize = len(self._variants) < _SPECIALIZED
            found = Recurrence(
                self._parts.arithmetic, self._roles, slots, may_specialize
            )
            self._variants.append(found)
            sizes = found.sizes_in(firsts)
        if found.refusal or sizes is None:
            raise Unsupported(found.refusal)
        return found, sizes

    def _commit(self, values: list[Any], stacks: Stacks, count: int) -> None:
        """Writes the batch's items, and sets the carried values for the next batch."""
        parts = self._parts
        ends = {
            x: stack_of(y, values, stacks, 1)[-1, ...].copy()
            for _, x, y in (*parts.counters, *parts.states)
        }
        for node, (_, slot, _) in parts.writes.items():
            container, index, item, *rest = node.reads
            indices = stack_of(index, values, stacks, count)
            items = stack_of(item, values, stacks, count)
            inputs = values[container], indices, items, *(values[x] for x in rest)
            try:
                ends[slot] = self._batched[node](inputs)
            except OpError:  # the kernel gives the error of the iteration that fails
                for number in range(count):
                    values[index] = indices[number, ...]
                    values[item] = items[number, ...]
                    node.run(values)
                    ends[slot] = values[slot] = values[node.writes[0]]
        for slot, value in ends.items():
            values[slot] = value


def _batched(node: Node) -> Callable[[Sequence[Array]], Array]:
    """The kernel that reads or writes the items of a whole batch."""
    call, function = (
        node.call,
        node.interfaces.reads_item or node.interfaces.writes_item,
    )
    assert function is not None
    keywords, _ = keywords_of(function, call.op_type.signature, call.attrs)
    stacked = (1, 2) if node.interfaces.writes_item else (1,)

    def run(inputs: Sequence[Array]) -> Any:
        # The first iteration passes the shape rule, and the others have its shapes.
        call.check([x[0, ...] if i in stacked else x for i, x in enumerate(inputs)])
        return function(*inputs, **keywords)

    return run
