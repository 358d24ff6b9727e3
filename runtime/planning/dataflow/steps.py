"""The steps that deal with dead tensors, which are those of a branch not taken."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opwright.runtime.planning.steps import Node, SimpleStep, renamed
from opwright.runtime.values.dead import DEAD, NOT_TAKEN
from opwright.runtime.values.errors import InvalidArgumentError


class Predicated:
    """Runs a node unless one of `guards` is dead. Its last slot says that it ran."""

    def __init__(self, node: Node, guards: Sequence[int], ran: int) -> None:
        self.node = node
        self.guards = guards
        self.reads: Sequence[int] = [*node.reads, *guards]
        self.writes: Sequence[int] = [*node.writes, ran]

    def rename(self, moved: Mapping[int, int]) -> None:
        self.node.rename(moved)
        self.guards = renamed(self.guards, moved)
        self.reads = renamed(self.reads, moved)

    def run(self, values: list[Any]) -> None:
        for guard in self.guards:
            if values[guard] is DEAD:
                for slot in self.writes:
                    values[slot] = DEAD
                return
        self.node.run(values)
        values[self.writes[-1]] = True


class MergeStep(Predicated):
    """Runs a Merge, which needs only one input that is not dead."""

    def run(self, values: list[Any]) -> None:
        inputs = [values[slot] for slot in self.reads]
        merged, index = self.node.call.compute(inputs, None)
        first, second, ran = self.writes
        values[first], values[second], values[ran] = merged, index, index


class RequireLive(SimpleStep):
    """Refuses a dead tensor where a value is wanted."""

    def __init__(self, slot: int, name: str) -> None:
        super().__init__([slot], [])
        self._name = name

    def run(self, values: list[Any]) -> None:
        if values[self.reads[0]] is DEAD:
            raise InvalidArgumentError(f"{self._name} {NOT_TAKEN}")


class AnyLive(SimpleStep):
    """Tells whether any of the tensors that it reads is not dead."""

    def run(self, values: list[Any]) -> None:
        is_any = any(values[slot] is not DEAD for slot in self.reads)
        values[self.writes[0]] = np.bool_(is_any)


class FirstLive(SimpleStep):
    """Gives the first of two tensors, or the second if that is dead."""

    def run(self, values: list[Any]) -> None:
        first, second = self.reads
        values[self.writes[0]] = values[second if values[first] is DEAD else first]
