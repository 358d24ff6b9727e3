"""A task is a loop and its arguments, cut into chunks that any worker may run.

The loop takes the address of its arguments and the number of a chunk. No result depends
on how the work is cut, so none depends on the number of threads.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.sizes import same
from opwright.runtime.jit.values import Value
from opwright.runtime.jit.views import Sizes, View

# A task's record starts with its loop, its number of chunks and its own length.
HEADER_WORDS = 3


class Task(NamedTuple):
    """An argument that is a view reaches the loop as its address."""

    loop: int
    chunks: int
    arguments: Sequence[View | int]
    keeps: Sequence[View] = ()
    """Memory that the task does not use, but that must not be reused before it."""


class Arguments:
    """Emits the loads of a task's arguments, in order, inside its loop."""

    def __init__(self, code: Code) -> None:
        self.place = code.words_at(code.parameters[0])

    def __iter__(self) -> "Arguments":
        return self

    def __next__(self) -> Value:
        word, self.place = self.place[0], self.place + 1
        return word

    def take(self, count: int) -> list[Value]:
        return [next(self) for _ in range(count)]


def index_arguments(shape: Sizes, *strides: Sizes) -> list[int]:
    """The arguments for an `Index` over `shape`, into views with these strides."""
    axes = list(zip(shape, *strides, strict=True)) or [(1, *[0] * len(strides))]
    return [len(axes), *(number for axis in reversed(axes) for number in axis)]


class Index:
    """Turns a row-major position into an offset in each of several views.

    The rank is an argument too, so that it does not multiply the kinds of loop.
    """

    def __init__(self, code: Code, arguments: Arguments, views: int) -> None:
        self._code, self._views = code, views
        self._rank, self.axes = next(arguments), arguments.place
        """For each axis, the last first: its size, and then a stride for each view."""
        arguments.place += self._rank * (views + 1)

    def offsets(self, position: Value) -> list[Value]:
        code, width = self._code, self._views + 1
        totals = [Variable(code, code.word(0)) for _ in range(self._views)]
        rest = Variable(code, position)
        with code.range(0, self._rank - 1) as number:
            axis = self.axes + number * width
            for view, total in enumerate(totals, 1):
                total.value += rest.value % axis[0] * axis[view]
            rest.value //= axis[0]
        first = self.axes + (self._rank - 1) * width
        return [x.value + rest.value * first[i] for i, x in enumerate(totals, 1)]


def even_part(size: int, most: int) -> int:
    """The length, from 1 to `most`, that cuts `size` into parts of similar length."""
    return -(-size // -(-size // max(most, 1)))


def new_counter() -> View:
    """A word in which `repeated` tasks find the number of their iteration."""
    return View.new((), dtype=np.dtype(np.int64))


def repeated(tasks: Sequence[Task], counter: View, count: int) -> list[Task]:
    """Runs `tasks` `count` times, so that the table's length need not depend on it."""
    views = [x for task in tasks for x in task.arguments if isinstance(x, View)]
    start = Task(_reset(), 1, [counter], views)
    if same(count, 1):
        return [start, *tasks]
    length = sum(HEADER_WORDS + len(task.arguments) for task in tasks)
    return [start, *tasks, Task(jump(), 1, [counter, count, length], views)]


@machine_code
def _reset() -> Code:
    code = Code()
    code.words_at(next(Arguments(code))).store_word(code.word(0))
    return code


@machine_code
def jump() -> Code:
    """Counts an iteration and, if more are to come, goes back so many words.

    It does so by setting the length in its own record.
    """
    code = Code()
    address, count, back = Arguments(code).take(3)
    counter = code.words_at(address)
    counter.store_word(done := counter.load_word() + 1)
    length = (done < count).select(0 - back, HEADER_WORDS + 3)
    (code.words_at(code.parameters[0]) + -1).store_word(length)
    return code
