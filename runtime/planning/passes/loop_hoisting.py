"""Runs a loop's condition and body as steps, with what does not change done once.

A loop that only counts and does float32 arithmetic goes on to `scanning`.
"""

from __future__ import annotations

import contextlib
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.runtime.building.function_calls import call_function
from opwright.runtime.jit.tensors import Unsupported
from opwright.runtime.planning.dataflow.steps import Loop
from opwright.runtime.planning.dataflow.structure import Structure, structure_of
from opwright.runtime.planning.passes.constant_folding import fold_constants
from opwright.runtime.planning.passes.fusion import fuse_kernels
from opwright.runtime.planning.passes.inlining import Lowered, inline_calls, lowered
from opwright.runtime.planning.passes.loop_compilation import Scan, holds
from opwright.runtime.planning.passes.weight_caching import (
    cache_weights,
    is_free_of_side_effects,
)
from opwright.runtime.planning.schedule import Schedule
from opwright.runtime.planning.steps import Node, Program, Step, is_pure
from opwright.runtime.values.dead import DEAD
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import OpError

_VERDICT: Sequence[DType] = (np.bool_,)


def loop(program: Program) -> None:
    """Replaces each node that only repeats a function, and each frame like it."""
    for position, step in enumerate(program.steps):
        if isinstance(step, Node) and step.traits.only_loops:
            program.steps[position] = _NodeLoop(step, program)
        elif isinstance(step, Loop) and (structure := structure_of(step)):
            program.steps[position] = _FrameLoop(step, structure, program)


class _Planned(ABC):
    """A loop that is planned on its first run, since its functions may call it."""

    def __init__(
        self, step: Step, starts: Sequence[int], dtypes: Sequence[DType], outer: Program
    ) -> None:
        self.reads, self.writes = step.reads, step.writes
        self.state, self.dtypes = outer.state, dtypes
        places = list(enumerate(starts))
        self.constants = {
            i: outer.constants[x] for i, x in places if x in outer.constants
        }
        self.invariant = {i for i, slot in places if slot in outer.invariant}
        self._rounds: _Rounds | None = None

    @abstractmethod
    def lowered(self, program: Program, is_body: bool) -> Lowered | None:
        """The steps of the condition, or of the body."""

    def results(self, arrays: Sequence[Array]) -> list[Array]:
        """Raises `Unsupported`, before any effect, if it must run in the plain way."""
        if self._rounds is None or not self._rounds.hoisted.is_current:
            self._rounds = _Rounds(self)
        return self._rounds.run(arrays)


class _NodeLoop(_Planned):
    def __init__(self, node: Node, outer: Program) -> None:
        super().__init__(node, node.reads, node.call.inputs.dtypes, outer)
        self.node = node
        self._functions = [node.call.attrs[x] for x in node.traits.only_loops or ()]

    def lowered(self, program: Program, is_body: bool) -> Lowered | None:
        gives = self.dtypes if is_body else _VERDICT
        arguments, dtypes = range(len(self.dtypes)), (self.dtypes, gives)
        return lowered(program, self._functions[is_body], arguments, dtypes)

    def run(self, values: list[Any]) -> None:
        node, arrays = self.node, [values[slot] for slot in self.reads]
        try:
            node.call.check(arrays)
            # As one call, which counts towards the depth of a recursion.
            body = self._functions[1]
            results = call_function(self._call, body, arrays, self.state)
        except Unsupported:
            node.run(values)
            return
        except OpError as error:
            raise node.located(error) from error.__cause__
        for slot, value in zip(self.writes, results, strict=True):
            values[slot] = value

    def _call(self, body: object, arrays: Sequence[Array], _: object) -> list[Array]:
        return self.results(arrays)


class _FrameLoop(_Planned):
    def __init__(self, frame: Loop, structure: Structure, outer: Program) -> None:
        starts = [x.reads[0] for x in structure.entries]
        dtypes = [x.node.call.inputs.dtypes[0] for x in structure.entries]
        super().__init__(frame, starts, dtypes, outer)
        self._frame, self._structure = frame, structure

    def lowered(self, program: Program, is_body: bool) -> Lowered:
        function = self._structure.body if is_body else self._structure.cond
        return function.lowered(program)

    def run(self, values: list[Any]) -> None:
        entries = self._structure.entries
        for entry in entries:
            entry.run(values)
        arrays = [values[entry.writes[0]] for entry in entries]
        try:
            if any(array is DEAD for array in arrays):
                raise Unsupported
            results = self.results(arrays)
        except Unsupported:
            self._frame.run(values)
            return
        for place, slot, ran in self._structure.exits:
            values[slot], values[ran] = results[place], True


class _Rounds:
    """Three schedules on one set of slots. The first hold the loop's values."""

    def __init__(self, source: _Planned) -> None:
        dtypes = source.dtypes
        program = Program(source.state, len(dtypes), len(dtypes))
        cond, body = (_part(program, source.lowered(program, x)) for x in (False, True))
        self._verdict, self._results = cond.fetches[0], body.fetches
        fixed = {i for i, slot in enumerate(self._results) if slot == i}
        program.constants.update(
            (i, x) for i, x in source.constants.items() if i in fixed
        )
        self._renewed = fixed - source.invariant - program.constants.keys()
        fold_constants(cond)
        fold_constants(body)
        fixed.update(program.constants)
        hoisted = _part_of(program, _hoist([cond, body], fixed), [])
        program.invariant.update(fixed)
        self._scan: Scan | None = None
        with contextlib.suppress(Unsupported):
            self._scan = Scan(cond, body, dtypes)
        for part in hoisted, cond, body:
            part.slot_count = program.slot_count
            part.fetches = [*part.fetches, *range(len(dtypes)), *fixed]
            for improve in cache_weights, loop, fuse_kernels:
                improve(part)
        self.hoisted, self._cond, self._body = map(Schedule, (hoisted, cond, body))

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        values = self.hoisted.starting_with(arrays)
        for slot in self._renewed:
            # Native code knows a steady array by its identity, and a caller may have
            # written into this one since the last run.
            values[slot] = values[slot].view()
        try:
            self.hoisted.run(values)
        except OpError:
            raise Unsupported from None  # it may be for a round that never comes
        if self._scan and (results := self._scan.run(values)):
            return results
        while True:
            self._cond.run(values)
            if not holds(values[self._verdict]):
                return values[: len(arrays)]
            self._body.run(values)
            values[: len(arrays)] = [values[slot] for slot in self._results]


def _part(program: Program, found: Lowered | None) -> Program:
    if found is None:
        raise Unsupported
    program.steps, program.fetches = found
    inline_calls(program)
    return _part_of(program, program.steps, program.fetches)


def _part_of(program: Program, steps: list[Step], fetches: list[int]) -> Program:
    """It shares the constants, the steady slots and the assumptions."""
    return dataclasses.replace(program, steps=steps, fetches=fetches)


def _hoist(parts: Sequence[Program], fixed: set[int]) -> list[Step]:
    """Takes out the steps that read only `fixed` slots, and adds theirs to those."""
    has_effects = not all(
        is_free_of_side_effects(step) for part in parts for step in part.steps
    )
    hoisted: list[Step] = []
    for part in parts:
        steps, part.steps = part.steps, []
        for step in steps:
            if (is_pure(step) or not has_effects) and fixed.issuperset(step.reads):
                hoisted.append(step)
                fixed.update(step.writes)
            else:
                part.steps.append(step)
    return hoisted
