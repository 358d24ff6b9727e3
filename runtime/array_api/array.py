"""The array that a composite's body sees: a tensor that follows NumPy's rules.

Tensors never change, so a write gives the array a new tensor. NumPy's views would see
that write, and so an array keeps track of its views. `methods.py` adds the operators.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.array_api.backend import (
    Backend,
    Dim,
    Dtype,
    Tensor,
    UnknownShapeError,
)
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array as NDArray
from opwright.runtime.values.errors import OperandUsageError, UnimplementedError

BOOL, INT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)


class ViewLink(NamedTuple):
    """How an array derives from the `base` whose memory NumPy would share with it.

    Without `read` and `write`, a write to either array makes the other unusable.
    """

    base: Array
    index: Any = None
    read: Callable[[Array, Any], Array] | None = None
    write: Callable[[Array, Any, Array], Array] | None = None


class Array:
    """A backend's tensor or, with no backend, a constant: a NumPy array."""

    tensor: Tensor
    backend: Any
    origin: ViewLink | None = None
    read_only: str | None = None
    """What to call the array in an error, if it must not be written to."""
    is_zero_dimensional = False
    """Whether NumPy would have a 0-d array here, which `+=` changes, not a scalar."""
    _views: list[weakref.ref[Array]] | None = None
    _is_lost = False
    _shape: tuple[Any, ...] | None = None

    def __init__(self, tensor: Tensor, dtype: Dtype, backend: Backend | None) -> None:
        self.tensor = tensor
        self.dtype = dtype
        self.backend = backend

    def __repr__(self) -> str:
        if self.is_readable:
            return "A" + repr(self.value("repr")).removeprefix("a")
        return f"<Array dtype={self.dtype} shape={self.static_shape}>"

    def __getattr__(self, name: str) -> Any:
        if name in ("tensor", "backend"):  # a write to shared memory has removed them
            self._refresh()
            return vars(self)[name]
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        if self.backend is None:
            return getattr(self.tensor, name)
        raise UncoveredAttribute(f"the array attribute .{name} {NOT_COVERED}")

    def like(self, tensor: Tensor, dtype: Dtype | None = None) -> Any:
        """Another tensor of this backend as an array, by default of this dtype."""
        return Array(tensor, self.dtype if dtype is None else dtype, self.backend)

    def copied(self) -> Any:
        """The same elements in an array that shares memory with no other."""
        return self.like(self.tensor.copy() if self.backend is None else self.tensor)

    @property
    def static_shape(self) -> Any:
        """The shape with None for each unknown size; None if the rank is unknown."""
        backend = self.backend
        return self.tensor.shape if backend is None else backend.shape(self.tensor)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        if (shape := self.static_shape) is None:
            raise UnknownShapeError(
                "this needs the rank of an array, which is unknown; give each input a "
                "shape, in which sizes may be None, and each kernel a shape rule"
            )
        return len(shape)

    @property
    def shape(self) -> tuple[Any, ...]:
        """The sizes: each an int or, if it is unknown, a `TracedSize`."""
        if self._shape is None:
            static, backend = self.static_shape, self.backend
            self._shape = tuple(
                (
                    TracedSize(backend.size(self.tensor, axis), backend)
                    if static[axis] is None
                    else static[axis]
                )
                for axis in range(self.ndim)
            )
        return self._shape

    @property
    def is_readable(self) -> bool:
        """Whether Python may have the elements."""
        return self.backend is None or bool(self.backend.can_read(self.tensor))

    def value(self, use: str) -> NDArray:
        """The elements, or an error that says what to write instead of `use`."""
        if not self.is_readable:
            raise self._unreadable(use)
        backend = self.backend
        value: NDArray = self.tensor if backend is None else backend.read(self.tensor)
        return value

    def _unreadable(self, use: str) -> Exception:
        return OperandUsageError(
            f"{use} needs an array's value, which a composite does not have while it "
            "is traced. Choose between values with np.where(condition, a, b), and "
            "compute with NumPy's functions; or move this step into a kernel, an "
            "@ow.op without composite=True, and call that"
        )

    def as_view(self, view: ViewLink) -> Any:
        """Marks this new array as sharing memory with another, and gives it."""
        self.origin = view
        if view.base._views is None:
            view.base._views = []
        view.base._views.append(weakref.ref(self))
        return self

    def require_writable(self) -> None:
        """Refuses a write that would reach an input or a global array."""
        for array in self._lineage():
            if array.read_only:
                through = "" if array is self else " through a view"
                raise OperandUsageError(
                    f"this writes{through} into {array.read_only}, which an op must "
                    "not change; write x = x + y for x += y, or assign to a .copy()"
                )

    def assign(self, new: Array) -> None:
        """Replaces the elements by those of `new`, of the same shape and dtype."""
        self.require_writable()
        self._replace(new, None)
        array = self
        while (view := array.origin) is not None:
            base = view.base
            if view.write is None or array._is_lost or base._is_lost:
                base._is_lost = True
                base._outdate(array)
            else:
                base._replace(view.write(base, view.index, array), array)
            array = base

    def note_write(self) -> None:
        """After NumPy wrote into this constant, outdates the tensors made from it."""
        pending = [self._lineage()[-1]]
        while pending:
            array = pending.pop()
            if vars(array).get("backend") is None:
                pending += array._live_views()
            else:
                array._outdate(None)

    def _lineage(self) -> list[Array]:
        """This array, its base, and so on up to the one that owns the memory."""
        return [self] if self.origin is None else [self, *self.origin.base._lineage()]

    def _live_views(self) -> list[Array]:
        views = [x for ref in self._views or () if (x := ref()) is not None]
        self._views = list(map(weakref.ref, views))
        return views

    def _replace(self, new: Array, writer: Array | None) -> None:
        tensor, backend = new.tensor, new.backend
        self._outdate(writer)
        self.tensor, self.backend = tensor, backend

    def _outdate(self, writer: Array | None) -> None:
        vars(self).pop("tensor", None)
        vars(self).pop("backend", None)
        for array in self._live_views():
            if array is not writer:
                array._outdate(None)

    def _refresh(self) -> None:
        if self._is_lost or self.origin is None or self.origin.read is None:
            raise OperandUsageError(
                "this array shares memory with another that has since been written "
                "to, through a view such as .T or .reshape(); a composite follows "
                "writes only through slices, so take a .copy() before the write, or "
                "assign to the array itself and make the view afterwards"
            )
        fresh = self.origin.read(self.origin.base, self.origin.index)
        self.tensor, self.backend = fresh.tensor, fresh.backend


