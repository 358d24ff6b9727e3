"""Weight caching: recomputes what depends only on variables when one is written.

So a model with variables costs no more than a frozen one: its batch norms are not
worked out, nor its weights packed, in every run.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opwright.runtime.planning.passes.constant_folding import MAX_GROWTH, frozen
from opwright.runtime.planning.steps import Node, Program, Read, Step
from opwright.runtime.values import dtypes
from opwright.runtime.values.cells import Cell


def cache_weights(program: Program) -> None:
    """Groups such steps at the start of each run of steps that has no side effects."""
    written = {slot for step in program.steps for slot in _written(step)}
    cached: set[int] = set()
    groups: list[tuple[list[Step], list[Step]]] = []
    for no_effects, run in itertools.groupby(program.steps, is_free_of_side_effects):
        early: list[Step] = []
        late: list[Step] = []
        for step in run:
            if no_effects and _is_cacheable(step, cached, written, program):
                early.append(step)
                cached.update(step.writes)
            else:
                late.append(step)
        if no_effects:  # the reads of other variables then break no region
            late = _reads_first(late)
        groups.append((early, late))
    readers = program.readers()
    program.steps = []
    for early, late in groups:
        if early:
            for step in early:
                readers.subtract(step.reads)
            results = [x for step in early for x in step.writes if readers[x]]
            program.steps.append(CachedWeights(early, results))
            program.invariant.update(results)
        program.steps += late


def _reads_first(steps: list[Step]) -> list[Step]:
    made = {slot for step in steps for slot in step.writes}
    return sorted(
        steps, key=lambda step: not reads_variable(step) or step.reads[0] in made
    )


def reads_variable(step: Step) -> bool:
    """Whether `step` gives the current value of the variable that is its only input."""
    return isinstance(step, Read) or (
        isinstance(step, Node) and step.traits.reads_variable
    )


def is_free_of_side_effects(step: Step) -> bool:
    """Whether `step` surely has no effect."""
    if not isinstance(step, Node) or reads_variable(step):
        return reads_variable(step)
    return step.traits.makes_variable or (
        step.traits.pure and not step.call.inputs.refs
    )


def _written(step: Step) -> Iterable[int]:
    """The variables that `step` seems to write, which are not worth caching."""
    if not isinstance(step, Node):
        return ()
    inputs = step.call.inputs
    return [
        slot
        for place, slot in enumerate(step.reads)
        if place in inputs.refs
        or (inputs.dtypes[place] is dtypes.resource and not step.writes)
    ]


def _is_cacheable(
    step: Step, cached: set[int], written: set[int], program: Program
) -> bool:
    if reads_variable(step):
        return step.reads[0] not in written
    varying = [slot for slot in step.reads if slot not in program.constants]
    makes_variable = isinstance(step, Node) and step.traits.makes_variable
    return (makes_variable or bool(varying)) and cached.issuperset(varying)


@dataclass
class _Entry:
    inputs: list[Any]
    seen: list[tuple[Cell, object]]
    results: list[tuple[int, Any]]
    checked_after: object = None

    def is_valid_for(self, inputs: Sequence[Any]) -> bool:
        for old, new in zip(self.inputs, inputs, strict=True):
            if old is not new and (_cell(old) is None or _cell(old) is not _cell(new)):
                return False
        # Looking at each of a model's variables can take a twentieth of its run.
        if (last_write := Cell.last_write) is not self.checked_after:
            if any(cell.value is not value for cell, value in self.seen):
                return False
            self.checked_after = last_write
        return True


class CachedWeights:
    """Steps whose results are kept while their inputs and variables stay the same."""

    def __init__(self, steps: Sequence[Step], results: Sequence[int]) -> None:
        self.steps = steps
        inner = {slot for step in steps for slot in step.writes}
        self.reads: Sequence[int] = list({x for s in steps for x in s.reads} - inner)
        self.writes = results
        self._entry: _Entry | None = None

    def run(self, values: list[Any]) -> None:
        entry, inputs = self._entry, [values[slot] for slot in self.reads]
        if entry is None or not entry.is_valid_for(inputs):
            self._entry = None
            entry = self._compute(values.copy(), inputs)
        for slot, value in entry.results:
            values[slot] = value

    def _compute(self, values: list[Any], inputs: list[Any]) -> _Entry:
        seen: list[tuple[Cell, object]] = []
        is_kept = True
        for step in self.steps:
            if reads_variable(step):
                cell = _cell(values[step.reads[0]])
                if cell is None:
                    is_kept = False
                else:
                    seen.append((cell, cell.value))
            step.run(values)
        results = [(slot, frozen(values[slot])) for slot in self.writes]
        entry = _Entry(inputs, seen, results)
        sources = [*inputs, *(value for _, value in seen)]
        if is_kept and _size(x for _, x in results) <= 2 * _size(sources) + MAX_GROWTH:
            self._entry = entry
        return entry


def _cell(value: Any) -> Cell | None:
    """The variable that a handle or a reference stands for."""
    held = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    return held if isinstance(held, Cell) else None


def _size(values: Iterable[Any]) -> int:
    return sum(getattr(value, "size", 0) for value in values)
