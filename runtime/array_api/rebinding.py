"""Runs a function with the names that it uses bound to versions for `Array`s.

NumPy asks an array how to compute `np.tanh(x)`, but it cannot ask about `np.zeros(n)`,
`np.asarray(x)`, `len(x)` or `table[x]`. So a body, and each helper that it names, runs
as a copy whose globals give those names another meaning. Nothing global is changed.
"""

from __future__ import annotations

import builtins
import dis
import itertools
import math
import sys
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial, reduce
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

import numpy as np

from opwright.runtime.array_api.array import (
    Array,
    Number,
    TracedSize,
    as_size,
    backend_of,
    constant,
    larger,
    smaller,
)
from opwright.runtime.array_api.dispatch import StandIn, function_for, mapped, xp
from opwright.runtime.array_api.methods import as_number
from opwright.runtime.array_api.promotion import as_array, cast
from opwright.runtime.values.errors import OperandUsageError

_NUMERICAL = ("numpy", "scipy")
_LEFT_ALONE = frozenset(
    (*sys.stdlib_module_names, "opwright", "numba", "torch", "jax", "tensorflow")
)
_PLAIN = frozenset((int, float, bool, str, type(None)))
_MATH_NAMES = {"pow": "power", "fabs": "absolute"}


def rebound(function: Any) -> Callable[..., Any]:
    """`function` as a composite runs it; what is no Python function, as it is."""
    if not isinstance(function, FunctionType):
        return function  # type: ignore[no-any-return]
    return partial(_call, function)


def _call(function: FunctionType, /, *args: Any, **keywords: Any) -> Any:
    names = _Globals(function.__globals__, _keeps_types(function.__code__))
    copy = FunctionType(
        function.__code__,
        names,
        function.__name__,
        function.__defaults__ and tuple(map(names.translate, function.__defaults__)),
        function.__closure__ and tuple(map(names.cell, function.__closure__)),
    )
    if defaults := function.__kwdefaults__:
        copy.__kwdefaults__ = {k: names.translate(v) for k, v in defaults.items()}
    try:
        return copy(*args, **keywords)
    finally:
        if len(names) > 2:  # it has a `global` statement
            function.__globals__.update(x for x in names.items() if x[0][:2] != "__")


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


@lru_cache(maxsize=1024)
def _keeps_types(code: CodeType) -> bool:
    """Whether code such as `type(n) is int` could tell a type from its stand-in."""
    return any(
        each.opname == "MATCH_CLASS"
        or (each.opname == "IS_OP" and before.opname != "LOAD_CONST")
        for before, each in itertools.pairwise(_instructions(code))
    )


class _Globals(dict[str, Any]):
    """A module's globals, translated as they are read."""

    def __init__(self, original: dict[str, Any], keeps_types: bool) -> None:
        self["__builtins__"] = _builtins(keeps_types)
        self["__name__"] = original.get("__name__")
        self.original = original
        self._keeps_types = keeps_types

    def __missing__(self, name: str) -> Any:
        return _translated(self.original[name], self._keeps_types)

    def translate(self, value: Any) -> Any:
        """What a name that is bound to `value` means in a body."""
        return _translated(value, self._keeps_types)

    def cell(self, cell: CellType) -> CellType:
        """A closure's cell, or a new one if its value has another meaning."""
        try:
            value = cell.cell_contents
        except ValueError:  # not yet assigned
            return cell
        translated = self.translate(value)
        return cell if translated is value else CellType(translated)


def _translated(value: Any, keeps_types: bool) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, ModuleType):
        return _module(value, keeps_types)
    if type(value) is np.ndarray and value.dtype.kind in "biufc":
        return read_only(value, "an array from outside the function")
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return _SharedGenerator()
    if isinstance(value, type):
        is_scalar = issubclass(value, np.number | np.bool_) and not keeps_types
        return _scalar_type(value) if is_scalar else value
    if value is np.r_ or value is np.c_:
        return _Concatenator(value)
    if value is np.mgrid or value is np.ogrid:
        return _Grid(value)
    if type(value) in (tuple, list, dict):
        return _table(value)
    return _translated_function(value) if callable(value) else value


