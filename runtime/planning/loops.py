"""The one step that repeats others: a While node, or a frame of TensorFlow 1."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.ops import profiling
from opwright.runtime.planning.schedule import Schedule
from opwright.runtime.planning.steps import Node, Program, Step, renamed
from opwright.runtime.values.dead import DEAD
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError


class Carried(NamedTuple):
    """The slots of a loop-carried value."""

    start: int
    current: int
    """Where the condition and the body read it."""
    following: int
    """Where the body leaves it for the next iteration."""


class Loop:
    """Runs `body` while the one fetch of `cond` is true.

    Its blocks share the slots of the program around them, so they read outer tensors
    directly. After changing them, call `link_loops` on that program.
    """

    def __init__(self, name: str, outer: Program) -> None:
        self.name = name
        self.cond, self.body = outer.new_block(), outer.new_block()
        self.preheader = outer.new_block()
        """Runs once before the first iteration, if there is one."""
        self.carried: list[Carried] = []
        self.outputs: list[tuple[int, int]] = []
        """Each slot to read when the loop ends, and the slot of that result."""
        self.guards: list[int] = []
        """If one of these slots is dead, the loop is skipped and gives dead results."""
        self.node: Node | None = None
        """The While node, whose shape rule checks the starting values."""
        self.renewed: Sequence[int] = ()
        """The outer slots that are invariant during one run of the loop only."""
        self.compiled: Callable[[list[Any]], bool] | None = None
        """Runs as many iterations as it can, and tells whether the loop has ended."""
        self.remark = ""
        """Why the loop is not compiled, for `ow.profile()`."""
        self.reads: Sequence[int] = ()
        self.writes: Sequence[int] = ()

    @property
    def blocks(self) -> tuple[Program, ...]:
        return self.cond, self.preheader, self.body

    def rename(self, moved: Mapping[int, int]) -> None:
        """Reads the tensors that have moved from their new slots."""
        steps: list[Any] = [*self.cond.steps, *self.body.steps]
        for step in steps:
            step.rename(moved)
        self.rename_own(moved)

    def rename_own(self, moved: Mapping[int, int]) -> None:
        """As `rename`, but leaves the steps of the blocks as they are."""
        self.carried = [Carried(*renamed(each, moved)) for each in self.carried]
        self.outputs = [(moved.get(x, x), y) for x, y in self.outputs]
        self.guards = renamed(self.guards, moved)
        self.cond.fetches = renamed(self.cond.fetches, moved)
        if self.node:
            self.node.rename(moved)

    def link(self) -> None:
        """Works out `reads`, `writes`, and the slots that no block may release."""
        self.body.fetches = [each.following for each in self.carried]
        shared = {each.current for each in self.carried}
        written = set(shared)
        for block in self.blocks:
            link_loops(block)
            own = {slot for step in block.steps for slot in step.writes}
            shared.update(block.readers().keys() - own, block.fetches)
            written |= own
        for block in self.blocks:
            block.fetches = [*block.fetches, *shared]
        starts = [each.start for each in self.carried]
        sources = shared.union(source for source, _ in self.outputs) - written
        checked = self.node.reads if self.node else ()
        self.reads = [*sources, *starts, *self.guards, *checked]
        self.writes = [*(shared & written), *(slot for _, slot in self.outputs)]

    @cached_property
    def _schedules(self) -> list[Schedule]:
        return list(map(Schedule, self.blocks))

    def run(self, values: list[Any]) -> None:
        if any(values[slot] is DEAD for slot in self.guards):
            for _, slot in self.outputs:
                values[slot] = DEAD
            return
        if node := self.node:
            try:
                node.call.check([values[slot] for slot in node.reads])
            except OpError as error:
                raise node.located(error) from error.__cause__
        for slot in self.renewed:
            # Prepacked weights are found by the array's identity, and the caller may
            # have written into this array since the last run.
            if isinstance(array := values[slot], np.ndarray) and array.dtype != object:
                values[slot] = array.view()
        for start, current, _ in self.carried:
            values[current] = values[start]
        if profiling.active:
            with profiling.Span(profiling.Label(self.name, "loop")) as span:
                self._iterate(values)
                span.label = span.label._replace(remark=self.remark)
        else:
            self._iterate(values)
        for source, slot in self.outputs:
            values[slot] = values[source]

    def _iterate(self, values: list[Any]) -> None:
        cond, preheader, body = self._schedules
        verdict, carried = self.cond.fetches[0], self.carried
        cond.run(values)
        if is_true(values[verdict]):
            preheader.run(values)
            if self.compiled:
                if self.compiled(values):
                    return
                cond.run(values)
        while is_true(values[verdict]):
            body.run(values)
            # All are read before any is written, since two may change places.
            for slot, value in [(x, values[y]) for _, x, y in carried]:
                values[slot] = value
            cond.run(values)


def is_true(verdict: Array) -> bool:
    """A scalar's truth, or whether any other tensor has elements, as in TensorFlow."""
    return bool(verdict if verdict.ndim == 0 else verdict.size)


def loops_in(program: Program) -> list[Loop]:
    """The outermost loops."""
    return [step for step in program.steps if isinstance(step, Loop)]


def link_loops(program: Program) -> None:
    """Finishes every loop. Call it once, when no more steps move between blocks."""
    for loop in loops_in(program):
        loop.link()


def blocks_of(program: Program) -> Iterator[Program]:
    """`program`, and then the blocks of its loops at every depth."""
    yield program
    for loop in loops_in(program):
        for block in loop.blocks:
            yield from blocks_of(block)


def nodes_in(steps: Iterable[Step]) -> Iterator[Node]:
    """The nodes of steps that no pass has grouped yet, those inside loops included."""
    for step in steps:
        if isinstance(step, Loop):
            yield from nodes_in(x for block in step.blocks for x in block.steps)
        if isinstance(node := getattr(step, "node", step), Node):
            yield node
