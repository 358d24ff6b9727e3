"""The loop over elements: copies, fused formulas, and reductions of rows.

It works a row at a time. A formula that reduces the row, as in a layer norm or a
softmax, makes a pass for each reduction while the row is in the cache.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from opwright.runtime.jit.code import Code, machine_code
from opwright.runtime.jit.loops.formulas import COPY, OPERAND, Formula, evaluate
from opwright.runtime.jit.loops.reductions import Accumulator
from opwright.runtime.jit.loops.tasks import (
    Arguments,
    Index,
    Task,
    even_part,
    index_arguments,
)
from opwright.runtime.jit.loops.transposes import transpose
from opwright.runtime.jit.primitives import REDUCTIONS
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.sizes import ceil_div, deferred, same, typical
from opwright.runtime.jit.values import Pointer, Value, Width
from opwright.runtime.jit.views import Sizes, View, merged

_CHUNK = 2**13  # elements
_TOGETHER = 4  # vectors, whose long chains of instructions then overlap
_JOINED_ROWS = 128
_NARROW, _TALL = 4, 32  # rows this short and this many are done column by column
_REPEATED, _ADJACENT, _STRIDED = range(3)


class _Rows(NamedTuple):
    """Blocks of `shape[-2]` rows. The last row of each has only `last` elements."""

    views: list[View]
    shape: Sizes
    strides: list[Sizes]
    last: int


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
    views = [view.broadcast(shape).checked() for view in (output, *operands)]
    rows = _as_rows(views, shape, reduces)
    tasks: list[Task] = []
    if not reduces and formula != COPY:
        rows, tasks = _with_long_rows(rows)
    together = 1  # rows that a chunk should not separate
    if not reduces and _is_narrow(rows):
        # The vectors then run down the columns, and the loop takes those in turn.
        rows, together = _transposed(rows), rows.shape[-1]
    *outer, middle, width = rows.shape
    count = math.prod(rows.shape[:-1])
    height, columns, chunks = _chunks(count, width, reduces, together)
    arguments: list[View | int] = [count, middle, width, rows.last, height, columns]
    layouts = []
    for view, (*_, down, along) in zip(rows.views, rows.strides, strict=True):
        arguments += [view, down, along]
        layouts.append(along if same(along, 0) or same(along, 1) else _STRIDED)
    arguments += index_arguments(tuple(outer), *(each[:-2] for each in rows.strides))
    dtypes = tuple(view.buffer.dtype.name for view in rows.views)
    loop = _elements(formula, tuple(layouts), dtypes, processor().lanes)
    return [*tasks, Task(loop, chunks, arguments)]


@deferred
def _chunks(
    rows: int, width: int, reduces: bool, together: int
) -> tuple[int, int, int]:
    """The rows and the columns of a chunk, and how many there are."""
    columns = width if reduces else min(width, _CHUNK // together)
    height = together * even_part(rows // together, _CHUNK // (columns * together))
    return height, columns, ceil_div(rows, height) * ceil_div(width, columns)


def _as_rows(views: list[View], shape: Sizes, reduces: bool) -> _Rows:
    """The views with the fewest axes, and at least two."""
    strides = [view.strides for view in views]
    if reduces:
        sizes, steps = merged(shape[:-1], [each[:-1] for each in strides])
        steps = [(*each, own[-1]) for each, own in zip(steps, strides, strict=True)]
        return _Rows(views, (*sizes, shape[-1]), steps, shape[-1])
    sizes, steps = merged(shape, strides)
    if len(sizes) == 1:
        sizes, steps = (1, *sizes), [(0, *each) for each in steps]
    return _Rows(views, sizes, steps, sizes[-1])


def _is_narrow(rows: _Rows) -> bool:
    *_, height, width = rows.shape
    return typical(width, _NARROW + 1) <= _NARROW and typical(height, _TALL) >= _TALL


def _transposed(rows: _Rows) -> _Rows:
    shape, *strides = ((*x[:-2], x[-1], x[-2]) for x in (rows.shape, *rows.strides))
    return _Rows(rows.views, shape, strides, shape[-1])


def _with_long_rows(rows: _Rows) -> tuple[_Rows, list[Task]]:
    """Joins short rows, repeating what is the same in each, such as a mean colour."""
    *outer, height, width = rows.shape
    shortest = 2 * processor().lanes
    is_short = typical(width, shortest) < shortest
    if not is_short or typical(height, _JOINED_ROWS) < _JOINED_ROWS:
        return rows, []
    views, strides, tasks = [], [], []
    for view, (*steps, down, along) in zip(rows.views, rows.strides, strict=True):
        if same(down, along * width):
            strides.append((*steps, down * _JOINED_ROWS, along))
        elif all(same(step, 0) for step in (*steps, down)):
            repeated = view._replace(shape=(_JOINED_ROWS, width), strides=(0, along))
            view = View.new(repeated.shape)
            tasks += copy(repeated, view)
            strides.append((*steps, 0, 1))
        else:
            return rows, []
        views.append(view)
    shape = (*outer, ceil_div(height, _JOINED_ROWS), _JOINED_ROWS * width)
    return (
        _Rows(views, shape, strides, ((height - 1) % _JOINED_ROWS + 1) * width),
        tasks,
    )


@machine_code
def _elements(
    formula: Formula, layouts: tuple[int, ...], dtypes: tuple[str, ...], lanes: int
) -> Code:
    code = Code()
    words, chunk = Arguments(code), code.parameters[1]
    rows, middle, width, last, height, columns = words.take(6)
    addresses, downs, alongs = zip(*(words.take(3) for _ in dtypes), strict=True)
    starts = list(map(code.elements_at, addresses, dtypes))
    index = Index(code, words, len(dtypes))
    parts = (width + columns - 1) // columns
    top, left = chunk // parts * height, chunk % parts * columns
    bottom = (top + height).at_most(rows)
    with code.range(top // middle, (bottom - 1) // middle + 1) as block:
        first, offsets = block * middle, index.offsets(block)
        lowest, highest = (top - first).at_least(0), (bottom - first).at_most(middle)
        with code.range(lowest, highest) as row:
            output, *operands = [
                start + offset + row * down
                for start, offset, down in zip(starts, offsets, downs, strict=True)
            ]

            def load(column: Value, width: Width, number: int) -> Value:
                start: Pointer = operands[number]
                stride: Value = alongs[number + 1]
                if layouts[number + 1] == _REPEATED:
                    return start.splat(width.lanes)
                if layouts[number + 1] == _ADJACENT:
                    return (start + column).load(width)
                return (start + stride * column).gather(width, stride)

            length = row.equals(middle - 1).select(last, width)
            right = (left + columns).at_most(length).at_least(left)
            together = 1 if _STRIDED in layouts else _TOGETHER
            vectors = functools.partial(code.vectors, left, right, lanes, together)
            passes = _Passes(code, formula, load, vectors, lanes)
            passes.emit_reductions(layouts[1:], output, width, dtypes[0] == "float32")
            if formula[-1].function not in REDUCTIONS:
                for column, part in vectors():
                    result = passes.term(len(formula) - 1, column, part)
                    if layouts[0] == _STRIDED:
                        (output + column * alongs[0]).scatter(result, part, alongs[0])
                    else:
                        (output + column).store(result, part)
    return code


class _Passes:
    """Emits the passes over one row."""

    def __init__(
        self,
        code: Code,
        formula: Formula,
        load: Callable[[Value, Width, int], Value],
        vectors: Callable[[], Iterator[tuple[Value, Width]]],
        lanes: int,
    ) -> None:
        self._code, self._formula, self._load = code, formula, load
        self._vectors, self._lanes = vectors, lanes
        self._uniform: dict[int, Value] = {}  # terms with one value for the whole row
        # A term that a later pass needs again is parked in the output row meanwhile.
        self._parked: tuple[int, Pointer] | None = None

    def emit_reductions(
        self, layouts: Sequence[int], output: Pointer, length: Value, can_park: bool
    ) -> None:
        """Computes the terms that hold for the whole row, and stores a last one."""
        last = len(self._formula) - 1
        for index, (function, arguments) in enumerate(self._formula):
            if function in REDUCTIONS:
                parking = output if can_park and self._is_needed_again(index) else None
                self._uniform[index] = self._reduce(index, length, parking)
            elif (
                layouts[arguments[0]] == _REPEATED
                if function == OPERAND
                else all(each in self._uniform for each in arguments)
            ):
                load = functools.partial(self._load, self._code.word(0), Width(1))
                evaluate(self._formula, index, self._uniform, load)
        if self._formula[last].function in REDUCTIONS:
            output.store(self._uniform[last])

    def term(self, index: int, column: Value, width: Width) -> Value:
        known = {i: x.shuffled([0] * width.lanes) for i, x in self._uniform.items()}
        if self._parked:
            term, row = self._parked
            known[term] = (row + column).load(width, is_invariant=False)
        load = functools.partial(self._load, column, width)
        return evaluate(self._formula, index, known, load)

    def _is_needed_again(self, reduction: int) -> bool:
        formula, (source,) = self._formula, self._formula[reduction].arguments
        if formula[source].function == OPERAND or formula[-1].function in REDUCTIONS:
            return False
        later = formula[reduction + 1 :]
        return any(x.function != OPERAND and source in x.arguments for x in later)

    def _reduce(self, index: int, length: Value, parking: Pointer | None) -> Value:
        function, (source,) = self._formula[index]
        total = Accumulator(self._code, function, self._lanes)
        for column, width in self._vectors():
            total.add(value := self.term(source, column, width), width)
            if parking:
                (parking + column).store(value, width)
        if parking:
            self._parked = source, parking
        return total.result(length, 1).as_float32()