def _table(items: Any) -> Any:
    """A translated copy of a collection of arrays or functions; any other as it is."""
    values = items.values() if isinstance(items, dict) else items
    if not values or not all(type(x) is np.ndarray or callable(x) for x in values):
        return items
    translated = [_translated(x, True) for x in values]
    if isinstance(items, dict):
        return dict(zip(items, translated, strict=True))
    return type(items)(translated)


def _translated_function(function: Any) -> Any:
    if type(function) is partial:
        inner = _translated_function(function.func)
        return partial(inner, *function.args, **function.keywords)
    if type(function) is MethodType and is_users(getattr(function, "__globals__", {})):
        return partial(_translated_function(function.__func__), function.__self__)
    if isinstance(function, np.ufunc):
        return function_for(function)
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.random.RandomState | np.random.Generator):
        return refuse_draw
    if owner is math:
        return partial(_math, function)
    if function is np.random.default_rng:
        return _seeded_generator
    if isinstance(function, FunctionType):
        package = str(function.__globals__.get("__name__")).partition(".")[0]
    else:
        package = str(getattr(function, "__module__", None)).partition(".")[0]
        if type(owner).__module__ in ("random", "_random"):
            return refuse_draw
    if package in _NUMERICAL and hasattr(function, "__name__"):
        return function_for(function)
    is_helper = isinstance(function, FunctionType) and package not in _LEFT_ALONE
    return _Helper(function) if is_helper else function


def is_users(names: dict[str, Any]) -> bool:
    """Whether these are the globals of a user's module, and not a library's."""
    package = str(names.get("__name__", "builtins")).partition(".")[0]
    return package not in _LEFT_ALONE and package not in (*_NUMERICAL, "jaxlib")


def read_only(array: Any, description: str) -> Any:
    """A NumPy array as a constant that a body may not write to."""
    view = array.view()
    view.flags.writeable = False
    result = constant(view)
    result.read_only = description
    return result


class _Helper(StandIn):
    """A user's function that a body calls."""

    def __init__(self, original: FunctionType) -> None:
        self.original = original

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return _call(self.original, *args, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)


class _Module:
    """A module whose members are translated. Those of NumPy never change."""

    def __init__(self, module: ModuleType, keeps_types: bool, is_fixed: bool) -> None:
        self.__state = module, keeps_types, is_fixed

    def __getattr__(self, name: str) -> Any:
        module, keeps_types, is_fixed = self.__state
        member = _translated(getattr(module, name), keeps_types)
        if is_fixed:
            setattr(self, name, member)
        return member


@lru_cache(maxsize=256)
def _module(module: ModuleType, keeps_types: bool) -> Any:
    package = module.__name__.partition(".")[0]
    if package in (*_NUMERICAL, "math", "random"):
        return _Module(module, keeps_types, is_fixed=True)
    return module if package in _LEFT_ALONE else _Module(module, keeps_types, False)


class _ScalarType(StandIn):
    """`float`, `np.float32` and their kin: dtypes still, which also convert arrays."""

    def __init__(self, original: Any) -> None:
        self.original = original

    @property
    def dtype(self) -> Any:
        """What `np.dtype` reads."""
        return np.dtype(self.original)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if len(args) != 1 or not isinstance(args[0], Array):
            return self.original(*args, **keywords)
        x: Any = args[0]
        if issubclass(self.original, np.generic):
            return x.astype(self.original)
        if self.original is int:
            return x if isinstance(x, TracedSize) else math.trunc(x)
        return as_number(cast(x, self.original))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def __repr__(self) -> str:
        return repr(self.original)

    def __eq__(self, other: object) -> bool:
        return other is self or bool(other == self.original)

    def __hash__(self) -> int:
        return hash(self.original)

    def __or__(self, other: Any) -> Any:
        return self.original | _original(other)

    def __ror__(self, other: Any) -> Any:
        return other | self.original


_scalar_type = cache(_ScalarType)


def _original(value: Any) -> Any:
    return value.original if isinstance(value, StandIn) else value


