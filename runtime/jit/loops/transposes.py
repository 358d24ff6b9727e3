"""The copy that exchanges two axes, a square of vectors at a time, in registers."""

import math

from opwright.runtime.jit.code import Code, machine_code
from opwright.runtime.jit.loops.tasks import Arguments, Index, Task, index_arguments
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.sizes import ceil_div, same, typical
from opwright.runtime.jit.values import Value, Width
from opwright.runtime.jit.views import View, merged

_CHUNK = 2**13  # elements


def transpose(source: View, target: View) -> Task | None:
    """The copy, if each view is contiguous along a long axis of its own."""
    lanes = processor().lanes
    sizes, (reads, writes) = merged(target.shape, [source.strides, target.strides])
    axis = next((i for i, step in enumerate(reads[:-1]) if same(step, 1)), None)
    if axis is None or not same(writes[-1], 1):
        return None
    height, width = sizes[axis], sizes[-1]
    if min(typical(height, lanes), typical(width, lanes)) < lanes:
        return None
    outer, *steps = ((*x[:axis], *x[axis + 1 : -1]) for x in (sizes, reads, writes))
    squares = math.prod(outer) * ceil_div(height, lanes) * ceil_div(width, lanes)
    views = source.checked(), target.checked()
    arguments = *views, reads[-1], writes[axis], height, width, squares
    loop = _squares(source.buffer.dtype.name, target.buffer.dtype.name, lanes)
    chunks = ceil_div(squares, _CHUNK // lanes**2)
    return Task(loop, chunks, [*arguments, *index_arguments(outer, *steps)])


@machine_code
def _squares(source_dtype: str, target_dtype: str, lanes: int) -> Code:
    code = Code()
    words, chunk = Arguments(code), code.parameters[1]
    source, target = map(code.elements_at, words.take(2), (source_dtype, target_dtype))
    read_step, write_step, height, width, squares = words.take(5)
    index = Index(code, words, 2)
    down, across = ((size + lanes - 1) // lanes for size in (height, width))
    count = _CHUNK // lanes**2
    with code.range(chunk * count, (chunk * count + count).at_most(squares)) as square:
        read_start, write_start = index.offsets(square // (down * across))
        # A square at an edge overlaps the one before, if there is room.
        top = (square % down * lanes).at_most(height - lanes).at_least(0)
        left = (square // down % across * lanes).at_most(width - lanes).at_least(0)
        read = source + read_start + left * read_step + top
        written = target + write_start + top * write_step + left
        is_whole = (height >= lanes) & (width >= lanes)
        with code.when(is_whole):
            vectors = [(read + line * read_step).load(lanes) for line in range(lanes)]
            for line, vector in enumerate(transposed(vectors)):
                (written + line * write_step).store(vector)
        with code.when(~is_whole), code.range(0, height.at_most(lanes)) as row:
            part = Width(lanes, width.at_most(lanes))
            (written + row * write_step).store(
                (read + row).gather(part, read_step), part
            )
    return code


def transposed(vectors: list[Value]) -> list[Value]:
    """Transposes 2**n vectors, by interleaving their halves n times."""
    lanes, half = len(vectors), len(vectors) // 2
    riffle = [lane // 2 + lane % 2 * lanes for lane in range(2 * lanes)]
    for _ in range(half.bit_length()):
        vectors = [
            first.shuffled(part, second)
            for first, second in zip(vectors[:half], vectors[half:], strict=True)
            for part in (riffle[:lanes], riffle[lanes:])
        ]
    return vectors
