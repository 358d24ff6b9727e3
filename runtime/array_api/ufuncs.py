"""Applies a ufunc: NumPy chooses the dtypes, and a backend or a formula computes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opwright.runtime.array_api.array import (
    BOOL,
    INT,
    Array,
    backend_of,
    lifted,
)
from opwright.runtime.array_api.backend import Backend, Dtype
from opwright.runtime.array_api.dispatch import COVERED, covers, xp
from opwright.runtime.array_api.promotion import (
    WEAK,
    as_array,
    cast,
    kind_of,
    resolved,
)
from opwright.runtime.array_api.selection import Selection, by_rows
from opwright.runtime.values.errors import UnimplementedError

Formula = Callable[..., Any]
_MOST = 1e38  # float32 holds any smaller number
_PYTHON_TYPES = dict(
    zip("biufVc", (bool, int, int, float, float, complex), strict=True)
)


class Ufunc:
    """One of NumPy's or SciPy's ufuncs.

    `formula` computes it where the backend cannot. `special_cases` come before the
    backend, by the dtype's kind, where its answer would not be NumPy's.
    """

    def __init__(
        self, path: str, formula: Formula | None, special_cases: dict[str, Formula]
    ) -> None:
        self.path = path
        self.name = path.rpartition(".")[2]
        self._formula = formula
        self._special_cases = {
            kind: case for kinds, case in special_cases.items() for kind in kinds
        }
        self._plain_results: dict[tuple[Dtype, int], Dtype] = {}
        self._loops: dict[tuple[Any, ...], tuple[Dtype, Dtype]] = {}

    def __call__(
        self, *args: Any, dtype: Any = None, where: Any = True, otherwise: Any = None
    ) -> Any:
        if dtype is not None:
            args = tuple(cast(x, dtype) for x in args)
        if where is True:
            return self.apply(*args)
        if otherwise is None:
            raise UnimplementedError(
                f"{self.path}: where= needs out=, or the other elements are undefined"
            )
        (out,) = otherwise if isinstance(otherwise, tuple) else (otherwise,)
        # An element that is left out must not put NaN into the gradient.
        safe = [x if type(x) in WEAK else xp.where(where, x, True) for x in args]
        return xp.where(where, COVERED[self.path](*safe), out)

    def apply(self, *args: Any) -> Any:
        """The result for arguments of which at least one has a backend."""
        backend: Any = None
        dtype: Any = None
        tensors = []
        # Floats of one dtype are the common case, kept short for small eager calls.
        for x in args:
            kind = type(x)
            if kind is Array and x.backend and (dtype is None or dtype is x.dtype):
                backend, dtype = x.backend, x.dtype
                tensors.append(x.tensor)
            elif (kind is float or kind is int) and -_MOST < x < _MOST:
                tensors.append(float(x))
            else:
                break
        else:
            if (result := self._plain_results.get((dtype, len(args)))) is not None:
                tensor = backend.elementwise(self.name, dtype, tensors)
                if tensor is not None:
                    return Array(tensor, result, backend)
        return self._apply_in_general(args)

    def _apply_in_general(self, args: Sequence[Any]) -> Any:
        if Selection in map(type, args):
            return by_rows(self.apply, args)
        kinds, backend = tuple(map(kind_of, args)), backend_of(args)
        dtype, result = self._loops.get(kinds) or self._loop(kinds)
        if case := self._special_cases.get(dtype.kind):
            return self._by_formula(case, args, dtype, result, backend)
        if dtype.char in "fd" and set(kinds) - WEAK == {dtype}:
            self._plain_results[dtype, len(args)] = result
        return self.compute(args, dtype, result, backend)

    def compute(
        self, args: Sequence[Any], dtype: Dtype, result: Dtype, backend: Backend
    ) -> Any:
        """The result from arguments that are read as `dtype`."""
        tensors = [
            (
                x.tensor
                if type(x) is Array and x.dtype is dtype and x.backend is not None
                else _argument(x, dtype, backend)
            )
            for x in args
        ]
        tensor = backend.elementwise(self.name, dtype, tensors)
        if tensor is not None:
            return Array(tensor, result, backend)
        if self._formula is None:
            raise UnimplementedError(
                f"{self.path} of {dtype} has no op in {backend.title}; convert the "
                "arguments with .astype()"
            )
        return self._by_formula(self._formula, args, dtype, result, backend)

    def natively(self, *args: Any) -> Any:
        """The backend's own result, for a special case to build on."""
        dtype = args[0].dtype
        return self.compute(args, dtype, dtype, backend_of(args))

    def _by_formula(
        self,
        formula: Formula,
        args: Sequence[Any],
        dtype: Dtype,
        result: Dtype,
        backend: Backend,
    ) -> Any:
        with np.errstate(all="ignore"):  # a formula may compute what it then discards
            value = cast(formula(*(cast(x, dtype) for x in args)), result)
        return Array(lifted(value, backend).tensor, result, backend)

    def _loop(self, kinds: tuple[Any, ...]) -> tuple[Dtype, Dtype]:
        """The dtype in which NumPy reads such arguments, and that of its result."""
        original = COVERED[self.path].original
        if len(kinds) != original.nin:
            raise UnimplementedError(
                f"{self.path} takes {original.nin} arguments by position, got "
                f"{len(kinds)}; pass an output as out="
            )
        # Python numbers alone have their default dtypes.
        given = list(map(np.dtype, kinds)) if WEAK.issuperset(kinds) else kinds
        *inputs, result = resolved(lambda k: original.resolve_dtypes((*k, None)), given)
        if len(set(inputs)) > 1:
            raise UnimplementedError(
                f"{self.path} of {' and '.join(map(str, inputs))} has no op; convert "
                "the arguments to one dtype with .astype()"
            )
        self._loops[kinds] = inputs[0], result
        return inputs[0], result


def _argument(value: Any, dtype: Dtype, backend: Backend) -> Any:
    """A tensor of `dtype`, or a Python number that `dtype` holds exactly."""
    if type(value) in WEAK:
        return _PYTHON_TYPES[dtype.kind](dtype.type(value))
    x = cast(value, dtype)
    if x.backend is None and not x.tensor.ndim:
        return x.tensor.item()
    return lifted(x, backend).tensor


UFUNCS: dict[str, Ufunc] = {}
"""By short name, such as "add"."""


def ufunc(path: str, formula: Formula | None = None, **special_cases: Formula) -> Ufunc:
    """Covers a ufunc. A keyword's letters are the dtype kinds that its case serves."""
    full = path if path.startswith("scipy.") else f"numpy.{path}"
    made = covers(path)(Ufunc(full, formula, special_cases))
    UFUNCS.setdefault(made.name, made)
    return made


def primitive(name: str, dtype: Dtype, *arrays: Any) -> Any:
    """A backend's elementwise function that is no ufunc, with a result of `dtype`."""
    backend = backend_of(arrays)
    tensors = [lifted(as_array(x), backend).tensor for x in arrays]
    return Array(backend.elementwise(name, arrays[0].dtype, tensors), dtype, backend)


def truth(value: Any) -> Any:
    """`value` as an array of bools."""
    return cast(as_array(value), BOOL)


def as_indices(value: Any) -> Any:
    """An array of integers as int64."""
    x = as_array(value)
    if x.dtype.kind not in "iub" and 0 not in (x.static_shape or ()):
        raise IndexError(f"indices must be integers or bools, got {x.dtype}")
    return cast(x, INT)
