"""Numbers, vectors and addresses in the code that is being written."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir

from opwright.runtime.jit.processor import processor

FLOAT, WORD, INT32 = ir.FloatType(), ir.IntType(64), ir.IntType(32)

Number: TypeAlias = "Value | float"


def floats(lanes: int) -> Any:
    """The type of a vector."""
    return ir.VectorType(FLOAT, lanes)


def _operator(
    for_integers: str, for_floats: str = "", flipped: bool = False
) -> Callable[[Value, Number], Value]:
    def apply(self: Value, other: Number) -> Value:
        emit = getattr(self.builder, for_floats if self.is_float else for_integers)
        operands = self.ir, self.like(other).ir
        return self.new(emit(*(operands[::-1] if flipped else operands)))

    return apply


def _comparison(sign: str) -> Callable[[Value, Number], Value]:
    def compare(self: Value, other: Number) -> Value:
        builder = self.builder
        emit = builder.fcmp_ordered if self.is_float else builder.icmp_signed
        return self.new(emit(sign, self.ir, self.like(other).ir))

    return compare


class Value:
    """An integer, a truth value or a vector of floats, in the function being written.

    A comparison with NaN is false.
    """

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder = builder
        self.ir = value
        self.is_float = getattr(value.type, "element", None) == FLOAT

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__ = _operator("sub", "fsub")
    __rsub__ = _operator("sub", "fsub", flipped=True)
    __truediv__ = _operator("", "fdiv")
    __rtruediv__ = _operator("", "fdiv", flipped=True)
    __floordiv__, __mod__ = _operator("udiv"), _operator("urem")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")
    __and__, __or__ = _operator("and_"), _operator("or_")
    __xor__ = _operator("xor")
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")
    equals = _comparison("==")

    def __neg__(self) -> Value:
        return self.new(self.builder.fneg(self.ir))

    def __invert__(self) -> Value:
        return self.new(self.builder.not_(self.ir))

    def __abs__(self) -> Value:
        return self.intrinsic("fabs")

    @property
    def lanes(self) -> int:
        return int(self.ir.type.count)

    def new(self, value: Any) -> Value:
        return Value(self.builder, value)

    def like(self, number: Number) -> Value:
        """`number` in this value's type."""
        if isinstance(number, Value):
            return number
        kind = self.ir.type
        is_vector = isinstance(kind, ir.VectorType)
        return self.new(
            kind([kind.element(number)] * kind.count if is_vector else number)
        )

    def select(self, if_true: Value, if_false: Number) -> Value:
        other = if_true.like(if_false)
        return self.new(self.builder.select(self.ir, if_true.ir, other.ir))

    def any(self) -> Value:
        """Whether a comparison of vectors holds in any lane."""
        bits = self.builder.bitcast(self.ir, ir.IntType(self.lanes))
        return ~self.new(bits).equals(0)

    def at_least(self, bound: Number) -> Value:
        """NaN stays NaN, and a bound of NaN does nothing."""
        return (self < bound).select(self.like(bound), self)

    def at_most(self, bound: Number) -> Value:
        return (self > bound).select(self.like(bound), self)

    def fma(self, factor: Number, addend: Number) -> Value:
        """In one instruction, where the processor has it."""
        return self.intrinsic("fmuladd", factor, addend)

    def floor(self) -> Value:
        if processor().lanes > 4:
            return self.intrinsic("floor")
        # Without SSE4, LLVM's own floor would call a library.
        nearest = (abs(self) + 2.0**23 - 2.0**23).intrinsic("copysign", self)
        below = (nearest > self).select(nearest - 1, nearest)
        return (abs(self) < 2.0**23).select(below, self)

    def intrinsic(self, name: str, *others: Number) -> Value:
        """LLVM's function `name` of float vectors."""
        arguments = [self.ir, *(self.like(each).ir for each in others)]
        name = f"llvm.{name}.v{self.lanes}f32"
        return self.new(call_named(self.builder, name, self.ir.type, *arguments))

    def reinterpreted(self) -> Value:
        """The bits of floats as integers, or the reverse."""
        kind = ir.VectorType(INT32 if self.is_float else FLOAT, self.lanes)
        return self.new(self.builder.bitcast(self.ir, kind))

    def shuffled(self, lanes: list[int], other: Value | None = None) -> Value:
        """Chosen lanes of this vector and, after them, of `other`."""
        mask = ir.VectorType(INT32, len(lanes))(lanes)
        return self.new(self.builder.shuffle_vector(self.ir, (other or self).ir, mask))


def call_named(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Calls one of LLVM's own functions."""
    form = ir.FunctionType(result, [each.type for each in arguments])
    known = builder.module.globals.get(name)
    return builder.call(known or ir.Function(builder.module, form, name), arguments)


class Pointer:
    """An address of floats or of words. Adding to it counts in those."""

    def __init__(self, builder: Any, pointer: Any) -> None:
        self._builder = builder
        self.ir = pointer

    def __add__(self, count: Value | int) -> Pointer:
        index = count.ir if isinstance(count, Value) else WORD(count)
        return Pointer(self._builder, self._builder.gep(self.ir, [index]))

    def __getitem__(self, index: Value | int) -> Value:
        """A word of a table, which nothing writes while the function runs."""
        return self._load((self + index).ir, 8, is_fixed=True)

    def load(self, lanes: int, is_fixed: bool = True) -> Value:
        """Consecutive floats. Unless the function writes them too, they are fixed."""
        return self._load(self._as_vector(lanes), 4, is_fixed)

    def splat(self, lanes: int) -> Value:
        """One float in every lane."""
        return self.load(1).shuffled([0] * lanes)

    def gather(self, lanes: int, stride: Value) -> Value:
        builder, vector = self._builder, floats(lanes)(ir.Undefined)
        for lane in range(lanes):
            number = builder.load((self + stride * lane).ir)
            vector = builder.insert_element(vector, number, INT32(lane))
        return Value(builder, vector)

    def store(self, vector: Value) -> None:
        self._builder.store(vector.ir, self._as_vector(vector.lanes), align=4)

    def store_word(self, word: Value) -> None:
        self._builder.store(word.ir, self.ir)

    def prefetch(self) -> None:
        """Asks for a cache line, for the second level. This cannot fault."""
        hints = map(INT32, (0, 2, 1))
        call_named(self._builder, "llvm.prefetch.p0", ir.VoidType(), self.ir, *hints)

    def unless(self, condition: Value, other: Pointer) -> Pointer:
        chosen = self._builder.select(condition.ir, other.ir, self.ir)
        return Pointer(self._builder, chosen)

    def _as_vector(self, lanes: int) -> Any:
        return self._builder.bitcast(self.ir, floats(lanes).as_pointer())

    def _load(self, pointer: Any, alignment: int, is_fixed: bool) -> Value:
        loaded = self._builder.load(pointer, align=alignment)
        if is_fixed:  # so LLVM may move it out of a loop
            loaded.set_metadata("invariant.load", self._builder.module.add_metadata([]))
        return Value(self._builder, loaded)
