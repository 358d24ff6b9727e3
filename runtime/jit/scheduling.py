"""Turns lazy tensors into the tasks of an executable."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from opwright.runtime.compute.compiled import may_run_generated_code
from opwright.runtime.jit.code import Code, machine_code
from opwright.runtime.jit.executable import Executable, Prepacked
from opwright.runtime.jit.fusion import FusionGroup, fuse
from opwright.runtime.jit.loops import (
    elementwise,
    gemm,
    packing,
    reductions,
    rfft,
    stencils,
    winograd,
)
from opwright.runtime.jit.loops.formulas import (
    AS_PRODUCED,
    BoundEpilogue,
    bind_epilogue,
)
from opwright.runtime.jit.loops.tasks import Arguments, Task
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.sizes import (
    Unsupported,
    is_static,
    same,
    traced_value,
    typical,
)
from opwright.runtime.jit.tensors import (
    RFFT,
    Concatenated,
    Lazy,
    Leaf,
    Matmul,
    Padded,
    Producer,
    Reduction,
    Reshaped,
    SizeValue,
    Stencil,
    Strided,
)
from opwright.runtime.jit.views import FLOAT32, Buffer, Sizes, View

# Up to this many rows, packing the right matrix in every run costs more than it saves.
_FEW_ROWS = 12


def schedule(
    inputs: Sequence[Leaf],
    outputs: Sequence[Lazy],
    dtypes: Sequence[np.dtype[Any]] | None = None,
) -> Executable:
    """Compiles what gives `outputs`, each in its own array: float32 by default."""
    if not may_run_generated_code():
        raise Unsupported("the system denies executable memory")
    dtypes = dtypes or [FLOAT32] * len(outputs)
    originals = (x.inputs[0] if isinstance(x, Reshaped) else x for x in outputs)
    scheduler = _Scheduler(dict(zip(originals, dtypes, strict=True)))
    for unit in fuse(outputs):
        scheduler.add(unit)
    results = list(map(scheduler.result, outputs, dtypes))
    sources = [x.view.buffer for x in inputs]
    return Executable(scheduler.tasks, sources, results, scheduler.prepacked)


def can_convert(dtype: np.dtype[Any]) -> bool:
    """Whether this processor's code can load, store and round to `dtype`."""
    return dtype != np.float16 or processor().converts_float16


