"""Emits a function in LLVM IR, with Python's operators and `with` blocks."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from llvmlite import ir

from opwright.runtime.jit import processor
from opwright.runtime.jit.values import ELEMENTS, FLOAT, WORD, Pointer, Value, Width

_UNNAMED = "unnamed_loop"
_VOID = ir.VoidType()


class Variable:
    """A mutable value, which LLVM keeps in a register."""

    def __init__(self, code: Code, initial: Value) -> None:
        self._builder = code.builder
        self._place = code.entry.alloca(initial.ir.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._place))

    @value.setter
    def value(self, new: Value) -> None:
        self._builder.store(new.ir, self._place)


class Code:
    """A function under construction. It takes two 64-bit words, and returns nothing."""

    def __init__(self) -> None:
        self._module = ir.Module()
        form = ir.FunctionType(_VOID, [WORD, WORD])
        self._function = ir.Function(self._module, form, _UNNAMED)
        self._function.attributes.add("nounwind")
        self.entry = ir.IRBuilder(self._function.append_basic_block())
        self.builder = ir.IRBuilder(self._function.append_basic_block())
        self.parameters = [Value(self.builder, each) for each in self._function.args]

    def word(self, number: Value | int) -> Value:
        return self.parameters[0].like(number)

    def vector(self, number: float, lanes: int) -> Value:
        return Value(self.builder, ir.VectorType(FLOAT, lanes)([FLOAT(number)] * lanes))

    def elements_at(self, address: Value, dtype: str = "float32") -> Pointer:
        pointer = self.builder.inttoptr(address.ir, ELEMENTS[dtype].as_pointer())
        return Pointer(self.builder, pointer, dtype)

    def words_at(self, address: Value) -> Pointer:
        return self.elements_at(address, "int64")

    def on_stack(self, count: int, dtype: str = "float32") -> Pointer:
        """A local array. Keep a frame under 4 KiB, or Windows needs a stack probe."""
        place = self.entry.alloca(ELEMENTS[dtype], count)
        place.align = 64
        return Pointer(self.builder, place, dtype)

    def call(self, address: Value, *arguments: Value) -> None:
        """Calls the function of words at `address`."""
        form = ir.FunctionType(_VOID, [WORD] * len(arguments))
        function = self.builder.inttoptr(address.ir, form.as_pointer())
        self.builder.call(function, [each.ir for each in arguments])

    def when(self, condition: Value) -> contextlib.AbstractContextManager[Any]:
        block: contextlib.AbstractContextManager[Any] = self.builder.if_then(
            condition.ir
        )
        return block

    @contextlib.contextmanager
    def repeat(self) -> Iterator[Callable[[Value], None]]:
        """An endless loop. It yields a function that emits a conditional break."""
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

    def unrolled(
        self, start: Value, stop: Value, *counts: int
    ) -> Iterator[tuple[Value, int]]:
        """Emits a loop for each of `counts`, which steps by it for as long as it fits.

        The body of a `for` over this is emitted once for each count, the largest first.
        """
        for count in sorted(set(counts), reverse=True):
            edge = stop - (stop - start) % count
            with self.range(start, edge, count) as place:
                yield place, count
            start = edge

    def vectors(
        self, start: Value | int, stop: Value, lanes: int, together: int = 1
    ) -> Iterator[tuple[Value, Width]]:
        """Like `unrolled`, over the vectors of a row. The last one is masked.

        LLVM splits `together` vectors apart again, and their instructions then overlap.
        """
        start = self.word(start)
        for place, count in self.unrolled(start, stop, together * lanes, lanes):
            yield place, Width(count)
        rest = (stop - start) % lanes
        with self.when(rest > 0):
            yield stop - rest, Width(lanes, rest)

    def finish(self, name: str) -> str:
        """Completes the function, and returns its IR."""
        self.entry.branch(self._function.blocks[1])
        self.builder.ret_void()
        return str(self._module).replace(_UNNAMED, name)


def machine_code(write: Callable[..., Code]) -> Callable[..., int]:
    """Makes a function that emits `Code` return the compiled code's address instead.

    Its arguments are the cache key, so they must say everything about the code.
    """

    @functools.cache
    @functools.wraps(write)
    def address(*arguments: Hashable, **options: Hashable) -> int:
        recipe = repr((write.__module__, write.__name__, arguments, options))
        return processor.load(
            recipe, lambda name: write(*arguments, **options).finish(name)
        )

    return address
