"""The table of NumPy's functions, and the way from a call to an implementation."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from opwright.runtime.array_api.array import (
    NOT_COVERED,
    Array,
    Number,
    View,
    backend_of,
    constant,
    lifted,
)
from opwright.runtime.values.errors import UnimplementedError

F = TypeVar("F", bound=Callable[..., Any])


class ArrayFunction:
    """One of NumPy's or SciPy's functions, for `Array`s.

    On constants alone the original runs, so that any function works there.
    """

    def __init__(
        self,
        name: str,
        implementation: Callable[..., Any] | None = None,
        gives_view: bool = False,
    ) -> None:
        self.name = name
        self.implementation = implementation
        self._gives_view = gives_view
        self._apply = getattr(implementation, "apply", None)  # which a ufunc has

    def __repr__(self) -> str:
        return f"<function {self.name}>"

    def __getattr__(self, name: str) -> Any:
        """A ufunc's methods, such as `np.add.at`, have entries of their own."""
        if name.startswith("_") or name == "original":
            raise AttributeError(name)
        member, path = getattr(self.original, name), f"{self.name}.{name}"
        if not callable(member):
            return member
        return COVERED.get(path) or uncovered(member, path)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.original

    def __hash__(self) -> int:
        return hash(self.original)

    @cached_property
    def original(self) -> Any:
        """The function that this one stands for."""
        module, path = _split(self.name)
        found: Any = importlib.import_module(module)
        for part in path:
            found = getattr(found, part)
        return found

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        backend = backend_of(args)
        if self._apply and backend and not keywords:
            return self._apply(*args)
        if backend is None and backend_of(keywords.values()) is None:
            return on_constants(self.original, args, keywords)
        if self.implementation is None:
            raise UnimplementedError(f"the function {self.name} {NOT_COVERED}")
        out = keywords.pop("out", None)
        if out is not None and backend is None:
            first = args[0] if isinstance(args[0], Array) else constant(args[0])
            args = lifted(first, backend_of([out, *keywords.values()])), *args[1:]
        if self._apply and "where" in keywords:
            keywords["otherwise"] = out
        try:
            result = self.implementation(*args, **keywords)
        except TypeError:
            self._require_fit(args, keywords)
            raise
        if out is not None:
            return _stored(result, out)
        if not self._gives_view:
            return _detached(result)
        source = args[0] if args else next(iter(keywords.values()))
        is_new = isinstance(source, Array) and result is not source
        return _viewing(result, source) if is_new else result

    def _require_fit(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        assert self.implementation is not None
        signature = inspect.signature(self.implementation)
        try:
            signature.bind(*args, **keywords)
        except TypeError as error:
            taken = ", ".join(signature.parameters)
            raise UnimplementedError(
                f"{self.name}: {error}; built from ops, it takes ({taken})"
            ) from None


COVERED: dict[str, ArrayFunction] = {}
"""By full name, such as "numpy.linalg.norm"."""
_BY_ORIGINAL: dict[Any, ArrayFunction] = {}
_unlisted: list[ArrayFunction] = []  # SciPy's wait until the user has imported it


def covers(*names: str, view: bool = False) -> Callable[[F], F]:
    """Registers an implementation of NumPy's `names`, or of those under "scipy.".

    It is called with at least one argument that has a backend. With `view`, NumPy's
    result may share memory with the first argument.
    """

    def register(implementation: F) -> F:
        for name in names:
            path = name if name.startswith("scipy.") else f"numpy.{name}"
            COVERED[path] = ArrayFunction(path, implementation, view)
            _unlisted.append(COVERED[path])
        return implementation

    return register


def function_for(original: Any) -> ArrayFunction:
    """The entry for a function of NumPy or SciPy, whether or not it is covered."""
    if original not in _BY_ORIGINAL:
        for each in [x for x in _unlisted if _split(x.name)[0] in sys.modules]:
            # An older NumPy lacks a few.
            _BY_ORIGINAL.setdefault(getattr(each, "original", None), each)
            if each in _unlisted:
                _unlisted.remove(each)
    if original in _BY_ORIGINAL:
        return _BY_ORIGINAL[original]
    module = getattr(original, "__module__", None)
    name = getattr(original, "__name__", repr(original))
    return uncovered(original, f"{module}.{name}" if module else name)


def uncovered(original: Any, name: str) -> ArrayFunction:
    """An entry that runs `original` on constants, and refuses all else."""
    function = ArrayFunction(name)
    function.original = original
    return function


def _split(name: str) -> tuple[str, list[str]]:
    """A full name as the module to import, and the attributes to follow from there."""
    parts = name.split(".")
    count = 2 if parts[0] == "scipy" or parts[1] == "fft" else 1
    return ".".join(parts[:count]), parts[count:]


class _Namespace:
    """The covered functions as attributes, with which they call each other."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> Any:
        path = f"{self._path}.{name}"
        found = COVERED.get(path) or _Namespace(path)
        setattr(self, name, found)
        return found


xp: Any = _Namespace("numpy")
special: Any = _Namespace("scipy.special")


def mapped(convert: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `convert` applied to each item within tuples, lists and slices."""
    if isinstance(value, list | tuple):
        items = [mapped(convert, item) for item in value]
        return getattr(type(value), "_make", type(value))(items)
    if isinstance(value, slice):
        return slice(*map(convert, (value.start, value.stop, value.step)))
    return convert(value)


def on_constants(
    function: Callable[..., Any], args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """Calls a function of NumPy arrays with constants, and gives constants."""
    sources: list[Array] = []

    def unwrap(value: Any) -> Any:
        if isinstance(value, Array):
            sources.append(value)
            return value.tensor
        return value.original if isinstance(value, StandIn | ArrayFunction) else value

    def wrap(value: Any) -> Any:
        if type(value) is not np.ndarray or value.dtype.kind in "OSUTmM":
            return value
        result = constant(value)
        result.is_zero_dimensional = not value.ndim
        for source in sources:
            if value is source.tensor:
                return source
            if value.base is not None and np.may_share_memory(value, source.tensor):
                return result.as_view(View(source))
        return result

    named = {name: mapped(unwrap, value) for name, value in keywords.items()}
    return mapped(wrap, function(*mapped(unwrap, tuple(args)), **named))


class StandIn:
    """Replaces `original` in a composite's body, but not in NumPy's own code."""

    original: Any


def _detached(result: Any) -> Any:
    """A result with memory of its own, though a step towards it was a view."""
    if isinstance(result, Array):
        return result if isinstance(result, Number) else result.copied()
    return mapped(_detached, result) if isinstance(result, list | tuple) else result


def _viewing(result: Any, source: Array) -> Any:
    def link(part: Any) -> Any:
        if part is source or (part.origin and part.origin.base is source):
            return part
        if part.dtype != source.dtype and source.dtype.kind != "c":
            return part  # a conversion copies, unless it takes a complex number's part
        fresh = part.like(part.tensor) if part.backend is None else part.copied()
        return fresh.as_view(View(source))

    return mapped(link, result)


def _stored(result: Array, out: Any) -> Any:
    (target,) = out if isinstance(out, tuple) else (out,)
    if not isinstance(target, Array):
        raise UnimplementedError(
            "the result of an op cannot be stored in a NumPy array, by out= or by an "
            "operator such as +=; write a = a + x"
        )
    xp.copyto(target, result)
    return target
