"""Places the buffers that pass between tasks in one arena, reusing those that died."""

import bisect
import functools
from collections.abc import Container, Sequence

from opwright.runtime.compute.buffer_pool import CACHE_LINE
from opwright.runtime.jit.loops.tasks import Task
from opwright.runtime.jit.sizes import ceil_div, is_static, maximum, traced_value
from opwright.runtime.jit.views import Buffer, View


def plan_memory(
    tasks: Sequence[Task], external: Container[Buffer]
) -> tuple[dict[Buffer, int], int]:
    """The offset of each buffer in the arena, and the arena's size, in bytes.

    Each buffer takes the first gap that fits at the traced sizes, so memory stays warm.
    At other sizes the buffers keep that order, and move apart as far as they must.
    """
    lifetimes: dict[Buffer, list[int]] = {}
    for position, task in enumerate(tasks):
        for each in (*task.arguments, *task.keeps):
            if isinstance(each, View) and each.buffer.content is None:
                lifetimes.setdefault(each.buffer, [position, position])[1] = position
    buffers = [buffer for buffer in lifetimes if buffer not in external]
    lengths = [ceil_div(x.size * x.dtype.itemsize, CACHE_LINE) for x in buffers]
    starts: list[int] = []
    beneath: list[list[int]] = [[] for _ in buffers]  # those that are alive with each
    live: list[tuple[int, int, int]] = []  # the start, the stop and the buffer
    for number, buffer in enumerate(buffers):
        born, start, length = lifetimes[buffer][0], 0, traced_value(lengths[number])
        live = [each for each in live if lifetimes[buffers[each[2]]][1] >= born]
        for other_start, other_stop, _ in live:
            if other_start - start >= length:
                break
            start = other_stop
        for other_start, _, other in live:
            lower, upper = (other, number) if other_start < start else (number, other)
            beneath[upper].append(lower)
        bisect.insort(live, (start, start + length, number))
        starts.append(start)
    if not is_static(*lengths):
        for number in sorted(range(len(buffers)), key=starts.__getitem__):
            implied = {x for lower in beneath[number] for x in beneath[lower]}
            direct = (x for x in beneath[number] if x not in implied)
            starts[number] = _largest([starts[x] + lengths[x] for x in direct])
    covered = set() if is_static(*lengths) else {x for each in beneath for x in each}
    ends = [starts[i] + n for i, n in enumerate(lengths) if i not in covered]
    offsets = {x: start * CACHE_LINE for x, start in zip(buffers, starts, strict=True)}
    return offsets, _largest(ends) * CACHE_LINE


def _largest(sizes: Sequence[int]) -> int:
    return functools.reduce(maximum, dict.fromkeys(sizes), 0)
