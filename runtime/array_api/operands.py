"""NumPy's functions on operands, as in `np.tanh(x)`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opwright.runtime.array_api import methods
from opwright.runtime.array_api.array import NOT_COVERED, Array, lifted
from opwright.runtime.array_api.backends.ops import OpsBackend
from opwright.runtime.array_api.dispatch import ArrayFunction, function_for, mapped
from opwright.runtime.building.operators import scope_for, value_of
from opwright.runtime.graph import recording
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import UnimplementedError

# `array * operand` arrives as a ufunc, and stays the operand's own operator.
_REFLECTED = {
    **{getattr(np, name): f"__r{x}__" for x, name in methods.ARITHMETIC.items()},
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
}
# These give a Python bool, as they do for arrays.
_PREDICATES = frozenset(("numpy.allclose", "numpy.array_equal"))


def apply_ufunc(
    ufunc: Any, method: str, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """A ufunc, or one of its methods, with operands among its arguments."""
    function = function_for(ufunc)
    if method != "__call__":
        return apply(getattr(function, method), args, keywords)
    if (
        ufunc in _REFLECTED
        and not keywords
        and isinstance(args[0], np.ndarray | np.generic)
    ):
        return getattr(args[1], _REFLECTED[ufunc])(args[0])
    return apply(function, args, keywords)


def apply_function(
    original: Any, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """Any other function of NumPy's, with operands among its arguments."""
    return apply(function_for(original), args, keywords)


def apply(
    function: ArrayFunction, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """Builds `function` from ops. Where that fails, eager values go to NumPy itself."""
    operands = operands_in([*args, *keywords.values()])
    scope = scope_for(operands[0], *operands) if operands else None
    is_numeric = all(map(_is_numeric, operands))
    if scope is not None and scope.graph is None and function.name in _PREDICATES:
        return _on_values(function, args, keywords)
    if scope is not None and is_numeric and function.implementation is not None:
        try:
            return on_operands(
                function, OpsBackend(scope, is_readable=True), args, keywords
            )
        except UnimplementedError:
            if scope.graph is not None or recording.active.get():
                raise
    if scope is None or scope.graph is not None or recording.active.get():
        raise UnimplementedError(
            f"the function {function.name} {NOT_COVERED}; for a value without its "
            "gradient, pass x.numpy()"
        )
    return _on_values(function, args, keywords)


def _on_values(
    function: ArrayFunction, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    def value(x: Any) -> Any:
        return np.asarray(x) if isinstance(x, Operand) else x

    positional, named = _each(value, args, keywords)
    return function.original(*positional, **named)


def operands_in(values: Sequence[Any]) -> list[Output[Any]]:
    """The operands among `values`, also within sequences."""
    found = [x.asOutput() for x in values if isinstance(x, Operand)]
    nested = (operands_in(x) for x in values if isinstance(x, list | tuple))
    return [*found, *itertools.chain.from_iterable(nested)]


def _is_numeric(x: Output[Any]) -> bool:
    is_handle = x.dtype is dtypes.resource
    return is_handle or np.dtype(x.dtype).kind in "biufc" or dtypes.is_floating(x.dtype)


def on_operands(
    function: Callable[..., Any],
    backend: OpsBackend,
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    gives_operands: bool = True,
) -> Any:
    """Calls a function of `Array`s with operands."""

    def wrap(x: Any) -> Any:
        if not isinstance(x, Operand):
            return x
        y = value_of(scope_for(x.asOutput()), x.asOutput())
        array = Array(y, np.dtype(y.dtype), backend)
        array.read_only = f"the operand {x.name}"
        return array

    def unwrap(x: Any) -> Any:
        if not isinstance(x, Array):
            return x
        return lifted(x, backend).tensor if gives_operands else lifted(x, backend)

    positional, named = _each(wrap, args, keywords)
    return mapped(unwrap, function(*positional, **named))


def _each(
    convert: Callable[[Any], Any], args: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Sequence[Any], dict[str, Any]]:
    named = {name: mapped(convert, value) for name, value in keywords.items()}
    return mapped(convert, tuple(args)), named
