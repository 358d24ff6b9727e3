"""The copy that exchanges two axes, a square of vectors at a time, in registers."""

import itertools

import numpy as np

from opwright.runtime.jit.code import Code, machine_code
from opwright.runtime.jit.loops.tasks import Task, ceil_div, read_arguments
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.values import Value
from opwright.runtime.jit.views import View, merged, offsets

_CHUNK = 2**13  # elements


def transpose(source: View, target: View) -> Task | None:
    """The copy, if each view's elements are adjacent along a long axis of its own."""
    lanes = processor().lanes
    sizes, (reads, writes) = merged(target.shape, [source.strides, target.strides])
    if 1 not in reads[:-1] or writes[-1] != 1:
        return None
    axis = reads.index(1)
    height, width = sizes[axis], sizes[-1]
    if min(height, width) < lanes:
        return None
    outer, *steps = ((*x[:axis], *x[axis + 1 : -1]) for x in (sizes, reads, writes))
    starts = np.stack([offsets(outer, each) for each in steps], 1)
    squares = len(starts) * ceil_div(height, lanes) * ceil_div(width, lanes)
    views = source.checked(), target.checked(), View.of(starts)
    arguments = *views, reads[-1], writes[axis], height, width, squares
    return Task(_squares(lanes), ceil_div(squares, _CHUNK // lanes**2), arguments)


@machine_code
def _squares(lanes: int) -> Code:
    code = Code()
    words, chunk = read_arguments(code), code.parameters[1]
    source, target = map(code.floats_at, itertools.islice(words, 2))
    starts = code.words_at(next(words))
    read_step, write_step, height, width, squares = itertools.islice(words, 5)
    down, across = ((size + lanes - 1) // lanes for size in (height, width))
    count = _CHUNK // lanes**2
    with code.range(chunk * count, (chunk * count + count).at_most(squares)) as square:
        start = starts + square // (down * across) * 2
        # A square at an edge overlaps the one before.
        top = (square % down * lanes).at_most(height - lanes)
        left = (square // down % across * lanes).at_most(width - lanes)
        read = source + start[0] + left * read_step + top
        written = target + start[1] + top * write_step + left
        vectors = [(read + line * read_step).load(lanes) for line in range(lanes)]
        for line, vector in enumerate(transposed(vectors)):
            (written + line * write_step).store(vector)
    return code


def transposed(vectors: list[Value]) -> list[Value]:
    """Shuffling 2**n vectors like a deck of cards, n times, transposes them."""
    lanes, half = len(vectors), len(vectors) // 2
    riffle = [lane // 2 + lane % 2 * lanes for lane in range(2 * lanes)]
    for _ in range(half.bit_length()):
        vectors = [
            first.shuffled(part, second)
            for first, second in zip(vectors[:half], vectors[half:], strict=True)
            for part in (riffle[:lanes], riffle[lanes:])
        ]
    return vectors