class _Concatenator:
    """`np.r_` or `np.c_`."""

    def __init__(self, original: Any) -> None:
        self._original = original

    def __getitem__(self, items: Any) -> Any:
        items = items if isinstance(items, tuple) else (items,)
        if backend_of(items) is None:
            return xp.asarray(self._original[items])
        if any(isinstance(item, slice | str) for item in items):
            raise TypeError("np.r_ and np.c_ take only arrays here; use np.concatenate")
        dtype = xp.result_type(*(x if np.isscalar(x) else as_array(x) for x in items))
        parts = [xp.atleast_1d(cast(item, dtype)) for item in items]
        return (xp.concatenate if self._original is np.r_ else xp.column_stack)(parts)


class _Grid:
    """`np.mgrid` or `np.ogrid`."""

    def __init__(self, original: Any) -> None:
        self._original = original

    def __getitem__(self, index: Any) -> Any:
        if backend_of([index]) is None:
            return mapped(as_array, self._original[index])
        ranges = [
            xp.arange(
                0 if each.start is None else each.start, each.stop, each.step or 1
            )
            for each in (index if isinstance(index, tuple) else [index])
        ]
        grids = xp.meshgrid(*ranges, sparse=self._original.sparse, indexing="ij")
        if not isinstance(index, tuple):
            return ranges[0]
        return grids if self._original.sparse else xp.stack(grids)


def refuse_draw(*args: Any, **keywords: Any) -> NoReturn:
    """Stands for any draw that a trace would freeze."""
    raise OperandUsageError(
        "a draw from a global or unseeded generator would be traced once, and then "
        "repeat in every run; give the function a parameter "
        "`rng: np.random.Generator`, and draw from that"
    )


class _SharedGenerator:
    def __getattr__(self, name: str) -> Any:
        return refuse_draw


def _seeded_generator(seed: Any = None) -> Any:
    """A generator with a seed of its own gives constants, which is right."""
    if seed is None:
        refuse_draw()
    return seed if hasattr(seed, "standard_normal") else np.random.default_rng(seed)


def _math(function: Any, *args: Any, **keywords: Any) -> Any:
    name = _MATH_NAMES.get(function.__name__, function.__name__)
    is_ufunc = isinstance(getattr(np, name, None), np.ufunc)
    if backend_of(args) is None or not is_ufunc or name in ("floor", "ceil", "trunc"):
        return function(*args, **keywords)
    if name == "log" and len(args) == 2:
        return _math(function, args[0]) / _math(function, args[1])
    return as_number(function_for(getattr(np, name))(*(cast(x, float) for x in args)))


def _len(value: Any) -> Any:
    return value.shape[0] if isinstance(value, Array) and value.ndim else len(value)


def _isinstance(value: Any, kinds: Any) -> bool:
    if isinstance(value, Number):
        value = value.python_type()
    elif isinstance(value, Array):
        is_scalar = value.static_shape == () and not value.is_zero_dimensional
        value = value.dtype.type() if is_scalar else np.empty(0, value.dtype)
    return isinstance(_original(value), mapped(_original, kinds))


def _extreme(
    builtin: Any, on_sizes: Any, is_better: str, *args: Any, **named: Any
) -> Any:
    """`min` or `max`, which select with `np.where` where Python would branch."""
    items = list(args[0]) if len(args) == 1 else args
    if named or backend_of(items) is None or any(map(xp.iterable, items)):
        return builtin(items, **named)

    def better(a: Any, b: Any) -> Any:
        if all(isinstance(x, int | TracedSize) for x in (a, b)):
            return on_sizes(as_size(a), as_size(b))
        chosen = as_array(xp.where(getattr(xp, is_better)(b, a), b, a))
        is_weak = all(type(x) in (int, float) or isinstance(x, Number) for x in (a, b))
        return as_number(chosen) if is_weak else chosen

    return reduce(better, items)


def _import(name: str, names: Any = None, *args: Any) -> Any:
    module = builtins.__import__(name, getattr(names, "original", names), *args)
    return names.translate(module) if isinstance(names, _Globals) else module


@cache
def _builtins(keeps_types: bool) -> dict[str, Any]:
    types = () if keeps_types else (int, float)
    return {
        **vars(builtins),
        **{each.__name__: _scalar_type(each) for each in types},
        "len": _len,
        "isinstance": _isinstance,
        "issubclass": lambda *both: issubclass(*mapped(_original, both)),
        "min": partial(_extreme, min, smaller, "less"),
        "max": partial(_extreme, max, larger, "greater"),
        "__import__": _import,
    }
