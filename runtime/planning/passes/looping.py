"""Runs a loop's condition and body as steps, with what does not change done once.

A loop that only counts and does float32 arithmetic goes on to `scanning`.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.runtime.building.function_calls import call_function
from opwright.runtime.compute.native.tensors import Unsupported
from opwright.runtime.planning.passes.folding import fold
from opwright.runtime.planning.passes.fusion import fuse
from opwright.runtime.planning.passes.inlining import inline, lowered
from opwright.runtime.planning.passes.scanning import Scan, holds
from opwright.runtime.planning.passes.settling import is_quiet, settle
from opwright.runtime.planning.schedule import Schedule
from opwright.runtime.planning.steps import Node, Program, Step, is_pure
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError


def loop(program: Program) -> None:
    """Replaces each node that does nothing but repeat a function."""
    program.steps = [
        Loop(x, program) if isinstance(x, Node) and x.traits.only_loops else x
        for x in program.steps
    ]


class Loop:
    """Its functions are planned on the first run, since they may call themselves."""

    def __init__(self, node: Node, outer: Program) -> None:
        self.node, self.reads, self.writes = node, node.reads, node.writes
        self.state = outer.state
        self.functions = [node.call.attrs[x] for x in node.traits.only_loops or ()]
        places = list(enumerate(node.reads))
        self.constants = {
            i: outer.constants[x] for i, x in places if x in outer.constants
        }
        self.steady = {i for i, slot in places if slot in outer.steady}
        self._rounds: _Rounds | None = None

    def run(self, values: list[Any]) -> None:
        node, arrays = self.node, [values[slot] for slot in self.reads]
        try:
            if self._rounds is None or not self._rounds.hoisted.is_current:
                self._rounds = _Rounds(self)
            node.call.check(arrays)
            results = call_function(
                self._rounds.run, self.functions[1], arrays, self.state
            )
        except Unsupported:
            node.run(values)
            return
        except OpError as error:
            raise node.located(error) from error.__cause__
        for slot, value in zip(self.writes, results, strict=True):
            values[slot] = value


class _Rounds:
    """Three schedules on one set of slots, of which the first hold the loop's values.

    `Unsupported` comes before any effect, and leaves the loop to its kernel.
    """

    def __init__(self, source: Loop) -> None:
        dtypes = source.node.call.inputs.dtypes
        program = Program(source.state, len(dtypes), len(dtypes))
        cond = _part(program, source.functions[0], dtypes, [np.bool_])
        body = _part(program, source.functions[1], dtypes, dtypes)
        self._verdict, self._results = cond.fetches[0], body.fetches
        fixed = {i for i, slot in enumerate(self._results) if slot == i}
        program.constants.update(
            (i, x) for i, x in source.constants.items() if i in fixed
        )
        self._renewed = fixed - source.steady - program.constants.keys()
        fold(cond)
        fold(body)
        fixed.update(program.constants)
        hoisted = _part_of(program, _hoist([cond, body], fixed), [])
        program.steady.update(fixed)
        self._scan: Scan | None = None
        with contextlib.suppress(Unsupported):
            self._scan = Scan(cond, body, dtypes)
        for part in hoisted, cond, body:
            part.slot_count = program.slot_count
            part.fetches = [*part.fetches, *range(len(dtypes)), *fixed]
            for improve in settle, loop, fuse:
                improve(part)
        self.hoisted, self._cond, self._body = map(Schedule, (hoisted, cond, body))

    def run(self, function: object, arrays: Sequence[Array], _: object) -> list[Array]:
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


def _part(
    program: Program, function: object, takes: Sequence[Any], gives: Sequence[Any]
) -> Program:
    found = lowered(program, function, range(len(takes)), (takes, gives))
    if found is None:
        raise Unsupported
    program.steps, program.fetches = found
    inline(program)
    return _part_of(program, program.steps, program.fetches)


def _part_of(program: Program, steps: list[Step], fetches: list[int]) -> Program:
    """It shares the constants, the steady slots and the assumptions."""
    return dataclasses.replace(program, steps=steps, fetches=fetches)


def _hoist(parts: Sequence[Program], fixed: set[int]) -> list[Step]:
    """Takes out the steps that read only `fixed` slots, and adds theirs to those."""
    has_effects = not all(is_quiet(step) for part in parts for step in part.steps)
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
