"""Writes a function in LLVM's language, with Python's operators and `with` blocks."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from llvmlite import ir

from opwright.runtime.jit import processor
from opwright.runtime.jit.values import FLOAT, WORD, Pointer, Value, floats

_UNNAMED = "unnamed_loop"
_VOID = ir.VoidType()


class Variable:
    """A value that changes, which LLVM keeps in a register."""

    def __init__(self, code: Code, initial: Value) -> None:
        self._builder = code.builder
        self._place = code.reserve(initial.ir.type)
        self.value = initial

    @property
    def address(self) -> Value:
        """Where a function that is called may write it."""
        return Value(self._builder, self._builder.ptrtoint(self._place, WORD))

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._place))

    @value.setter
    def value(self, new: Value) -> None:
        self._builder.store(new.ir, self._place)


class Code:
    """A function of two words, which returns nothing."""

    def __init__(self) -> None:
        self._module = ir.Module()
        form = ir.FunctionType(_VOID, [WORD, WORD])
        self._function = ir.Function(self._module, form, _UNNAMED)
        self._function.attributes.add("nounwind")
        self._entry = ir.IRBuilder(self._function.append_basic_block())
        self.builder = ir.IRBuilder(self._function.append_basic_block())
        self.parameters = [Value(self.builder, each) for each in self._function.args]

    def word(self, number: Value | int) -> Value:
        return self.parameters[0].like(number)

    def vector(self, number: float, lanes: int) -> Value:
        return Value(self.builder, floats(lanes)([FLOAT(number)] * lanes))

    def floats_at(self, address: Value) -> Pointer:
        pointer = self.builder.inttoptr(address.ir, FLOAT.as_pointer())
        return Pointer(self.builder, pointer)

    def words_at(self, address: Value) -> Pointer:
        pointer = self.builder.inttoptr(address.ir, WORD.as_pointer())
        return Pointer(self.builder, pointer)

    def reserve(self, kind: Any, count: int | None = None) -> Any:
        """Room on the stack."""
        place = self._entry.alloca(kind, count)
        place.align = 64 if count else None
        return place

    def call(self, address: Value, *arguments: Value, gives: Any = _VOID) -> Value:
        """Calls the function of words at `address`."""
        form = ir.FunctionType(gives, [WORD] * len(arguments))
        function = self.builder.inttoptr(address.ir, form.as_pointer())
        return address.new(self.builder.call(function, [each.ir for each in arguments]))

    def when(self, condition: Value) -> contextlib.AbstractContextManager[Any]:
        block: contextlib.AbstractContextManager[Any] = self.builder.if_then(
            condition.ir
        )
        return block

    @contextlib.contextmanager
    def repeat(self) -> Iterator[Callable[[Value], None]]:
        """An endless loop. It gives the function that leaves it on a condition."""
        builder = self.builder
        top, after = builder.append_basic_block(), builder.append_basic_block()

        def leave_if(condition: Value) -> None:
            onward = builder.append_basic_block()
            builder.cbranch(condition.ir, after, onward)
            builder.position_at_end(onward)

        builder.branch(top)
        builder.position_at_end(top)
        yield leave_if
        builder.branch(top)
        builder.position_at_end(after)

    @contextlib.contextmanager
    def range(
        self, start: Value | int, stop: Value | int, step: Value | int = 1
    ) -> Iterator[Value]:
        counter = Variable(self, self.word(start))
        with self.repeat() as leave_if:
            index = counter.value
            leave_if(index >= stop)
            yield index
            counter.value = index + step

    def across(
        self, start: Value, stop: Value, *widths: int
    ) -> Iterator[tuple[Value, int]]:
        """Each place and width in a row: as many as fit of each, the widest first.

        The body of a `for` over this is written once for each width. A vector wider
        than the processor's becomes several, whose steps then overlap.
        """
        for width in sorted(set(widths), reverse=True):
            edge = stop - (stop - start) % width
            with self.range(start, edge, width) as place:
                yield place, width
            start = edge

    def covering(
        self, start: Value, stop: Value, lanes: int, together: int = 1
    ) -> Iterator[tuple[Value, int]]:
        """Like `across`, for a body that may be done twice for a place.

        The last vector then overlaps the one before, so only a short row goes singly.
        """
        is_short = stop - start < lanes
        with self.range(start, is_short.select(stop, start)) as place:
            yield place, 1
        start = is_short.select(stop, start)
        if together > 1:
            edge = stop - (stop - start) % (together * lanes)
            with self.range(start, edge, together * lanes) as place:
                yield place, together * lanes
            start = edge
        with self.range(start, stop, lanes) as place:
            yield place.at_most(stop - lanes), lanes

    def finish(self, name: str) -> str:
        """The function's text."""
        self._entry.branch(self._function.blocks[1])
        self.builder.ret_void()
        return str(self._module).replace(_UNNAMED, name)


def machine_code(write: Callable[..., Code]) -> Callable[..., int]:
    """Makes a writer of code give the code's address. Its arguments name the code."""

    @functools.cache
    @functools.wraps(write)
    def address(*arguments: Hashable, **options: Hashable) -> int:
        recipe = repr((write.__module__, write.__name__, arguments, options))
        return processor.load(
            recipe, lambda name: write(*arguments, **options).finish(name)
        )

    return address
