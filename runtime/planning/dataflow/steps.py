"""Steps that may not run, and the step that repeats others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opwright.runtime.planning.steps import Node, Step
from opwright.runtime.values.dead import DEAD, NOT_TAKEN
from opwright.runtime.values.errors import InvalidArgumentError


class Predicated:
    """Runs a node unless one of `guards` is dead. `ran` tells the nodes after it."""

    def __init__(self, node: Node, guards: Sequence[int], ran: int) -> None:
        self.node = node
        self.guards = guards
        self._ran = ran
        self.reads: Sequence[int] = [*node.reads, *guards]
        self.writes: Sequence[int] = [*node.writes, ran]

    def run(self, values: list[Any]) -> None:
        for guard in self.guards:
            if values[guard] is DEAD:
                for slot in self.writes:
                    values[slot] = DEAD
                return
        self.node.run(values)
        values[self._ran] = True


class MergeStep:
    """Runs a Merge, which needs only one input that is not dead."""

    def __init__(self, node: Node, ran: int) -> None:
        self.node = node
        self.reads = node.reads
        self.writes: Sequence[int] = [*node.writes, ran]

    def run(self, values: list[Any]) -> None:
        inputs = [values[slot] for slot in self.reads]
        merged, index = self.node.call.compute(inputs, None)
        first, second, ran = self.writes
        values[first], values[second], values[ran] = merged, index, index


class RequireLive:
    """Refuses a dead tensor where a value is wanted."""

    def __init__(self, slot: int, name: str) -> None:
        self._name = name
        self.reads: Sequence[int] = [slot]
        self.writes: Sequence[int] = []

    def run(self, values: list[Any]) -> None:
        if values[self.reads[0]] is DEAD:
            raise InvalidArgumentError(f"{self._name} {NOT_TAKEN}")


class Loop:
    """Runs the steps of one frame in iterations, until no value goes on to the next."""

    def __init__(self) -> None:
        self.entries: list[Step] = []
        self.body: list[Step] = []
        self.first_iteration_only: list[int] = []
        self.carried: list[tuple[int, int]] = []
        """The slot that an iteration writes, and where the next one reads it."""
        self.exits: list[tuple[int, int]] = []
        """The slot that an iteration writes, and where it is read after the loop."""
        self.reads: Sequence[int] = []
        self.writes: Sequence[int] = []

    def finish(self) -> None:
        """Works out `reads` and `writes`, once all the steps are there."""
        steps = [*self.entries, *self.body]
        written = {slot for step in steps for slot in step.writes}
        written.update(slot for _, slot in (*self.carried, *self.exits))
        self.reads = [x for step in steps for x in step.reads if x not in written]
        self.writes = sorted(written)

    def run(self, values: list[Any]) -> None:
        for step in self.entries:
            step.run(values)
        for _, slot in (*self.carried, *self.exits):
            values[slot] = DEAD
        goes_on = True
        while goes_on:
            for step in self.body:
                step.run(values)
            for inner, outer in self.exits:
                if values[inner] is not DEAD:
                    values[outer] = values[inner]
            for slot in self.first_iteration_only:
                values[slot] = DEAD
            goes_on = False
            for written, read in self.carried:
                values[read] = values[written]
                goes_on = goes_on or values[read] is not DEAD