class _Scheduler:
    def __init__(self, stored_as: dict[Lazy, np.dtype[Any]]) -> None:
        self.tasks: list[Task] = []
        self.prepacked: list[Prepacked] = []
        self._stored_as = stored_as
        self._views: dict[Lazy, View] = {}
        self._unclaimed: set[Buffer] = set()  # those that may yet become an output

    def add(self, unit: Lazy | FusionGroup) -> None:
        x = unit.root if isinstance(unit, FusionGroup) else unit
        if isinstance(unit, Leaf):
            self._views[x] = unit.view
        elif isinstance(unit, Strided):
            self._views[x] = unit.restride(self._views[x.inputs[0]])
        elif isinstance(unit, Reshaped):
            self._views[x] = _reshaped(self._views[x.inputs[0]], x.shape, self.tasks)
        else:
            dtype = self._stored_as.get(x, FLOAT32)
            self._views[x] = output = View.new(x.shape, dtype=dtype)
            self._unclaimed.add(output.buffer)
            self._compute(unit, output)

    def result(self, x: Lazy, dtype: np.dtype[Any]) -> View:
        view = self._views[x]
        is_usable = view.is_whole and view.buffer.dtype == dtype
        if is_usable and view.buffer in self._unclaimed:
            self._unclaimed.remove(view.buffer)
            return view
        return _copied(view, self.tasks, dtype)

    @functools.singledispatchmethod
    def _compute(self, unit: Any, output: View) -> None:
        raise NotImplementedError(unit)

    @_compute.register
    def _(self, group: FusionGroup, output: View) -> None:
        if group.producer and group.produced:
            formula, operands = group.formula(with_producer=True)
            views = [self._views[x] for x in operands]
            if fused := bind_epilogue(formula, views, output, _matrix(group.producer)):
                self._produce(group.producer, fused)
                return
            self._views[group.produced] = apart = View.new(group.shape)
            self._compute(group.producer, apart)
        formula, operands = group.formula(with_producer=False)
        views = [self._views[x] for x in operands]
        self.tasks += elementwise.compute(formula, views, output, group.shape)

    @_compute.register
    def _(self, x: Producer, output: View) -> None:
        plain = bind_epilogue(AS_PRODUCED, [], output, _matrix(x))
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
                    border = output.sliced(axis, start, length)
                    self.tasks += elementwise.copy(zero, border)
            output = output.sliced(axis, before, size)
        self.tasks += elementwise.copy(self._views[inner], output)

    @_compute.register
    def _(self, x: Reduction, output: View) -> None:
        view = self._views[x.inputs[0]]
        if not same(view.strides[1 if same(view.shape[2], 1) else 2], 1):
            view = _copied(view, self.tasks)
        self.tasks += reductions.reduce(x.function, view, output)

    @_compute.register
    def _(self, x: RFFT, output: View) -> None:
        rows = self._with_float32_rows(self._views[x.inputs[0]])
        self.tasks.append(rfft.transform(rows, output))

    @_compute.register
    def _(self, x: SizeValue, output: View) -> None:
        loop = _size_value(output.buffer.dtype.name)
        self.tasks.append(Task(loop, 1, [output, x.number]))

    def _produce(self, x: Producer, epilogue: BoundEpilogue) -> None:
        first, *others = (self._views[each] for each in x.inputs)
        if isinstance(x, Matmul):
            if first.buffer.dtype != FLOAT32:
                first = self._widened(x.inputs[0])
            task = self._multiply(x, first, others[0], epilogue)
            self.tasks.append(task)
            return
        images = self._with_float32_rows(first)
        if isinstance(x, Stencil):
            weights = others[0] if others else images
            if others and not (weights.is_whole and weights.buffer.dtype == FLOAT32):
                weights = self._prepared(weights, "float32", _copied)
            self.tasks.append(stencils.slide(images, x, weights, epilogue))
            return
        (filter,), width = others, gemm.panel_width(x.columns)

        def pack(filter: View, tasks: list[Task]) -> View:
            matrices, transforming = winograd.transformed_filter(filter)
            tasks += transforming
            return _packed(matrices, tasks, width)

        panels = packing.Panels(self._prepared(filter, ("winograd", width), pack), True)
        lengths = x.shape[1:3]
        self.tasks += winograd.convolve(
            images, filter, panels, x.before, lengths, epilogue
        )

    def _multiply(
        self, x: Matmul, left: View, right: View, epilogue: BoundEpilogue
    ) -> Task:
        rows = math.prod(left.shape[x.batch : len(left.shape) - x.summed])
        terms = math.prod(right.shape[x.batch : x.batch + x.summed])
        shape, columns = (*right.shape[: x.batch], terms, x.columns), x.columns
        width, matrices = gemm.panel_width(columns), right.reshaped(shape)
        microkernel = gemm.best_microkernel(rows, columns, None)
        if microkernel and matrices and _suits_reading_in_place(matrices, rows, width):
            panels = packing.in_place(matrices, microkernel.columns)
            return gemm.multiply(left, panels, x.summed, columns, microkernel, epilogue)
        is_compact = is_static(size := math.prod(left.shape), left.buffer.size) and (
            size <= left.buffer.size
        )
        if is_compact and not same(rows, 1) and typical(columns, 0) > 2 * width:
            left, copying = gemm.in_strips(left, x.summed)
            self.tasks += copying

        def pack(right: View, tasks: list[Task]) -> View:
            return _packed(_reshaped(right, shape, tasks), tasks, width)

        panels = packing.Panels(self._prepared(right, (shape, width), pack), True)
        microkernel = gemm.best_microkernel(rows, columns, width)
        assert microkernel is not None
        return gemm.multiply(left, panels, x.summed, columns, microkernel, epilogue)

    def _prepared(
        self, source: View, recipe: Hashable, make: Callable[[View, list[Task]], View]
    ) -> View:
        """What `make` makes of `source`: only once if that is invariant."""
        if not _is_prepackable(source):
            return make(source, self.tasks)
        tasks: list[Task] = []
        view = make(source, tasks)
        self.prepacked.append(
            Prepacked(view, source.buffer, (source[1:], recipe), tasks)
        )
        return view

    def _widened(self, x: Lazy) -> View:
        """`x` as float32. Windows overlap, so it is what they view that is copied."""
        if isinstance(x, Strided) and traced_value(x.size) > traced_value(
            x.inputs[0].size
        ):
            return x.restride(self._widened(x.inputs[0]))
        return _copied(self._views[x], self.tasks)

    def _with_float32_rows(self, view: View) -> View:
        """`view`, or a copy if it is not float32, with contiguous rows, in order."""
        is_usable = view.buffer.dtype == FLOAT32 and same(view.strides[-1], 1)
        if is_usable and all(stride >= 0 for stride in view.strides):
            return view
        return _copied(view, self.tasks)


def _is_prepackable(view: View) -> bool:
    numbers = *view.shape, *view.strides, view.offset
    return view.buffer.is_invariant and is_static(*numbers)


def _suits_reading_in_place(right: View, rows: int, width: int) -> bool:
    is_usable = right.buffer.dtype == FLOAT32 and same(right.strides[-1], 1)
    is_one_panel = same(right.strides[-2], width)
    has_few_rows = typical(rows, _FEW_ROWS + 1) <= _FEW_ROWS
    return is_usable and (has_few_rows or is_one_panel) and not _is_prepackable(right)


def _matrix(x: Producer) -> tuple[int, int]:
    return x.size // x.columns, x.columns


def _packed(matrices: View, tasks: list[Task], width: int) -> View:
    packed, task = packing.pack(matrices, width)
    tasks.append(task)
    return packed


def _copied(view: View, tasks: list[Task], dtype: np.dtype[Any] = FLOAT32) -> View:
    copy = View.new(view.shape, dtype=dtype)
    tasks += elementwise.copy(view, copy)
    return copy


def _reshaped(view: View, shape: Sizes, tasks: list[Task]) -> View:
    return view.reshaped(shape) or View.new(shape)._replace(
        buffer=_copied(view, tasks).buffer
    )


@machine_code
def _size_value(dtype: str) -> Code:
    code = Code()
    address, size = Arguments(code).take(2)
    code.elements_at(address, dtype).store(size.splat_as_float64(1))
    return code
