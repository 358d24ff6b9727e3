"""The loop over elements: copies, chains of arithmetic, and reductions of rows.

It works a row at a time. A formula that reduces the row, as in a layer norm or a
softmax, makes a pass for each reduction while the row is in the cache.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.loops.formulas import (
    COPY,
    OPERAND,
    Formula,
    evaluate,
)
from opwright.runtime.jit.loops.tasks import (
    Task,
    ceil_div,
    even_part,
    read_arguments,
)
from opwright.runtime.jit.loops.transposes import transpose
from opwright.runtime.jit.primitives import REDUCTIONS
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.values import Pointer, Value
from opwright.runtime.jit.views import (
    Sizes,
    View,
    largest_divisor,
    merged,
    offsets,
)

_CHUNK = 2**13  # elements
_TOGETHER = 4  # vectors, whose long chains of steps then overlap
_REPEATED, _ADJACENT, _STRIDED = range(3)


def copy(source: View, target: View) -> list[Task]:
    """Writes `source`, broadcast, into `target`."""
    task = transpose(source.broadcast(target.shape), target)
    return [task] if task else compute(COPY, [source], target, target.shape)


def compute(
    formula: Formula, operands: Sequence[View], output: View, shape: Sizes
) -> list[Task]:
    """Applies `formula` to operands that broadcast to `shape`.

    The output has that shape too or, if the last term is a reduction, rows of one.
    """
    reduces = any(term.function in REDUCTIONS for term in formula)
    views = [view.broadcast(shape) for view in (output, *operands)]
    sizes, strides = _axes(shape, [view.strides for view in views], reduces)
    lanes = processor().lanes
    tasks: list[Task] = []
    if not reduces and sizes[-1] < 2 * lanes <= sizes[-2] and formula != COPY:
        views, tasks = _with_long_rows(views, sizes, strides)
        sizes, strides = _axes(views[0].shape, [v.strides for v in views], reduces)
    *outer, middle, width = sizes
    starts = np.stack([offsets(tuple(outer), each[:-2]) for each in strides], 1)
    rows = math.prod(sizes[:-1])
    columns = width if reduces else min(width, _CHUNK)
    height = even_part(rows, _CHUNK // columns)
    arguments: list[View | int] = [
        View.of(starts),
        rows,
        middle,
        width,
        height,
        columns,
    ]
    for view, steps in zip(views, strides, strict=True):
        arguments += [view.checked(), *steps[-2:]]
    layouts = tuple(each[-1] if each[-1] in (0, 1) else _STRIDED for each in strides)
    loop = _elements(formula, layouts[1:], lanes)
    chunks = ceil_div(rows, height) * ceil_div(width, columns)
    return [*tasks, Task(loop, chunks, arguments)]


def _axes(
    shape: Sizes, strides: Sequence[Sizes], reduces: bool
) -> tuple[Sizes, list[Sizes]]:
    """At least two axes. Along the last, the output's elements are adjacent."""
    if reduces:
        sizes, steps = merged(shape[:-1], [each[:-1] for each in strides])
        rows = zip(steps, strides, strict=True)
        return (*sizes, shape[-1]), [(*each, own[-1]) for each, own in rows]
    sizes, steps = merged(shape, strides)
    if steps[0][-1] != 1:
        return (*sizes, 1), [(*each, 1) for each in steps]
    return (1, *sizes), [(0, *each) for each in steps]


