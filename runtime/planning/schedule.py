"""The executable form of a program: its steps, and when to release each tensor."""

from __future__ import annotations

from typing import Any

from opwright.runtime.planning.steps import Program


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
        self.steps = list(zip(program.steps, frees, strict=True))
        self.used = {*last_use, *program.fetches}

    def run(self, values: list[Any]) -> None:
        """Runs the steps, which leaves each fetch in its slot."""
        for step, frees in self.steps:
            step.run(values)
            for slot in frees:
                values[slot] = None
