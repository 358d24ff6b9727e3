"""Gives `Array` the operators and methods of NumPy's arrays, and its protocols."""

from __future__ import annotations

import importlib
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from opwright.runtime.array_api.array import (
    INT,
    Array,
    Number,
    TracedSize,
    as_size,
    size_of,
)
from opwright.runtime.array_api.dispatch import COVERED, function_for, xp
from opwright.runtime.array_api.functions import indexing
from opwright.runtime.array_api.promotion import WEAK, cast
from opwright.runtime.values import dlpack
from opwright.runtime.values.errors import OperandUsageError

F = TypeVar("F", bound=Callable[..., Any])

ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "matmul": "matmul",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "left_shift",
    "rshift": "right_shift",
}
COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
_UNARY = {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert"}
_NO_NUMBERS = (type(None), str)
_ON_SIZES = frozenset(("add", "sub", "mul", "floordiv", "mod"))
_LIKE_FUNCTIONS = """all any argmax argmin argpartition argsort clip copy
    cumprod cumsum diagonal dot max mean min nonzero prod ravel repeat round
    searchsorted squeeze std sum swapaxes take trace var"""


def _method(function: F) -> F:
    setattr(Array, function.__name__, function)
    return function


def _define_operator(symbol: str, name: str) -> None:
    function = COVERED[f"numpy.{name}"]
    # A ufunc's result is new and has no options, so the table's checks can be skipped.
    apply = getattr(function.implementation, "apply", function)

    def method(self: Array, *other: Any) -> Any:
        if other and type(other[0]) in _NO_NUMBERS:
            return NotImplemented
        return (function if self.backend is None else apply)(self, *other)

    def reflected(self: Array, other: Any) -> Any:
        return (function if self.backend is None else apply)(other, self)

    def in_place(self: Array, other: Any) -> Any:
        if self.static_shape == () and not self.is_zero_dimensional:
            return function(self, other)  # NumPy has a scalar here, which never changes
        return function(self, other, out=self)

    setattr(Array, f"__{symbol}__", method)
    setattr(Number, f"__{symbol}__", _on_numbers(symbol, method, False))
    if symbol in ARITHMETIC:
        setattr(Array, f"__r{symbol}__", reflected)
        setattr(Array, f"__i{symbol}__", in_place)
        setattr(Number, f"__r{symbol}__", _on_numbers(symbol, reflected, True))
        setattr(Number, f"__i{symbol}__", getattr(Number, f"__{symbol}__"))


def _on_numbers(symbol: str, method: Callable[..., Any], is_reflected: bool) -> Any:
    """An operator of `Number`. Among Python numbers alone, its result is one too."""
    apply = getattr(operator, f"__{symbol}__")

    def on_numbers(self: Number, *others: Any) -> Any:
        others = tuple(int(x) if isinstance(x, bool) else x for x in others)
        operands = (*others, self) if is_reflected else (self, *others)
        if all(isinstance(x, int | np.integer | TracedSize) for x in operands):
            dims = [x.dim if isinstance(x, TracedSize) else int(x) for x in operands]
            if symbol in _ON_SIZES or symbol in ("neg", "pos"):
                dims = [*dims, 1 if symbol == "pos" else -1][:2]
                combine = apply if others else operator.mul
                return size_of(combine(*dims), self.backend)
            if symbol == "pow" and type(dims[1]) is int:
                power: Any = math.prod([operands[0]] * abs(dims[1]))
                return power if dims[1] >= 0 else 1 / power
            if symbol in COMPARISONS:
                known = self.backend.compare_sizes(apply, *dims)
                if known is not None:
                    return known
        result = method(self, *others)
        is_weak = all(type(x) in WEAK or isinstance(x, Number) for x in others)
        return as_number(result) if is_weak else result

    return on_numbers


def as_number(x: Any) -> Any:
    """An array with one element as the Python number that it holds, known or not."""
    if x.static_shape != ():
        if any(size not in (1, None) for size in x.static_shape or ()):
            raise TypeError(f"an array of shape {x.shape} is not one number")
        x = xp.reshape(x, ())
    if x.is_readable:
        return x.value("a number").item()
    kind = {"b": bool, "i": int, "u": int, "c": complex}.get(x.dtype.kind, float)
    x = cast(x, kind)
    return Number(x.tensor, x.dtype, x.backend)


for _symbol, _name in (ARITHMETIC | COMPARISONS | _UNARY).items():
    _define_operator(_symbol, _name)


def _define_like_function(name: str) -> None:
    function = function_for(getattr(np, name))
    setattr(Array, name, lambda self, *args, **named: function(self, *args, **named))


for _name in _LIKE_FUNCTIONS.split():
    _define_like_function(_name)


def _conjugate(self: Array) -> Any:
    return xp.conjugate(self) if self.dtype.kind == "c" else self


def _set_parts(self: Any, real: Any, imag: Any) -> None:
    self[...] = real + imag * 1j if self.dtype.kind == "c" else real


_MEMBERS: dict[str, Any] = {
    "__getitem__": indexing.subscript,
    "__setitem__": indexing.assign,
    "__hash__": None,
    "__divmod__": lambda self, other: (self // other, self % other),
    "__rdivmod__": lambda self, other: (other // self, other % self),
    "__copy__": lambda self: self.copy(),
    "__deepcopy__": lambda self, memo: self.copy(),
    "__bool__": lambda self: bool(self.value("`if`, `while`, `and`, `or` or `not`")),
    "__int__": lambda self: int(self.value("int()")),
    "__float__": lambda self: float(self.value("float()")),
    "__complex__": lambda self: complex(self.value("complex()")),
    "__index__": lambda self: operator.index(self.value("a Python int")),
    "__contains__": lambda self, value: bool(xp.any(self == value)),
    "__floor__": lambda self: _whole(xp.floor(self)),
    "__ceil__": lambda self: _whole(xp.ceil(self)),
    "__trunc__": lambda self: _whole(self),
    "__dlpack_device__": lambda self: dlpack.CPU,
    "tolist": lambda self: self.value(".tolist()").tolist(),
    "item": lambda self, *index: as_number(self[index] if index else self),
    "flatten": lambda self, order="C": xp.ravel(self, order).copy(),
    "fill": lambda self, value: indexing.assign(self, ..., value),
    "sort": lambda self, *args, **named: self.fill(xp.sort(self, *args, **named)),
    "T": property(xp.transpose),
    "mT": property(xp.matrix_transpose),
    "conj": _conjugate,
    "conjugate": _conjugate,
    "flat": property(indexing.Flat),
    "real": property(xp.real, lambda self, x: _set_parts(self, x, self.imag)),
    "imag": property(xp.imag, lambda self, x: _set_parts(self, self.real, x)),
    "size": property(xp.size),
    "itemsize": property(lambda self: self.dtype.itemsize),
    "device": "cpu",
}
for _name, _member in _MEMBERS.items():
    setattr(Array, _name, _member)


def _whole(x: Any) -> Any:
    return as_size(as_number(cast(x, INT)))


@_method
def __round__(self: Array, digits: int | None = None) -> Any:
    return _whole(xp.round(self)) if digits is None else xp.round(self, digits)


@_method
def __len__(self: Array) -> int:
    if not self.ndim:
        raise TypeError("len() of an array without axes")
    return operator.index(self.shape[0])


@_method
def __iter__(self: Any) -> Iterator[Any]:
    return (self[row] for row in range(len(self)))


@_method
def __format__(self: Array, spec: str) -> str:
    return format(self.value("a format"), spec) if spec else repr(self)


@_method
def reshape(self: Array, *shape: Any, order: str = "C") -> Any:
    return xp.reshape(self, shape[0] if len(shape) == 1 else shape, order=order)


@_method
def transpose(self: Array, *axes: Any) -> Any:
    return xp.transpose(self, axes[0] if len(axes) == 1 else axes or None)


@_method
def astype(self: Any, dtype: Any, *, copy: bool = True) -> Any:
    return self if not copy and self.dtype == dtype else xp.astype(self, dtype)


@_method
def asOutput(self: Array) -> Any:
    """The operand that holds the elements."""
    return self.tensor


@_method
def to_device(self: Array, device: str, /, *, stream: Any = None) -> Any:
    if device != "cpu":
        raise ValueError(f'the only device is "cpu", got {device!r}')
    return self


@_method
def __array__(self: Array, dtype: Any = None, copy: bool | None = None) -> Any:
    if not (self.is_readable or isinstance(self, Number)):
        raise OperandUsageError(
            "this converts a traced array to a plain NumPy array, which needs its "
            "value. If the code is a library's, move this step into a kernel, an "
            "@ow.op without composite=True, and call that. If it is yours, make it a "
            "function that the body calls by name, where np.asarray and np.zeros work"
        )
    return np.array(self.value("a NumPy array"), dtype, copy=copy)


@_method
def __dlpack__(
    self: Array,
    /,
    *,
    stream: Any = None,
    max_version: Any = None,
    dl_device: Any = None,
    copy: bool | None = None,
) -> Any:
    options = {"max_version": max_version, "dl_device": dl_device, "copy": copy}
    return dlpack.capsule_of(self.value("DLPack"), stream=stream, **options)


@_method
def __array_ufunc__(
    self: Array, ufunc: Any, method: str, *args: Any, **named: Any
) -> Any:
    function = function_for(ufunc)
    return (function if method == "__call__" else getattr(function, method))(
        *args, **named
    )


@_method
def __array_function__(
    self: Array, function: Any, types: Any, args: Any, named: Any
) -> Any:
    return function_for(function)(*args, **named)


@_method
def __array_namespace__(self: Array, /, *, api_version: str | None = None) -> Any:
    return importlib.import_module("opwright.array_api")