def _with_long_rows(
    views: Sequence[View], sizes: Sizes, strides: Sequence[Sizes]
) -> tuple[list[View], list[Task]]:
    """Repeats what is the same in each short row, such as an image's mean colour."""
    longer, tasks = [], []
    height = largest_divisor(sizes[-2], 512)
    shape = (*sizes[:-2], sizes[-2] // height, height, sizes[-1])
    for view, (*outer, down, along) in zip(views, strides, strict=True):
        view = view._replace(shape=shape, strides=(*outer, down * height, down, along))
        if along and not any(view.strides[:-1]):
            block = View.new(shape[-2:])
            tasks += copy(view._replace(shape=block.shape, strides=(0, along)), block)
            view = block.broadcast(shape)
        longer.append(view)
    return longer, tasks


@machine_code
def _elements(formula: Formula, layouts: tuple[int, ...], lanes: int) -> Code:
    code = Code()
    arguments, chunk = read_arguments(code), code.parameters[1]
    starts, rows, middle, width, height, columns = itertools.islice(arguments, 6)
    views = [list(itertools.islice(arguments, 3)) for _ in range(1 + len(layouts))]
    widths = (lanes, 1) if _STRIDED in layouts else (_TOGETHER * lanes, lanes, 1)
    parts = (width + columns - 1) // columns
    top, left = chunk // parts * height, chunk % parts * columns
    bottom, right = (top + height).at_most(rows), (left + columns).at_most(width)
    with code.range(top // middle, (bottom - 1) // middle + 1) as block:
        table, first = code.words_at(starts) + block * len(views), block * middle
        bases = [code.floats_at(v[0]) + table[i] for i, v in enumerate(views)]
        with code.range(
            (top - first).at_least(0), (bottom - first).at_most(middle)
        ) as row:
            output, *operands = [
                base + row * view[1] for base, view in zip(bases, views, strict=True)
            ]

            def load(column: Value, count: int, number: int) -> Value:
                start, stride = operands[number], views[number + 1][2]
                if layouts[number] == _REPEATED:
                    return start.splat(count)
                if layouts[number] == _ADJACENT:
                    return (start + column).load(count)
                return (start + column * stride).gather(count, stride)

            _Row(code, formula, load, output, (left, right), widths).write(layouts)
    return code


class _Row:
    """Writes the passes over one row."""

    def __init__(
        self,
        code: Code,
        formula: Formula,
        load: Callable[[Value, int, int], Value],
        output: Pointer,
        span: tuple[Value, Value],
        widths: Sequence[int],
    ) -> None:
        self._code, self._formula, self._load = code, formula, load
        self._output, self._span, self._widths = output, span, widths
        self._uniform: dict[int, Value] = {}  # terms with one value for the whole row
        self._parked: int | None = None  # a term that waits in the output row

    def write(self, layouts: Sequence[int]) -> None:
        last = len(self._formula) - 1
        for index, (function, arguments) in enumerate(self._formula):
            if function in REDUCTIONS:
                self._uniform[index] = self._reduce(index)
            elif (
                layouts[arguments[0]] == _REPEATED
                if function == OPERAND
                else all(each in self._uniform for each in arguments)
            ):
                load = functools.partial(self._load, self._span[0], 1)
                evaluate(self._formula, index, self._uniform, load)
        if self._formula[last].function in REDUCTIONS:
            self._output.store(self._uniform[last])
            return
        widest, lanes = self._widths[0], self._widths[-2]
        places = self._code.covering(*self._span, lanes, widest // lanes)
        if self._parked is not None:  # which each store overwrites
            places = self._code.across(*self._span, *self._widths)
        for column, count in places:
            (self._output + column).store(self._term(last, column, count))

    def _term(self, index: int, column: Value, count: int) -> Value:
        known = {i: each.shuffled([0] * count) for i, each in self._uniform.items()}
        if self._parked is not None:
            known[self._parked] = (self._output + column).load(count, is_fixed=False)
        load = functools.partial(self._load, column, count)
        return evaluate(self._formula, index, known, load)

    def _reduce(self, index: int) -> Value:
        code = self._code
        function, (source,) = self._formula[index]
        start, combine = REDUCTIONS[function]
        totals = {n: Variable(code, code.vector(start, n)) for n in self._widths}
        parks = self._formula[source].function != OPERAND and (
            self._formula[-1].function not in REDUCTIONS
            and any(
                term.function != OPERAND and source in term.arguments
                for term in self._formula[index + 1 :]
            )
        )
        for column, count in code.across(*self._span, *self._widths):
            value = self._term(source, column, count)
            totals[count].value = combine(totals[count].value, value)
            if parks:
                (self._output + column).store(value)
        if parks:
            self._parked = source
        total = totals[self._widths[0]].value
        while half := total.lanes // 2:
            halves = (list(range(first, first + half)) for first in (0, half))
            total = combine(*map(total.shuffled, halves))
            if half in totals:
                total = combine(total, totals[half].value)
        return total
