"""FarmHash's Fingerprint64 of many short strings, with no Python between them.

The loop holds the GIL, and reads each string through Python's stable C interface.
"""

import ctypes

import numpy as np
from llvmlite import ir

from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.loops.tasks import read_arguments
from opwright.runtime.jit.values import INT32, WORD, Value
from opwright.runtime.values.dtypes import Array

_LONGEST = 32
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_Loop = ctypes.PYFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


def short_fingerprints(texts: Array) -> Array:
    """The hashes of a vector of bytes, with 0 for each that is too long."""
    texts, hashes = np.ascontiguousarray(texts, object), np.empty(texts.size, np.uint64)
    unpack = ctypes.cast(ctypes.pythonapi.PyBytes_AsStringAndSize, ctypes.c_void_p)
    arguments = np.array(
        [unpack.value, texts.ctypes.data, hashes.ctypes.data], np.int64
    )
    _Loop(_loop())(arguments.ctypes.data, texts.size)
    return hashes


@machine_code
def _loop() -> Code:
    code = Code()
    words = read_arguments(code)
    unpack, texts, hashes = next(words), *(code.words_at(next(words)) for _ in range(2))
    index, start, size = (Variable(code, code.word(0)) for _ in range(3))
    with code.repeat() as leave_if:
        place = index.value
        leave_if(place >= code.parameters[1])
        status = code.call(
            unpack, texts[place], start.address, size.address, gives=INT32
        )
        leave_if(status < 0)  # it is no bytes, and Python has an error to raise
        text, length = _Text(start.value, size.value), size.value
        (hashes + place).store_word(code.word(0))
        for shortest, longest, mix in (
            (0, 0, text.from_nothing),
            (1, 3, text.from_bytes),
            (4, 7, text.from_halves),
            (8, 16, text.from_two_words),
            (17, _LONGEST, text.from_four_words),
        ):
            with code.when((length >= shortest) & (length <= longest)):
                (hashes + place).store_word(mix())
        index.value = place + 1
    return code


class _Text:
    """Writes the hash for each range of lengths."""

    def __init__(self, start: Value, length: Value) -> None:
        self._start, self._length = start, length
        self._factor = 2 * length + _K2

    def from_nothing(self) -> Value:
        return self._length.like(_K2)

    def from_bytes(self) -> Value:
        length = self._length
        first, middle, last = (self._read(at, 1) for at in (0, length >> 1, length - 1))
        return _folded((first + (middle << 8)) * _K2 ^ (length + 4 * last) * _K0) * _K2

    def from_halves(self) -> Value:
        first, last = self._read(0, 4), self._read(self._length - 4, 4)
        return self._mixed(self._length + 8 * first, last)

    def from_two_words(self) -> Value:
        first, last = self._read(0) + _K2, self._read(self._length - 8)
        return self._mixed(
            _rotated(last, 37) * self._factor + first,
            (_rotated(first, 25) + last) * self._factor,
        )

    def from_four_words(self) -> Value:
        first, second = self._read(0) * _K1, self._read(8)
        third = self._read(self._length - 16) * _K2
        last = self._read(self._length - 8) * self._factor
        return self._mixed(
            _rotated(first + second, 43) + _rotated(last, 30) + third,
            first + _rotated(second + _K2, 18) + last,
        )

    def _mixed(self, first: Value, second: Value) -> Value:
        both = _folded((first ^ second) * self._factor)
        return _folded((second ^ both) * self._factor) * self._factor

    def _read(self, offset: Value | int, size: int = 8) -> Value:
        builder, kind = self._start.builder, ir.IntType(8 * size)
        place = builder.inttoptr((self._start + offset).ir, kind.as_pointer())
        return self._start.new(builder.zext(builder.load(place, align=1), WORD))


def _shifted(word: Value, bits: int) -> Value:
    return (word >> bits) & ((1 << 64 - bits) - 1)


def _folded(word: Value) -> Value:
    return word ^ _shifted(word, 47)


def _rotated(word: Value, bits: int) -> Value:
    return _shifted(word, bits) | word << 64 - bits
