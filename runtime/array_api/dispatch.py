"""The table of NumPy's functions, and the way from a call to an implementation."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import itertools
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from opwright.runtime.array_api.array import (
    NOT_COVERED,
    Array,
    Number,
    ViewLink,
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
        sharing: Callable[..., Any] | None = None,
    ) -> None:
        self.name = name
        self.implementation = implementation
        self._sharing = sharing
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
        try:
            return self._computed(args, dict(keywords), backend)
        except TypeError:
            if _fits(self.implementation, args, keywords):
                raise
        return self._computed(*self._respelled(args, keywords), backend)

    def _computed(
        self, args: Sequence[Any], keywords: dict[str, Any], backend: Any
    ) -> Any:
        assert self.implementation is not None
        out = keywords.pop("out", None)
        if out is not None and backend is None:
            first = args[0] if isinstance(args[0], Array) else constant(args[0])
            args = lifted(first, backend_of([out, *keywords.values()])), *args[1:]
        if self._apply and "where" in keywords:
            keywords["otherwise"] = out
        result = self.implementation(*args, **keywords)
        if out is not None:
            return _stored(result, out)
        if self._sharing is None:
            return detached(result)
        return self._sharing(result, *args, **keywords)

    def _respelled(
        self, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Sequence[Any], dict[str, Any]]:
        """The arguments by name, without the options that change no value."""
        assert self.implementation is not None
        ours = inspect.signature(self.implementation).parameters
        with contextlib.suppress(TypeError, ValueError):
            theirs = inspect.signature(self.original)
            named = theirs.bind(*args, **keywords).arguments
            pairs = zip(named, ours, strict=False)
            count = sum(itertools.takewhile(bool, (a == b for a, b in pairs))) or 1
            args = [named.pop(name) for name in list(named)[: min(count, len(args))]]
            keywords = {
                name: value
                for name, value in named.items()
                if value is not theirs.parameters[name].default
                and (name in ours or name not in _ABOUT_MEMORY)
            }
        if not _fits(self.implementation, args, keywords):
            others = sorted(keywords.keys() - {*ours, "out"}) or "these arguments"
            raise UnimplementedError(
                f"{self.name} is built from ops without {others}; it takes "
                f"{', '.join(ours)}"
            )
        return args, dict(keywords)


def _fits(function: Any, args: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
    named = {name: value for name, value in keywords.items() if name != "out"}
    try:
        inspect.signature(function).bind(*args, **named)
    except TypeError:
        return False
    return True


_ABOUT_MEMORY = frozenset(("order", "subok", "device", "check_finite", "workers"))
COVERED: dict[str, ArrayFunction] = {}
"""By full name, such as "numpy.linalg.norm"."""
_BY_ORIGINAL: dict[Any, ArrayFunction] = {}
_unlisted: list[ArrayFunction] = []  # SciPy's wait until the user has imported it


def covers(*names: str, view: Any = False) -> Callable[[F], F]:
    """Registers an implementation of NumPy's `names`, or of those under "scipy.".

    It is called with at least one argument that has a backend. With `view`, NumPy's
    result may share memory with the first argument. Or `view` takes the result and the
    arguments, and gives the result through `viewing` or `detached`.
    """
    sharing = _viewing_first if view is True else view or None

    def register(implementation: F) -> F:
        for name in names:
            path = name if name.startswith("scipy.") else f"numpy.{name}"
            COVERED[path] = ArrayFunction(path, implementation, sharing)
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
    return uncovered(
        original, re.sub(r"\._\w+", "", f"{module}.{name}") if module else name
    )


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
                return result.as_view(ViewLink(source))
        return result

    named = {name: mapped(unwrap, value) for name, value in keywords.items()}
    return mapped(wrap, function(*mapped(unwrap, tuple(args)), **named))


class StandIn:
    """Replaces `original` in a composite's body, but not in NumPy's own code."""

    original: Any


def detached(result: Any) -> Any:
    """A result with memory of its own, though a step towards it was a view."""
    if isinstance(result, Array):
        return result if isinstance(result, Number) else result.copied()
    return mapped(detached, result) if isinstance(result, list | tuple) else result


def _viewing_first(result: Any, /, *args: Any, **keywords: Any) -> Any:
    return viewing(result, args[0] if args else next(iter(keywords.values())))


def viewing(result: Any, source: Any) -> Any:
    """A result, or several, whose memory NumPy may share with `source`."""
    if result is source or not isinstance(source, Array):
        return result

    def link(part: Any) -> Any:
        if part is source or (part.origin and part.origin.base is source):
            return part
        if part.dtype != source.dtype and source.dtype.kind != "c":
            return part  # a conversion copies, unless it takes a complex number's part
        fresh = part.like(part.tensor) if part.backend is None else part.copied()
        return fresh.as_view(ViewLink(source))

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
