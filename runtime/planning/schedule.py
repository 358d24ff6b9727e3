"""The executable form of a program: its steps, and when to release each tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opwright.runtime.planning.steps import Program
from opwright.runtime.values.dtypes import Array


class Schedule:
    """A program's steps, each with the slots that it is the last to use."""

    def __init__(self, program: Program) -> None:
        last_use = {
            slot: position
            for position, step in enumerate(program.steps)
            for slot in (*step.reads, *step.writes)
        }
        frees: list[list[int]] = [[] for _ in program.steps]
        for slot in last_use.keys() - program.fetches:
            frees[last_use[slot]].append(slot)
        used = {*last_use, *program.fetches}
        self.steps = list(zip(program.steps, frees, strict=True))
        self.fetches = program.fetches
        self._assumed = tuple(program.assumed)
        self._slots = [
            program.constants.get(slot) if slot in used else None
            for slot in range(program.feed_count, program.slot_count)
        ]

    @property
    def is_current(self) -> bool:
        """Whether no kernel has been replaced since the program was optimised."""
        return all(implementation.is_current for implementation in self._assumed)

    def starting_with(self, feeds: Sequence[Array]) -> list[Any]:
        """Makes the slots for one run: empty, except for the feeds and constants."""
        return [*feeds, *self._slots]

    def run(self, values: list[Any]) -> None:
        """Runs the steps, which leaves each fetch in its slot."""
        for step, frees in self.steps:
            step.run(values)
            for slot in frees:
                values[slot] = None
