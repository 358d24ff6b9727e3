"""Typed handles for the integers, vectors and pointers in the IR being emitted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir

from opwright.runtime.jit.processor import processor

FLOAT, DOUBLE = ir.FloatType(), ir.DoubleType()
WORD, INT32 = ir.IntType(64), ir.IntType(32)

Number: TypeAlias = "Value | float"

# How each dtype lies in memory. Loads widen the narrow ones to float32.
ELEMENTS = {
    "float32": FLOAT,
    "float64": DOUBLE,
    "float16": ir.IntType(16),
    "bfloat16": ir.IntType(16),
    "bool": ir.IntType(8),
    "int64": WORD,
}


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
    """An integer, a condition or a vector, with Python's operators.

    A comparison with NaN is false.
    """

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder = builder
        self.ir = value
        self.is_float = getattr(value.type, "element", None) in (FLOAT, DOUBLE)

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

    def is_index(self, size: Value) -> Value:
        """Whether `0 <= self < size`."""
        return self.new(self.builder.icmp_unsigned("<", self.ir, size.ir))

    def any(self) -> Value:
        """Whether a comparison of vectors holds in any lane."""
        bits = self.builder.bitcast(self.ir, ir.IntType(self.lanes))
        return ~self.new(bits).equals(0)

    def at_least(self, bound: Number) -> Value:
        """The larger of the two. NaN stays NaN, and a bound of NaN is ignored."""
        return (self < bound).select(self.like(bound), self)

    def at_most(self, bound: Number) -> Value:
        return (self > bound).select(self.like(bound), self)

    def fma(self, factor: Number, addend: Number) -> Value:
        """`self * factor + addend`, in one instruction if the processor has it."""
        return self.intrinsic("fmuladd", factor, addend)

    def floor(self) -> Value:
        if processor().lanes > 4:
            return self.intrinsic("floor")
        # Without SSE4, LLVM's own floor would call a library.
        nearest = (abs(self) + 2.0**23 - 2.0**23).intrinsic("copysign", self)
        below = (nearest > self).select(nearest - 1, nearest)
        return (abs(self) < 2.0**23).select(below, self)

    def intrinsic(self, name: str, *others: Number) -> Value:
        """Calls LLVM's intrinsic `name` on vectors of floats."""
        arguments = [self.ir, *(self.like(each).ir for each in others)]
        name = f"llvm.{name}.v{self.lanes}{self.ir.type.element.intrinsic_name}"
        return self.new(call_intrinsic(self.builder, name, self.ir.type, *arguments))

    def as_float64(self) -> Value:
        is_wide = self.ir.type.element == DOUBLE
        return self if is_wide else self.converted("fpext", DOUBLE)

    def as_float32(self) -> Value:
        is_wide = self.ir.type.element == DOUBLE
        return self.converted("fptrunc", FLOAT) if is_wide else self

    def splat_as_float64(self, lanes: int) -> Value:
        """This integer in every lane."""
        return self._alone().converted("sitofp", DOUBLE).shuffled([0] * lanes)

    def converted(self, instruction: str, element: Any) -> Value:
        """Applies one of LLVM's conversions to each lane."""
        kind = ir.VectorType(element, self.lanes)
        return self.new(getattr(self.builder, instruction)(self.ir, kind))

    def encoded(self, dtype: str) -> Value:
        """Floats as `dtype` stores them, rounded to the nearest and ties to even."""
        element = ELEMENTS[dtype]
        if dtype != "float64" and self.ir.type.element == DOUBLE:
            return self.as_float32().encoded(dtype)
        if dtype == "float16":
            return self.converted("fptrunc", ir.HalfType()).converted(
                "bitcast", element
            )
        if dtype == "bfloat16":
            return (self._bfloat16_bits() >> 16).converted("trunc", element)
        if dtype == "bool":
            return (~self.equals(0)).converted("zext", element)
        return self

    def decoded(self, dtype: str) -> Value:
        """Undoes `encoded`."""
        if dtype == "float16":
            return self.converted("bitcast", ir.HalfType()).converted("fpext", FLOAT)
        if dtype == "bfloat16":
            return (self.converted("zext", INT32) << 16).reinterpreted()
        if dtype == "bool":
            return (~self.equals(0)).converted("uitofp", FLOAT)
        return self

    def rounded(self, dtype: str) -> Value:
        """The nearest floats that the 16-bit `dtype` can hold."""
        if dtype == "bfloat16":
            return (self._bfloat16_bits() & -(2**16)).reinterpreted()
        return self.encoded(dtype).decoded(dtype)

    def _bfloat16_bits(self) -> Value:
        bits = self.reinterpreted()
        return self.equals(self).select(bits + 0x7FFF + (bits >> 16 & 1), bits | 2**22)

    def _alone(self) -> Value:
        vector = ir.VectorType(self.ir.type, 1)(ir.Undefined)
        return self.new(self.builder.insert_element(vector, self.ir, INT32(0)))

    def replaced_if(self, condition: Value, compute: Callable[[], Value]) -> Value:
        """This value, or what `compute` emits, which runs only on that `condition`."""
        builder, before = self.builder, self.builder.block
        with builder.if_then(condition.ir, likely=False):
            other, inside = compute(), builder.block
        chosen = builder.phi(self.ir.type)
        chosen.add_incoming(self.ir, before)
        chosen.add_incoming(other.ir, inside)
        return self.new(chosen)

    def reinterpreted(self) -> Value:
        """The bits of floats as integers, or the reverse."""
        kind = ir.VectorType(INT32 if self.is_float else FLOAT, self.lanes)
        return self.new(self.builder.bitcast(self.ir, kind))

    def low_bits(self) -> Value:
        """The low half of each float64, as an integer."""
        return self.converted("bitcast", WORD).converted("trunc", INT32)

    def shuffled(self, lanes: list[int], other: Value | None = None) -> Value:
        """Chosen lanes of this vector and, after them, of `other`."""
        mask = ir.VectorType(INT32, len(lanes))(lanes)
        return self.new(self.builder.shuffle_vector(self.ir, (other or self).ir, mask))


