"""A task is a loop and its arguments, cut into chunks that any thread may take.

The loop is a function of the address of its arguments and the number of a chunk. No
result depends on how the work is cut, so none depends on the number of threads.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opwright.runtime.jit.code import Code
from opwright.runtime.jit.values import Value
from opwright.runtime.jit.views import View


class Task(NamedTuple):
    """An argument that is a view reaches the loop as its address."""

    loop: int
    chunks: int
    arguments: Sequence[View | int]


def read_arguments(code: Code) -> Iterator[Value]:
    """Each of a task's arguments in turn, inside its loop."""
    table, index = code.words_at(code.parameters[0]), 0
    while True:
        yield table[index]
        index += 1


def ceil_div(size: int, part: int) -> int:
    return -(-size // part)


def even_part(size: int, most: int) -> int:
    """The length, up to `most` and at least 1, that cuts `size` into like parts."""
    return ceil_div(size, ceil_div(size, max(most, 1)))
