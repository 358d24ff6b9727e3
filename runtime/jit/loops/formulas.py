"""Arithmetic on the elements of several operands, which a loop does in one pass."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from opwright.runtime.jit.code import Code
from opwright.runtime.jit.primitives import PRIMITIVES
from opwright.runtime.jit.values import Value
from opwright.runtime.jit.views import View

OPERAND, PRODUCED = "operand", "produced"


class Term(NamedTuple):
    """A function of earlier terms, an operand by number, or what the loop produced."""

    function: str
    arguments: tuple[int, ...] = ()


Formula: TypeAlias = tuple[Term, ...]
"""Its value is that of its last term."""

COPY: Formula = (Term(OPERAND, (0,)),)
AS_PRODUCED: Formula = (Term(PRODUCED),)


def evaluate(
    formula: Formula, index: int, known: dict[int, Value], load: Callable[[int], Value]
) -> Value:
    """Writes the code for a term, and adds what it computes to `known`."""
    if index not in known:
        function, arguments = formula[index]
        if function == OPERAND:
            known[index] = load(*arguments)
        else:
            values = [evaluate(formula, each, known, load) for each in arguments]
            known[index] = PRIMITIVES[function](*values)
    return known[index]


class Epilogue(NamedTuple):
    """The formula that a loop applies to a matrix as it stores it.

    For each operand, `varies` says if it does from row to row, and along a row.
    """

    formula: Formula
    varies: tuple[tuple[bool, bool], ...]


class Store:
    """Writes an epilogue's code. It takes a task's last arguments."""

    def __init__(
        self, code: Code, epilogue: Epilogue, arguments: Iterator[Value]
    ) -> None:
        self._formula, self._varies = epilogue
        self._output, *self._operands = [
            (code.floats_at(next(arguments)), next(arguments))
            for _ in range(1 + len(self._varies))
        ]

    def __call__(self, row: Value, column: Value, produced: Value) -> None:
        def load(number: int) -> Value:
            (start, stride), (down, along) = (
                self._operands[number],
                self._varies[number],
            )
            start = start + row * stride if down else start
            if along:
                return (start + column).load(produced.lanes)
            return start.splat(produced.lanes)

        known = {self._formula.index(Term(PRODUCED)): produced}
        result = evaluate(self._formula, len(self._formula) - 1, known, load)
        (self._output[0] + row * self._output[1] + column).store(result)

    def prefetch(self, row: Value, column: Value) -> None:
        """Asks for the lines that a store will need, of all that is a whole matrix."""
        whole = itertools.compress(self._operands, map(all, self._varies))
        for start, stride in self._output, *whole:
            (start + row * stride + column).prefetch()


class BoundEpilogue(NamedTuple):
    """An epilogue, with the arguments that it takes in one task."""

    epilogue: Epilogue
    arguments: list[View | int]


def ending(
    formula: Formula, operands: Sequence[View], output: View, shape: tuple[int, int]
) -> BoundEpilogue | None:
    """How a loop that makes a matrix of `shape` would apply `formula`, if it can."""
    arguments: list[View | int] = []
    varies = []
    for view in (output, *operands):
        matrix = view.broadcast(output.shape).reshaped(shape)
        if matrix is None:
            return None
        down, along = matrix.strides if shape[1] > 1 else (matrix.strides[0], 1)
        if along != 1 and (along or view is output):
            return None
        arguments += [matrix.checked(), down]
        varies.append((down != 0 and shape[0] > 1, along != 0))
    return BoundEpilogue(Epilogue(formula, tuple(varies[1:])), arguments)
