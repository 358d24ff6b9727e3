"""Turns lazy tensors into the tasks of a program."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.runtime.compute.native.executable import Derived, Executable
from opwright.runtime.compute.native.grouping import Group, grouped
from opwright.runtime.compute.native.loops import elements, stencils, tiles
from opwright.runtime.compute.native.loops.formulas import AS_PRODUCED, Ending, ending
from opwright.runtime.compute.native.loops.tasks import Task
from opwright.runtime.compute.native.tensors import (
    Joined,
    Lazy,
    Padded,
    Product,
    Reshaped,
    Slid,
    Source,
    Strided,
)
from opwright.runtime.compute.native.views import Buffer, Sizes, View

# Up to this many rows, packing the right factor costs more than it saves.
_FEW_ROWS = 12


def schedule(inputs: Sequence[Source], outputs: Sequence[Lazy]) -> Executable:
    """The program that gives `outputs`, each in an array of its own."""
    scheduler = _Scheduler()
    for unit in grouped(outputs):
        scheduler.add(unit)
    results = [scheduler.result(x) for x in outputs]
    sources = [x.view.buffer for x in inputs]
    return Executable(scheduler.tasks, sources, results, scheduler.derived)


class _Scheduler:
    def __init__(self) -> None:
        self.tasks: list[Task] = []
        self.derived: list[Derived] = []
        self._views: dict[Lazy, View] = {}
        self._unclaimed: set[Buffer] = set()  # those that may yet become an output

    def add(self, unit: Lazy | Group) -> None:
        x = unit.root if isinstance(unit, Group) else unit
        if isinstance(unit, Source):
            self._views[x] = unit.view
        elif isinstance(unit, Strided):
            self._views[x] = unit.restride(self._views[x.inputs[0]])
        elif isinstance(unit, Reshaped):
            self._views[x] = _reshaped(self._views[x.inputs[0]], x.shape, self.tasks)
        else:
            self._views[x] = output = View.new(x.shape)
            self._unclaimed.add(output.buffer)
            self._compute(unit, output)

    def result(self, x: Lazy) -> View:
        view = self._views[x]
        if view.buffer in self._unclaimed and view.is_whole:
            self._unclaimed.remove(view.buffer)
            return view
        return _copied(view, self.tasks)

    @functools.singledispatchmethod
    def _compute(self, unit: Any, output: View) -> None:
        raise NotImplementedError(unit)

    @_compute.register
    def _(self, group: Group, output: View) -> None:
        if group.producer and group.produced:
            formula, operands = group.formula(with_producer=True)
            views = [self._views[x] for x in operands]
            if fused := ending(formula, views, output, _matrix(group.producer)):
                self._produce(group.producer, fused)
                return
            self._views[group.produced] = apart = View.new(group.shape)
            self._compute(group.producer, apart)
        formula, operands = group.formula(with_producer=False)
        views = [self._views[x] for x in operands]
        self.tasks += elements.compute(formula, views, output, group.shape)

    @_compute.register
    def _(self, x: Product | Slid, output: View) -> None:
        plain = ending(AS_PRODUCED, [], output, _matrix(x))
        assert plain is not None
        self._produce(x, plain)

    @_compute.register
    def _(self, x: Joined, output: View) -> None:
        start = 0
        for part in x.inputs:
            length = part.shape[x.axis]
            place = output.sliced(x.axis, start, length)
            self.tasks += elements.copy(self._views[part], place)
            start += length

    @_compute.register
    def _(self, x: Padded, output: View) -> None:
        (inner,), zero = x.inputs, View.of(np.zeros((), np.float32))
        for axis, (before, after) in enumerate(x.amounts):
            size = inner.shape[axis]
            for start, length in (0, before), (before + size, after):
                if length:
                    self.tasks += elements.copy(
                        zero, output.sliced(axis, start, length)
                    )
            output = output.sliced(axis, before, size)
        self.tasks += elements.copy(self._views[inner], output)

    def _produce(self, x: Product | Slid, end: Ending) -> None:
        first, *others = (self._views[each] for each in x.inputs)
        if isinstance(x, Product):
            task = self._multiply(x, first, others[0], end)
        else:
            if first.strides[-1] != 1 or min(first.strides) < 0:
                first = _copied(first, self.tasks)
            weights = others[0] if others else first
            if others and not weights.is_whole:
                weights = _copied(weights, self.tasks)
            task = stencils.slide(first, x.stencil, weights, end)
        self.tasks.append(task)

    def _multiply(self, x: Product, left: View, right: View, end: Ending) -> Task:
        rows = math.prod(left.shape[x.batch : len(left.shape) - x.summed])
        terms = math.prod(right.shape[x.batch : x.batch + x.summed])
        shape = (*right.shape[: x.batch], terms, x.columns)
        if rows <= _FEW_ROWS and not right.buffer.is_steady:
            tile = tiles.best_tile(rows, x.columns, whole_panels=True)
            matrices = right.reshaped(shape)
            if tile and matrices and (panels := tiles.in_place(matrices, tile)):
                return tiles.multiply(left, panels, x.summed, x.columns, tile, end)
        tile = tiles.best_tile(rows, x.columns)
        assert tile is not None
        if (
            rows > 1
            and x.columns > 2 * tile.columns
            and math.prod(left.shape) <= left.buffer.size
        ):
            left, copying = tiles.in_strips(left, x.summed)
            self.tasks += copying
        tasks: list[Task] = []
        packed, packing = tiles.pack(_reshaped(right, shape, tasks), tile)
        if right.buffer.is_steady:
            recipe = right[1:], packed.shape
            self.derived.append(Derived(packed, right.buffer, recipe, tasks + packing))
        else:
            self.tasks += tasks + packing
        panels = tiles.Panels(packed, is_packed=True)
        return tiles.multiply(left, panels, x.summed, x.columns, tile, end)


def _matrix(x: Product | Slid) -> tuple[int, int]:
    return x.size // x.columns, x.columns


def _copied(view: View, tasks: list[Task]) -> View:
    copy = View.new(view.shape)
    tasks += elements.copy(view, copy)
    return copy


def _reshaped(view: View, shape: Sizes, tasks: list[Task]) -> View:
    return view.reshaped(shape) or View.new(shape)._replace(
        buffer=_copied(view, tasks).buffer
    )
