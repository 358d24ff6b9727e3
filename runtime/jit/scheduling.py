"""Turns lazy tensors into the tasks of a program."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.runtime.jit.executable import Executable, Prepacked
from opwright.runtime.jit.fusion import Group, fuse
from opwright.runtime.jit.loops import elementwise, gemm, rfft, stencils, winograd
from opwright.runtime.jit.loops.formulas import AS_PRODUCED, BoundEpilogue, ending
from opwright.runtime.jit.loops.tasks import Task
from opwright.runtime.jit.tensors import (
    RFFT,
    Concatenated,
    Lazy,
    Matmul,
    Padded,
    Producer,
    Reshaped,
    Source,
    Strided,
    WinogradConvolution,
)
from opwright.runtime.jit.views import Buffer, Sizes, View

# Up to this many rows, packing the right factor costs more than it saves.
_FEW_ROWS = 12


def schedule(inputs: Sequence[Source], outputs: Sequence[Lazy]) -> Executable:
    """The program that gives `outputs`, each in an array of its own."""
    scheduler = _Scheduler()
    for unit in fuse(outputs):
        scheduler.add(unit)
    results = [scheduler.result(x) for x in outputs]
    sources = [x.view.buffer for x in inputs]
    return Executable(scheduler.tasks, sources, results, scheduler.prepacked)


class _Scheduler:
    def __init__(self) -> None:
        self.tasks: list[Task] = []
        self.prepacked: list[Prepacked] = []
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
        self.tasks += elementwise.compute(formula, views, output, group.shape)

    @_compute.register
    def _(self, x: Producer, output: View) -> None:
        plain = ending(AS_PRODUCED, [], output, _matrix(x))
        assert plain is not None
        self._produce(x, plain)

    @_compute.register
    def _(self, x: Concatenated, output: View) -> None:
        start = 0
        for part in x.inputs:
            length = part.shape[x.axis]
            place = output.sliced(x.axis, start, length)
            self.tasks += elementwise.copy(self._views[part], place)
            start += length

    @_compute.register
    def _(self, x: Padded, output: View) -> None:
        (inner,), zero = x.inputs, View.of(np.zeros((), np.float32))
        for axis, (before, after) in enumerate(x.amounts):
            size = inner.shape[axis]
            for start, length in (0, before), (before + size, after):
                if length:
                    self.tasks += elementwise.copy(
                        zero, output.sliced(axis, start, length)
                    )
            output = output.sliced(axis, before, size)
        self.tasks += elementwise.copy(self._views[inner], output)

    @_compute.register
    def _(self, x: RFFT, output: View) -> None:
        rows = self._views[x.inputs[0]]
        rows = rows if rows.strides[1] == 1 else _copied(rows, self.tasks)
        self.tasks.append(rfft.transform(rows, output))

    def _produce(self, x: Producer, end: BoundEpilogue) -> None:
        first, *others = (self._views[each] for each in x.inputs)
        if isinstance(x, Matmul):
            task = self._multiply(x, first, others[0], end)
            self.tasks.append(task)
            return
        if first.strides[-1] != 1 or min(first.strides) < 0:
            first = _copied(first, self.tasks)
        if isinstance(x, WinogradConvolution):
            self._convolve(x, first, others[0], end)
            return
        weights = others[0] if others else first
        if others and not weights.is_whole:
            weights = _copied(weights, self.tasks)
        self.tasks.append(stencils.slide(first, x.stencil, weights, end))

    def _convolve(
        self, x: WinogradConvolution, images: View, filter: View, end: BoundEpilogue
    ) -> None:
        layer = winograd.Layer(images, filter, x.before, x.shape[1:3])
        panels = self._packed(filter, *layer.weights(), layer.tile)
        self.tasks += layer.tasks(panels, end)

    def _packed(
        self, source: View, right: View, making: list[Task], tile: gemm.Microkernel
    ) -> gemm.Panels:
        """Packs `right`, which is made from `source`: once, if that is invariant."""
        packed, packing = gemm.pack(right, tile)
        if source.buffer.is_invariant:
            recipe = source[1:], packed.shape
            self.prepacked.append(
                Prepacked(packed, source.buffer, recipe, making + packing)
            )
        else:
            self.tasks += making + packing
        return gemm.Panels(packed, is_packed=True)

    def _multiply(self, x: Matmul, left: View, right: View, end: BoundEpilogue) -> Task:
        rows = math.prod(left.shape[x.batch : len(left.shape) - x.summed])
        terms = math.prod(right.shape[x.batch : x.batch + x.summed])
        shape = (*right.shape[: x.batch], terms, x.columns)
        tile, matrices = gemm.best_microkernel(rows, x.columns), right.reshaped(shape)
        is_one_panel = matrices and matrices.strides[-2] == tile.columns
        if (rows <= _FEW_ROWS or is_one_panel) and not right.buffer.is_invariant:
            whole = gemm.best_microkernel(rows, x.columns, whole_panels=True)
            if matrices and (panels := gemm.in_place(matrices, whole)):
                return gemm.multiply(left, panels, x.summed, x.columns, whole, end)
        if (
            rows > 1
            and x.columns > 2 * tile.columns
            and math.prod(left.shape) <= left.buffer.size
        ):
            left, copying = gemm.in_strips(left, x.summed)
            self.tasks += copying
        tasks: list[Task] = []
        panels = self._packed(right, _reshaped(right, shape, tasks), tasks, tile)
        return gemm.multiply(left, panels, x.summed, x.columns, tile, end)


def _matrix(x: Producer) -> tuple[int, int]:
    return x.size // x.columns, x.columns


def _copied(view: View, tasks: list[Task]) -> View:
    copy = View.new(view.shape)
    tasks += elementwise.copy(view, copy)
    return copy


def _reshaped(view: View, shape: Sizes, tasks: list[Task]) -> View:
    return view.reshaped(shape) or View.new(shape)._replace(
        buffer=_copied(view, tasks).buffer
    )
