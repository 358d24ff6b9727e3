"""The value behind a TensorArray's handle."""

from __future__ import annotations

import threading
from collections.abc import Sequence

import numpy as np

from opwright import InvalidArgumentError
from opwright.authoring import Array, DType, Shape
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import kept
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits

_adding = threading.Lock()


class TensorArray(Boxed):
    """Items that are each written once; those of a gradient add up instead."""

    tensor_dtype = dtypes.resource

    def __init__(
        self,
        dtype: DType,
        shape: Shape,
        size: int,
        *,
        grows: bool = False,
        clears: bool = False,
        is_uniform: bool = False,
        adds: bool = False,
    ) -> None:
        self.dtype, self.shape, self.size = dtype, shape, size
        self.is_closed = False
        self._grows, self._clears = grows, clears
        self._is_uniform, self._adds = is_uniform, adds
        self._items: dict[int, Array] = {}
        self._shapes: dict[int, tuple[int, ...]] = {}  # also of the cleared items
        self._gradients: dict[str, TensorArray] = {}

    def __repr__(self) -> str:
        return f"<TensorArray of {self.size} {dtypes.name_of(self.dtype)} tensors>"

    def write(self, index: int, value: Array) -> None:
        """Sets an item."""
        if self._grows:
            self.size = max(self.size, index + 1)
        _require_index(index, self.size)
        self._accept(value.shape)
        if not self._adds:
            require(index not in self._shapes, f"item {index} was written already")
        with _adding:
            earlier = self._items.get(index)
            if earlier is not None:
                require(earlier.shape == value.shape, "an item's terms must be alike")
                value = np.asarray(earlier + value)
            self._items[index] = kept(value)
            self._shapes[index] = value.shape

    def write_rows(self, indices: Sequence[int], rows: Array) -> None:
        """Sets an item to each row. Unless it `adds`, a failure changes no item."""
        if self._adds or not indices:
            for row, index in enumerate(indices):
                self.write(index, rows[row, ...])
            return
        size = max(self.size, max(indices) + 1) if self._grows else self.size
        written: set[int] = set()
        for index in indices:
            _require_index(index, size)
            if index in written or index in self._shapes:
                raise InvalidArgumentError(f"item {index} was written already")
            written.add(index)
        self._accept(rows.shape[1:])
        self.size, rows = size, kept(rows)
        self._items.update((x, rows[row, ...]) for row, x in enumerate(indices))
        self._shapes.update(dict.fromkeys(indices, rows.shape[1:]))

    def _accept(self, shape: tuple[int, ...]) -> None:
        self.narrow(shape if self._is_uniform else None)
        require(
            shapes.compatible(shape, self.shape),
            f"the array holds shape {shapes.show(self.shape)}, got {shape}",
        )

    def peek_rows(self, indices: Sequence[int]) -> Array:
        """Stacks items that are set, without clearing them."""
        found = [self._items.get(index) for index in indices]
        require(
            len({None if x is None else x.shape for x in found} - {None}) == 1
            and not any(x is None for x in found)
            and not (self._clears and len(set(indices)) < len(indices)),
            "the items must be set and of one shape, and be read only once",
        )
        return np.array(found)

    def read(self, index: int) -> Array:
        """An item; zeros if it was never written and its shape can be told."""
        _require_index(index, self.size)
        if index in self._items:
            return self._items.pop(index) if self._clears else self._items[index]
        require(
            self._adds or index not in self._shapes,
            f"item {index} was cleared by an earlier read; set clear_after_read=False",
        )
        return self.zeros(self._shapes.get(index, self.shape), f"item {index} is unset")

    def read_all(self, indices: Sequence[int]) -> list[Array]:
        """Several items. An index may repeat even where reading clears."""
        found = {index: self.read(index) for index in dict.fromkeys(indices)}
        return [found[index] for index in indices]

    def zeros(self, shape: Shape, reason: str) -> Array:
        """Zeros of `shape`, which must be known."""
        if shape is None or not shapes.is_known(shape):
            raise InvalidArgumentError(
                f"{reason}, so element_shape must give every size; it is "
                f"{shapes.show(self.shape)}"
            )
        require_fits(shape, self.dtype)
        blank = b"" if self.dtype is dtypes.string else 0
        return np.full([size or 0 for size in shape], blank, self.dtype)

    def narrow(self, shape: Shape) -> None:
        """Refines the item shape with what an op declares."""
        require(
            shapes.compatible(shape, self.shape),
            f"items have shape {shapes.show(self.shape)}, got {shapes.show(shape)}",
        )
        self.shape = shapes.merge(self.shape, shape)

    def gradient(self, source: str, leading: tuple[int, ...] = ()) -> TensorArray:
        """The array in which the backward pass called `source` adds up its terms."""
        if source not in self._gradients:
            self._grows = False
            shape = None if self.shape is None else (*leading, *self.shape)
            made = TensorArray(self.dtype, shape, self.size, adds=True)
            made._shapes = {i: (*leading, *dims) for i, dims in self._shapes.items()}
            self._gradients.setdefault(source, made)
        return self._gradients[source]

    def close(self) -> None:
        """Releases the items."""
        self._items, self._gradients, self.is_closed = {}, {}, True


def _require_index(index: int, size: int) -> None:
    if not 0 <= index < size:
        raise InvalidArgumentError(f"index must be in [0, {size}), got {index}")


def array_in(handle: Array, dtype: DType | None = None) -> TensorArray:
    """The array that `handle` holds, which must be of `dtype` if that is given."""
    found = handle.flat[0] if handle.size else None
    if not isinstance(found, TensorArray):
        raise InvalidArgumentError(f"handle must hold a TensorArray, got {found!r}")
    require(not found.is_closed, "the TensorArray is closed")
    if dtype not in (None, found.dtype):
        held, asked = dtypes.name_of(found.dtype), dtypes.name_of(dtype)
        raise InvalidArgumentError(f"the array holds {held}, not {asked}")
    return found