def call_intrinsic(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Calls one of LLVM's intrinsics."""
    form = ir.FunctionType(result, [each.type for each in arguments])
    known = builder.module.globals.get(name)
    return builder.call(known or ir.Function(builder.module, form, name), arguments)


class Width(NamedTuple):
    """The lanes of a vector. At the end of a row, only the first `used` may be read."""

    lanes: int
    used: Value | None = None

    def mask(self) -> Value:
        """Whether each lane is used."""
        assert self.used is not None
        used = self.used._alone().converted("trunc", INT32).shuffled([0] * self.lanes)
        return used > used.new(used.ir.type(list(range(self.lanes))))


class Pointer:
    """The address of elements of one `dtype`. Adding to it counts in those."""

    def __init__(self, builder: Any, pointer: Any, dtype: str = "float32") -> None:
        self._builder, self._dtype = builder, dtype
        self.ir = pointer

    def __add__(self, count: Value | int) -> Pointer:
        index = count.ir if isinstance(count, Value) else WORD(count)
        return Pointer(self._builder, self._builder.gep(self.ir, [index]), self._dtype)

    def __getitem__(self, index: Value | int) -> Value:
        """A word that nothing writes while the function runs."""
        return self._load((self + index).ir, 8, is_invariant=True)

    def load_word(self) -> Value:
        """A word that may have changed."""
        return self._load(self.ir, 8, is_invariant=False)

    def load(self, width: Width | int, is_invariant: bool = True) -> Value:
        """Consecutive elements. They are invariant unless the function writes them."""
        width = Width(width) if isinstance(width, int) else width
        pointer = self._as_vector(width.lanes)
        if width.used is None:
            return self._load(pointer, 1, is_invariant).decoded(self._dtype)
        kind = pointer.type.pointee
        arguments = pointer, INT32(1), width.mask().ir, kind(None)
        loaded = call_intrinsic(self._builder, _masked("load", kind), kind, *arguments)
        return Value(self._builder, loaded).decoded(self._dtype)

    def splat(self, lanes: int) -> Value:
        """One element in every lane."""
        return self.load(1).shuffled([0] * lanes)

    def gather(self, width: Width, stride: Value | int) -> Value:
        """Elements that are `stride` apart."""
        builder = self._builder
        vector = ir.VectorType(ELEMENTS[self._dtype], width.lanes)(ir.Undefined)
        for lane in range(width.lanes):
            index = lane if width.used is None else (width.used - 1).at_most(lane)
            element = builder.load((self + stride * index).ir)
            vector = builder.insert_element(vector, element, INT32(lane))
        return Value(builder, vector).decoded(self._dtype)

    def store(self, vector: Value, width: Width | None = None) -> None:
        pointer, stored = self._as_vector(vector.lanes), vector.encoded(self._dtype).ir
        if width is None or width.used is None:
            self._builder.store(stored, pointer, align=1)
            return
        name, mask = _masked("store", stored.type), width.mask().ir
        call_intrinsic(
            self._builder, name, ir.VoidType(), stored, pointer, INT32(1), mask
        )

    def scatter(self, vector: Value, width: Width, stride: Value) -> None:
        """Stores elements `stride` apart. The last used lane overwrites any unused."""
        stored = vector.encoded(self._dtype).ir
        for lane in reversed(range(width.lanes)):
            index = lane if width.used is None else (width.used - 1).at_most(lane)
            element = self._builder.extract_element(stored, INT32(lane))
            self._builder.store(element, (self + stride * index).ir)

    def store_word(self, word: Value) -> None:
        self._builder.store(word.ir, self.ir)

    def prefetch(self) -> None:
        """Prefetches a line into the second-level cache. This cannot fault."""
        name, hints = "llvm.prefetch.p0", map(INT32, (0, 2, 1))
        place = self._builder.bitcast(self.ir, FLOAT.as_pointer())
        call_intrinsic(self._builder, name, ir.VoidType(), place, *hints)

    def unless(self, condition: Value, other: Pointer) -> Pointer:
        chosen = self._builder.select(condition.ir, other.ir, self.ir)
        return Pointer(self._builder, chosen, self._dtype)

    def _as_vector(self, lanes: int) -> Any:
        kind = ir.VectorType(ELEMENTS[self._dtype], lanes)
        return self._builder.bitcast(self.ir, kind.as_pointer())

    def _load(self, pointer: Any, alignment: int, is_invariant: bool) -> Value:
        loaded = self._builder.load(pointer, align=alignment)
        if is_invariant:  # so LLVM may move it out of a loop
            loaded.set_metadata("invariant.load", self._builder.module.add_metadata([]))
        return Value(self._builder, loaded)


def _masked(access: str, vector: Any) -> str:
    return f"llvm.masked.{access}.v{vector.count}{vector.element.intrinsic_name}.p0"
