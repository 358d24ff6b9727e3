"""Induction-variable analysis: a loop's counters for many iterations at once.

Nothing here knows which op adds. It guesses that each counter keeps the stride of its
first iteration, runs the loop's own integer nodes on that series, and checks the guess.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opwright.runtime.jit.tensors import Unsupported
from opwright.runtime.planning.loops import Carried, Loop
from opwright.runtime.planning.steps import Node
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array

Stacks: TypeAlias = dict[int, Array]
"""For each of some slots, its value in successive iterations, along a first axis."""

_BATCH_BYTES = 2**22
_MAX_BATCH = 2**10
_MIN_BATCH = 8  # with tensors too large for this, Python's share of the time is small
_SERIAL_BATCH = 32  # for a condition that is costly to evaluate past the loop's end
_MAX_KEY_SIZE = 2**10


class Iterations(NamedTuple):
    """The next iterations for which the condition holds."""

    length: int
    is_last: bool
    stacks: Stacks


class TripCounter:
    """`nodes` compute the condition and the next `counters` from those alone."""

    def __init__(
        self, loop: Loop, counters: Sequence[Carried], nodes: Sequence[Node]
    ) -> None:
        self._verdict, self._counters = loop.cond.fetches[0], counters
        self._nodes = nodes
        starts = {self._verdict, *(slot for each in counters for slot in each[1:])}
        starts.update(*(node.reads for node in nodes))
        self._starts = [
            *starts.difference(loop.body.constants, *(x.writes for x in nodes))
        ]
        self._known: Cache[Hashable, Iterations] = Cache()

    def first(self, values: list[Any]) -> Iterations:
        """As `count`, but remembered, since many runs of a loop start alike."""
        key = tuple([contents(values[slot]) for slot in self._starts])
        found = self._known.get(key)
        if found is None:
            found = self.count(values)
            if None not in key:
                self._known.put(
                    key, found, sum(x.nbytes for x in found.stacks.values())
                )
        return found

    def count(self, values: list[Any]) -> Iterations:
        """Counts on from the present values, for one batch at most."""
        probe = {x: values[x][np.newaxis] for _, x, _ in self._counters}
        for node in self._nodes:
            vectorize(node, values, probe, 1)
        size = batch_size(probe.values())
        if not all(node.traits.elementwise for node in self._nodes):
            size = min(size, _SERIAL_BATCH)
        stacks = {}
        for _, current, following in self._counters:
            first, second = values[current], stack_of(following, values, probe, 1)[0]
            if first.shape != second.shape:
                raise Unsupported("an integer that it carries changes its shape")
            stride = np.subtract(second, first, dtype=np.int64, casting="unsafe")
            offsets = np.multiply.outer(np.arange(size), stride)
            stacks[current] = first + offsets.astype(first.dtype)
        for node in self._nodes:
            vectorize(node, values, stacks, size)
        holds = stack_of(self._verdict, values, stacks, size)
        if holds.ndim != 1:
            raise Unsupported("its condition is not a scalar")
        count = size if holds.all() else int(holds.argmin())
        checked = min(count, size - 1)
        for _, current, following in self._counters:
            given = stack_of(following, values, stacks, size)[:checked]
            if not np.array_equal(given, stacks[current][1 : checked + 1]):
                raise Unsupported("an integer that it carries has no constant stride")
        stacks = {slot: stack[:count].copy() for slot, stack in stacks.items()}
        return Iterations(count, count < size, stacks)


def batch_size(tensors: Iterable[Array]) -> int:
    """How many iterations make a batch, if each needs memory for these `tensors`."""
    size = _BATCH_BYTES // max(sum(each.nbytes for each in tensors), 1)
    if size < _MIN_BATCH:
        raise Unsupported("its tensors are so large that it would gain nothing")
    return min(size, _MAX_BATCH)


def vectorize(node: Node, values: list[Any], stacks: Stacks, count: int) -> None:
    """Stacks what a pure node gives in `count` iterations; in one call if it can."""

    def inputs_at(number: int) -> list[Array]:
        return [
            stacks[x][number, ...] if x in stacks else values[x] for x in node.reads
        ]

    if node.traits.elementwise and not stacks.keys().isdisjoint(node.reads):
        node.call.check(inputs := inputs_at(0))
        rank = max(x.ndim for x in inputs)
        for place, (slot, x) in enumerate(zip(node.reads, inputs, strict=True)):
            if slot in stacks:
                inputs[place] = stacks[slot].reshape(
                    count, *[1] * (rank - x.ndim), *x.shape
                )
        stacks.update(
            zip(node.writes, node.call.compute(inputs, node.context), strict=True)
        )
        return
    results: list[Sequence[Array]] = []
    for number in range(count):
        results.append(node.call.run(inputs_at(number), node.context))
        for x, first in zip(results[-1], results[0], strict=True):
            if x.shape != first.shape or x.dtype.hasobject:
                raise Unsupported(f"{node.place} gives results that cannot be stacked")
    stacks.update(
        zip(node.writes, map(np.array, zip(*results, strict=True)), strict=True)
    )


def stack_of(slot: int, values: list[Any], stacks: Stacks, count: int) -> Array:
    """The stack of a slot, even of one that is the same in all `count` iterations."""
    if slot in stacks:
        return stacks[slot]
    stack: Array = values[slot][np.newaxis]
    return stack if count == 1 else np.broadcast_to(stack, (count, *stack.shape[1:]))


def contents(array: Array) -> Hashable:
    """A key for a small array's value; None for any other."""
    is_small = array.size <= _MAX_KEY_SIZE and not array.dtype.hasobject
    return (array.shape, array.tobytes()) if is_small else None