class Number(Array):
    """A Python number that is not known yet. It adopts the dtype of an array."""

    @property
    def python_type(self) -> type:
        """The type that the number would have."""
        return type(self.dtype.type().item())

    def _unreadable(self, use: str) -> Exception:
        return UnknownShapeError(
            f"{use} needs a number that is not known until the op runs, such as a size "
            "given as None. It works in arithmetic, slices, np.where, and as a size in "
            "reshape, arange and zeros; for a Python loop or `if`, give the input a "
            "static shape"
        )


class TracedSize(Number):
    """An unknown int in the backend's symbolic form, which shapes can hold."""

    def __init__(self, dim: Dim, backend: Backend) -> None:
        self.dim = dim
        self.dtype = INT
        self.backend = backend

    def __repr__(self) -> str:
        return "None"

    def __hash__(self) -> int:
        return hash(int(self.value("a key")))

    def bit_length(self) -> int:
        """As that of an int."""
        return int(self.value("bit_length()")).bit_length()

    @property
    def static_shape(self) -> Any:
        return ()

    def value(self, use: str) -> NDArray:
        fixed = self.backend.fixed_size(self.dim)
        return super().value(use) if fixed is None else np.array(fixed)

    def _refresh(self) -> None:
        self.tensor = self.backend.from_size(self.dim)


NOT_COVERED = (
    "is not among those that opwright builds from ops (the manual's page on composites "
    "lists them). Write it with those, or move this step into a kernel, an @ow.op "
    "without composite=True, and call that"
)


class UncoveredAttribute(UnimplementedError, AttributeError):
    """NumPy's arrays have this attribute, and ours do not."""


def constant(value: Any) -> Any:
    """A NumPy array, or what converts to one, as an `Array`."""
    array = np.asarray(value)
    return Array(array, array.dtype, None)


def backend_of(values: Iterable[Any]) -> Any:
    """The backend of the first array that has one, also within sequences and slices."""
    for value in values:
        if isinstance(value, Array):
            found = value.backend
        elif isinstance(value, list | tuple):
            found = backend_of(value)
        elif isinstance(value, slice):
            found = backend_of((value.start, value.stop, value.step))
        else:
            continue
        if found is not None:
            return found
    return None


def lifted(x: Array, backend: Backend) -> Any:
    """`x` with a tensor of `backend`, if it is a constant."""
    if x.backend is not None:
        return x
    array = x.tensor
    dtypes.as_dtype(array.dtype)
    first = array.flat[0] if array.size else x.dtype.type()
    # Zeros and ones are made where they are used, so that no graph stores them.
    if not array.size or array.tobytes() == first.tobytes() * array.size:
        return Array(backend.full(array.shape, first), x.dtype, backend)
    return Array(backend.constant(array), x.dtype, backend)


def size_of(dim: Dim, backend: Backend) -> Any:
    """A backend's size as a body sees it: an int or a `TracedSize`."""
    return dim if type(dim) is int else TracedSize(dim, backend)


def as_size(value: Any) -> Any:
    """Whatever NumPy takes as an int, as an int or a `TracedSize`."""
    if type(value) is int or isinstance(value, TracedSize):
        return value
    if not isinstance(value, Array) or value.backend is None:
        return operator.index(value)
    if value.dtype.kind not in "iu" or value.static_shape:
        raise TypeError(f"a size must be one integer, got {value!r}")
    backend = value.backend
    wide = value.tensor if value.dtype == INT else backend.cast(value.tensor, INT)
    return size_of(backend.to_size(wide), backend)


def as_shape(shape: Any) -> tuple[Any, ...]:
    """A size or a sequence of them, as a tuple of ints and `TracedSize`s."""
    is_one = not shape.ndim if hasattr(shape, "ndim") else not np.iterable(shape)
    return (as_size(shape),) if is_one else tuple(map(as_size, shape))


def dim_of(size: Any) -> Dim:
    """An int or a `TracedSize`, as a backend takes it."""
    return size.dim if isinstance(size, TracedSize) else size


def dims_of(shape: Iterable[Any]) -> list[Dim]:
    """Ints and `TracedSize`s, as a backend takes them."""
    return list(map(dim_of, shape))


def is_known(size: Any, value: int) -> bool:
    """Whether `size` is known to be `value`."""
    return isinstance(size, int) and size == value


def differ(a: Any, b: Any) -> bool:
    """Whether two sizes are known to differ."""
    return isinstance(a, int) and isinstance(b, int) and a != b


def larger(a: Any, b: Any) -> Any:
    """The larger of two sizes."""
    if (backend := backend_of((a, b))) is None:
        return max(a, b)
    return size_of(backend.larger_size(dim_of(a), dim_of(b)), backend)


def smaller(a: Any, b: Any) -> Any:
    """The smaller of two sizes."""
    return a if a is b else a + b - larger(a, b)
