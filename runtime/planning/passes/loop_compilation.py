"""Loop compilation: runs many iterations in one call, as for a recurrent layer.

It suits a loop whose trip count is decided by integer counters alone. The iterations go
in batches. For each batch, the counters and all that follows from them are computed
first, with a leading axis for the iteration; so are the list items that the body reads.
The float32 arithmetic then runs as a `Recurrence`, and the items that it gives are
written last. Until then a batch has no effect, so at any surprise the `Loop` can go on
by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from opwright.runtime.jit.tensors import Unsupported
from opwright.runtime.ops import profiling
from opwright.runtime.ops.parameters import keywords_of
from opwright.runtime.planning.loops import Carried, Loop, loops_in
from opwright.runtime.planning.passes.loop_hoisting import needed_by
from opwright.runtime.planning.passes.recurrence import LAZY, Recurrence, Roles
from opwright.runtime.planning.passes.trip_count import (
    Stacks,
    TripCounter,
    batch_size,
    contents,
    stack_of,
    vectorize,
)
from opwright.runtime.planning.steps import Node, Program, fused_label, is_pure
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError

# Iterations times nodes of arithmetic from which a loop is compiled.
COMPILED_FROM = 200


def compile_loops(program: Program) -> None:
    """Gives each suitable loop a compiled form, and each other loop a remark."""
    for loop in loops_in(program):
        try:
            if not loop.remark:
                loop.compiled = CompiledLoop(loop)
        except Unsupported as reason:
            loop.remark = str(reason)


class CompiledLoop:
    """Sorts a loop's nodes by their part, or raises `Unsupported`."""

    def __init__(self, loop: Loop) -> None:
        self._nodes = nodes = _plain_nodes(loop)
        self._loop, self._constants = loop, loop.body.constants
        self._verdict = loop.cond.fetches[0]
        self._dtypes = dtypes = {
            slot: dtype
            for node in nodes
            for slots, layout in _sides(node)
            for slot, dtype in zip(slots, layout.dtypes, strict=True)
        }
        varying = {x.current for x in loop.carried}.union(*(x.writes for x in nodes))
        self._fixed = (_read_by(nodes) | set(loop.body.fetches)) - varying
        self._writes = [x for x in nodes if x.traits.writes_item]
        self._lists = [_list_of(node, loop, varying) for node in self._writes]
        others = [x for x in loop.carried if x not in self._lists]
        self._counters = [x for x in others if _is_integer(dtypes.get(x.current))]
        self._carried = [x for x in others if x not in self._counters]
        testing = needed_by(loop, nodes, self._verdict)
        counting = needed_by(loop, nodes, *(x.following for x in self._counters))
        known = self._fixed | {x.current for x in self._counters}
        self._counting: list[Node] = []
        self._gathering: list[Node] = []
        self._arithmetic: list[Node] = []
        for node in nodes:
            is_counting = node in testing or node in counting
            if node.traits.writes_item:
                continue
            if known.issuperset(node.reads) and (
                is_counting
                or node.traits.reads_item
                or any(dtypes[x] not in LAZY for x in varying.intersection(node.reads))
            ):
                (self._counting if is_counting else self._gathering).append(node)
                known.update(node.writes)
            else:
                self._arithmetic.append(node)
        self._require_suitable(known)
        self._wanted = {x.reads[2] for x in self._writes} - known
        self._operands = list(
            _read_by(self._arithmetic)
            .union(*(x[1:] for x in self._carried))
            .difference(self._constants, *(x.writes for x in self._arithmetic))
        )
        self._counter = TripCounter(loop, self._counters, self._counting)
        self._batched = {x: _batched(x) for x in nodes if _touches_item(x)}
        self._recurrences: Cache[Hashable, Recurrence | str] = Cache(64)

    def _require_suitable(self, known: set[int]) -> None:
        if self._verdict not in known:
            raise Unsupported("its condition depends on more than counters")
        if not known.issuperset(x.following for x in self._counters):
            raise Unsupported("it carries an integer that depends on floats")
        if not self._arithmetic:
            raise Unsupported("it has no float32 arithmetic")
        for node in (*self._arithmetic, *self._writes):
            if _touches_item(node) and (
                node.traits.reads_item or node.reads[1] not in known
            ):
                raise Unsupported(
                    f"{node.place} takes an index that counters do not give"
                )
        for node in self._gathering:
            if node.traits.reads_item and not self._fixed >= {
                node.reads[0],
                *node.reads[2:],
            }:
                raise Unsupported(f"{node.place} reads a list that the loop changes")
        for node in self._writes:
            if node.reads[2] not in known and self._dtypes[node.reads[2]] not in LAZY:
                raise Unsupported(f"{node.place} writes an item that is not float32")

    def __call__(self, values: list[Any]) -> bool:
        """Runs batches while it can, and tells whether that has ended the loop.

        It is called when the condition holds, and leaves the carried values updated.
        """
        if not profiling.active:
            return self._run(values)
        label = fused_label(self._loop.name, "compiled loop", self._nodes)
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
        if any(values[x.current].dtype != np.float32 for x in self._carried):
            raise Unsupported("it carries a value that is not float32 or an integer")
        try:
            ahead = self._counter.first(values)
            if ahead.is_last and ahead.length * len(self._arithmetic) < COMPILED_FROM:
                raise Unsupported("it has too few iterations")
            samples = self._gathered(values, ahead.stacks, 1)
            carried = (values[x.current] for x in self._carried)
            size = batch_size([*samples.values(), *carried])
            recurrence = self._recurrence(values, samples)
            while count := min(ahead.length, size):
                stacks = self._gathered(values, ahead.stacks, count)
                if any(x.shape[1:] != samples[i].shape[1:] for i, x in stacks.items()):
                    raise Unsupported("its tensors change their shapes")
                yield count, recurrence.run(values, stacks, count) | stacks
                if ahead.is_last and count == ahead.length:
                    return
                ahead = self._counter.count(values)
        except OpError as error:  # it may be for an iteration that never comes
            raise Unsupported(str(error)) from None

    def _gathered(self, values: list[Any], counted: Stacks, count: int) -> Stacks:
        """All that the arithmetic reads in `count` iterations, and the counters."""
        stacks = {slot: stack[:count] for slot, stack in counted.items()}
        for node in self._gathering:
            if node.traits.reads_item:
                inputs = [values[slot] for slot in node.reads]
                inputs[1] = stack_of(node.reads[1], values, stacks, count)
                stacks[node.writes[0]] = self._batched[node](inputs)
            else:
                vectorize(node, values, stacks, count)
        return stacks

    def _recurrence(self, values: list[Any], samples: Stacks) -> Recurrence:
        """The arithmetic, compiled for the shapes of this run."""
        firsts = {x: stack_of(x, values, samples, 1)[0, ...] for x in self._operands}
        # Tensors of other dtypes, such as axes and sizes, become part of the code.
        inlined = {i: x for i, x in firsts.items() if x.dtype.type not in LAZY}
        key = tuple(contents(x) if i in inlined else x.shape for i, x in firsts.items())
        if None in key or not inlined.keys().isdisjoint(samples):
            raise Unsupported("its arithmetic reads a tensor that is not float32")
        found = self._recurrences.get(key)
        if found is None:
            carried = {current: following for _, current, following in self._carried}
            constants = self._constants | inlined
            roles = Roles(constants, self._fixed, set(samples), carried, self._wanted)
            slots = [firsts.get(slot, value) for slot, value in enumerate(values)]
            try:
                found = Recurrence(self._arithmetic, roles, slots)
            except Unsupported as reason:
                found = str(reason)
            self._recurrences.put(key, found)
        if isinstance(found, str):
            raise Unsupported(found)
        return found

    def _commit(self, values: list[Any], stacks: Stacks, count: int) -> None:
        """Writes the batch's items, and sets the carried values for the next batch."""
        ends = {
            x: stack_of(y, values, stacks, 1)[-1, ...].copy()
            for _, x, y in (*self._counters, *self._carried)
        }
        for node, (_, slot, _) in zip(self._writes, self._lists, strict=True):
            inputs = [values[x] for x in node.reads]
            indices, items = (
                stack_of(x, values, stacks, count) for x in node.reads[1:3]
            )
            items = items.astype(self._dtypes[node.reads[2]], copy=False)
            try:
                ends[slot] = self._batched[node](
                    [inputs[0], indices, items, *inputs[3:]]
                )
            except OpError:  # the kernel gives the error of the iteration that fails
                for number in range(count):
                    values[node.reads[1]] = indices[number, ...]
                    values[node.reads[2]] = items[number, ...]
                    node.run(values)
                    ends[slot] = values[slot] = values[node.writes[0]]
        for slot, value in ends.items():
            values[slot] = value


