"""Formulas of primitives, which a loop evaluates for each element in a single pass."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from opwright.runtime.jit.code import Code
from opwright.runtime.jit.loops.tasks import Arguments
from opwright.runtime.jit.primitives import PRIMITIVES
from opwright.runtime.jit.sizes import same
from opwright.runtime.jit.values import Value, Width
from opwright.runtime.jit.views import View

OPERAND, PRODUCED = "operand", "produced"


class Term(NamedTuple):
    """A primitive of earlier terms, an operand by number, or what the loop produced."""

    function: str
    arguments: tuple[int, ...] = ()


Formula: TypeAlias = tuple[Term, ...]
"""Its value is that of its last term."""

COPY: Formula = (Term(OPERAND, (0,)),)
AS_PRODUCED: Formula = (Term(PRODUCED),)


def evaluate(
    formula: Formula, index: int, known: dict[int, Value], load: Callable[[int], Value]
) -> Value:
    """Emits the code for a term, and adds what it computes to `known`."""
    if index not in known:
        function, arguments = formula[index]
        if function == OPERAND:
            known[index] = load(*arguments)
        else:
            values = [evaluate(formula, each, known, load) for each in arguments]
            known[index] = PRIMITIVES[function](*values)
    return known[index]


class Access(NamedTuple):
    """How an epilogue reads an operand, or writes its output."""

    dtype: str = "float32"
    varies_by_row: bool = True
    varies_by_column: bool = True


class Epilogue(NamedTuple):
    """The formula that a loop applies to a matrix as it stores it."""

    formula: Formula
    accesses: tuple[Access, ...] = (Access(),)
    """For the output, and then for each operand."""


class BoundEpilogue(NamedTuple):
    """An epilogue, with the arguments that it takes in one task."""

    epilogue: Epilogue
    arguments: list[View | int]


def bind_epilogue(
    formula: Formula, operands: Sequence[View], output: View, shape: tuple[int, int]
) -> BoundEpilogue | None:
    """`formula` as the epilogue of a matrix of `shape`, if all its views suit that."""
    arguments: list[View | int] = []
    accesses = []
    for view in (output, *operands):
        matrix = view.broadcast(output.shape).reshaped(shape)
        if matrix is None:
            return None
        down, along = (matrix.strides[0], 1) if same(shape[1], 1) else matrix.strides
        if not (same(along, 1) or (same(along, 0) and view is not output)):
            return None
        arguments += [matrix.checked(), down]
        by_row = not (same(down, 0) or same(shape[0], 1))
        accesses.append(Access(view.buffer.dtype.name, by_row, along == 1))
    return BoundEpilogue(Epilogue(formula, tuple(accesses)), arguments)


class Store:
    """Emits an epilogue's code. It takes the last arguments of its task."""

    def __init__(self, code: Code, epilogue: Epilogue, arguments: Arguments) -> None:
        self._formula, self._accesses = epilogue
        self._matrices = [
            (code.elements_at(next(arguments), access.dtype), next(arguments))
            for access in self._accesses
        ]

    def __call__(
        self, row: Value, column: Value, produced: Value, width: Width
    ) -> None:
        def load(number: int) -> Value:
            start, stride = self._matrices[number + 1]
            _, by_row, by_column = self._accesses[number + 1]
            start = start + row * stride if by_row else start
            if by_column:
                return (start + column).load(width)
            return start.splat(width.lanes)

        known = {self._formula.index(Term(PRODUCED)): produced}
        result = evaluate(self._formula, len(self._formula) - 1, known, load)
        output, stride = self._matrices[0]
        (output + row * stride + column).store(result, width)

    def prefetch(self, row: Value, column: Value) -> None:
        """Prefetches the output's line, and that of each operand that is a matrix."""
        are_matrices = (all(access[1:]) for access in self._accesses)
        for start, stride in itertools.compress(self._matrices, are_matrices):
            (start + row * stride + column).prefetch()
