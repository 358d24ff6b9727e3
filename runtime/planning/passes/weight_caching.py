"""Weight caching: recomputes what depends only on variables when one is written.

So a model with variables costs no more than a frozen one: its batch norms are not
computed, nor its weights packed, in every run.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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
    writers: dict[int, CachedWeights] = {}
    for early, late in groups:
        if early:
            for step in early:
                readers.subtract(step.reads)
            results = [x for step in early for x in step.writes if readers[x]]
            program.steps.append(group := CachedWeights(early, results))
            for source in {writers[slot] for slot in group.reads if slot in writers}:
                source.dependents.append(group)
            writers |= dict.fromkeys(results, group)
            program.invariant.update(results)
        program.steps += late


def _reads_first(steps: list[Step]) -> list[Step]:
    made = {slot for step in steps for slot in step.writes}
    return sorted(
        steps,
        key=lambda step: not reads_variable(step) or not made.isdisjoint(step.reads),
    )


def reads_variable(step: Step) -> bool:
    """Whether `step` only reads the variable that is its first input."""
    return isinstance(step, Read) or (
        isinstance(step, Node) and step.interfaces.reads_variable
    )


def is_free_of_side_effects(step: Step) -> bool:
    """Whether `step` surely has no effect."""
    if not isinstance(step, Node) or reads_variable(step):
        return reads_variable(step)
    return step.interfaces.makes_variable or (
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
    varying = [slot for slot in step.reads if slot not in program.constants]
    if reads_variable(step):
        variable = step.reads[0]
        return variable not in written and cached.issuperset({*varying} - {variable})
    makes_variable = isinstance(step, Node) and step.interfaces.makes_variable
    return (makes_variable or bool(varying)) and cached.issuperset(varying)


class _Entry(NamedTuple):
    inputs: list[Any]
    results: list[tuple[int, Any]]
    version: object

    def fits(self, inputs: Sequence[Any]) -> bool:
        return all(map(operator.is_, self.inputs, inputs)) or all(
            old is new or (_cell(old) is not None and _cell(old) is _cell(new))
            for old, new in zip(self.inputs, inputs, strict=True)
        )


class CachedWeights:
    """Steps whose results are kept while their inputs and variables stay the same.

    A write drops the results at once, so a plan that is not run again holds no stale
    weights.
    """

    def __init__(self, steps: Sequence[Step], results: Sequence[int]) -> None:
        self.steps = steps
        inner = {slot for step in steps for slot in step.writes}
        self.reads: Sequence[int] = list({x for s in steps for x in s.reads} - inner)
        self.writes = results
        self.dependents: list[CachedWeights] = []
        self._entry: _Entry | None = None
        self._version = object()

    def invalidate(self) -> None:
        """Drops the results, and those that another thread is computing now."""
        pending, version = [self], object()
        for group in pending:
            if group._version is not version:
                group._version, group._entry = version, None
                pending += group.dependents

    def run(self, values: list[Any]) -> None:
        entry, inputs = self._entry, [values[slot] for slot in self.reads]
        if not (entry and entry.version is self._version and entry.fits(inputs)):
            entry = self._entry = None
            entry = self._compute(values.copy(), inputs)
        for slot, value in entry.results:
            values[slot] = value

    def _compute(self, values: list[Any], inputs: list[Any]) -> _Entry:
        version, size, is_kept = self._version, _size(inputs), True
        for step in self.steps:
            if reads_variable(step):
                if (cell := _cell(values[step.reads[0]])) is not None:
                    cell.watchers[self] = None  # before the read, so no write is missed
                    size += _size([cell.value])
                else:
                    is_kept = False
            step.run(values)
        results = [(slot, frozen(values[slot])) for slot in self.writes]
        entry = _Entry(inputs, results, version)
        if is_kept and _size(x for _, x in results) <= 2 * size + MAX_GROWTH:
            self._entry = entry
        return entry


def _cell(value: Any) -> Cell | None:
    """The variable that a handle or a reference stands for."""
    held = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    return held if isinstance(held, Cell) else None


def _size(values: Iterable[Any]) -> int:
    return sum(getattr(value, "size", 0) for value in values)