def _plain_nodes(loop: Loop) -> list[Node]:
    """The loop's steps, which must be built-in nodes that are pure or touch an item."""
    nodes = []
    for step in (*loop.cond.steps, *loop.body.steps):
        if not isinstance(step, Node):
            what = (
                "another loop" if isinstance(step, Loop) else "a branch or a reference"
            )
            raise Unsupported(f"it holds {what}")
        if not (is_pure(step) or _touches_item(step)):
            raise Unsupported(f"{step.place} is not pure")
        if not step.call.implementation.has_builtin_kernel:
            raise Unsupported(f"{step.place} has a kernel of your own")
        nodes.append(step)
    return nodes


def _list_of(node: Node, loop: Loop, varying: set[int]) -> Carried:
    """The carried list, or flow of a TensorArray, that only `node` uses."""
    own = [x for x in (node.reads[0], *node.reads[3:]) if x in varying]
    found = [
        x for x in loop.carried if [x.current] == own and x.following in node.writes
    ]
    steps = [*loop.cond.steps, *loop.body.steps]
    reads = [x for step in steps for x in step.reads] + [
        x.following for x in loop.carried
    ]
    if not found or any(reads.count(slot) > 1 for slot in found[0][1:]):
        raise Unsupported(
            f"{node.place} writes a list that the loop also uses otherwise"
        )
    return found[0]


def _batched(node: Node) -> Callable[[Sequence[Array]], Array]:
    """The kernel that reads or writes the items of a whole batch."""
    call, function = node.call, node.traits.reads_item or node.traits.writes_item
    assert function is not None
    keywords, _ = keywords_of(function, call.op_type.signature, call.attrs)
    stacked = (1, 2) if node.traits.writes_item else (1,)

    def run(inputs: Sequence[Array]) -> Any:
        # The first iteration passes the shape rule, and the others have its shapes.
        call.check([x[0, ...] if i in stacked else x for i, x in enumerate(inputs)])
        return function(*inputs, **keywords)

    return run


def _touches_item(node: Node) -> bool:
    return bool(node.traits.reads_item or node.traits.writes_item)


def _sides(node: Node) -> tuple[tuple[Sequence[int], Any], ...]:
    return (node.reads, node.call.inputs), (node.writes, node.call.outputs)


def _is_integer(dtype: Any) -> bool:
    return dtype is not None and np.dtype(dtype).kind in "iub"


def _read_by(nodes: Iterable[Node]) -> set[int]:
    return {slot for node in nodes for slot in node.reads}
