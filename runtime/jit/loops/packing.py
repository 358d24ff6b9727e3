"""Lays out the right matrix of a matmul in panels, as the GEMM microkernel reads it."""

import math
from typing import NamedTuple

from opwright.runtime.jit.code import Code, machine_code
from opwright.runtime.jit.loops.tasks import (
    Arguments,
    Index,
    Task,
    even_part,
    index_arguments,
)
from opwright.runtime.jit.loops.transposes import transposed
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.sizes import ceil_div, deferred, same, typical
from opwright.runtime.jit.values import Width
from opwright.runtime.jit.views import View, merged

_CHUNK = 2**13  # elements
_BY_ROWS, _BY_SQUARES, _BY_ELEMENTS = range(3)


class Panels(NamedTuple):
    """A batch of matrices as `(*batch, panel, term, column)`."""

    view: View
    is_packed: bool
    """Whether each panel is contiguous."""


def in_place(right: View, width: int) -> Panels:
    """Views `(*batch, terms, columns)`, with contiguous rows, as whole panels."""
    *batch, terms, columns = right.shape
    shape = (*batch, columns // width, terms, width)
    strides = (*right.strides[:-2], width, *right.strides[-2:])
    is_packed = same(right.strides[-2], width)
    return Panels(right._replace(shape=shape, strides=strides), is_packed)


def pack(right: View, width: int) -> tuple[View, Task]:
    """Copies `(*batch, terms, columns)` into panels. The last may not be full."""
    *batch, terms, columns = right.shape
    packed = View.new((*batch, ceil_div(columns, width), terms, width))
    down, along = right.strides[-2:]
    lanes, method = processor().lanes, _BY_ELEMENTS
    if same(along, 1):
        method = _BY_ROWS
    elif same(down, 1) and typical(terms, 0) >= lanes:
        method = _BY_SQUARES
    count = math.prod(packed.shape[:-2])
    together, chunks = _chunks(count, terms * width)
    sizes, strides = merged(tuple(batch), [right.strides[:-2]])
    arguments = right.checked(), packed, down, along, terms, columns, count, together
    loop = _pack(method, right.buffer.dtype.name, width, lanes)
    return packed, Task(loop, chunks, [*arguments, *index_arguments(sizes, *strides)])


@deferred
def _chunks(panels: int, size: int) -> tuple[int, int]:
    together = even_part(panels, _CHUNK // size)
    return together, ceil_div(panels, together)


@machine_code
def _pack(method: int, dtype: str, width: int, lanes: int) -> Code:
    code = Code()
    words, chunk = Arguments(code), code.parameters[1]
    source, target = map(code.elements_at, words.take(2), (dtype, "float32"))
    down, along, terms, columns, count, together = words.take(6)
    index, across = Index(code, words, 1), (columns + width - 1) // width
    with code.range(chunk * together, ((chunk + 1) * together).at_most(count)) as panel:
        matrix, left = (
            source + index.offsets(panel // across)[0],
            panel % across * width,
        )
        written = target + panel * terms * width
        if method == _BY_SQUARES:
            with (
                code.range(0, width, lanes) as place,
                code.range(0, terms, lanes) as top,
            ):
                top = top.at_most(terms - lanes)
                chosen = ((left + place + i).at_most(columns - 1) for i in range(lanes))
                square = [(matrix + each * along + top).load(lanes) for each in chosen]
                for row, vector in enumerate(transposed(square)):
                    (written + (top + row) * width + place).store(vector)
        else:
            with code.range(0, terms) as term:
                for lane in range(0, width, lanes):
                    column = (left + lane).at_most(columns - 1)
                    read = matrix + term * down + column * along
                    part = Width(lanes, (columns - column).at_most(lanes))
                    is_row = method == _BY_ROWS
                    vector = read.load(part) if is_row else read.gather(part, along)
                    (written + term * width + lane).store(vector)
    return code
