"""The value inside a tensor list, and what shape rules know of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array, DType, Shape
from opwright.runtime.kernels.array._items import Items, Rows
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import kept, read_only
from opwright.runtime.values.boxed import NOTHING, Boxed
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Unknown

ANY_SHAPE = np.int32(-1)


@dataclass(frozen=True, eq=False, repr=False)
class TensorList(Boxed):
    """Read-only `items`, with None for one that was never set and reads as zeros."""

    dtype: DType
    shape: Shape
    items: Items = field(default_factory=Items)
    limit: int = -1

    def __repr__(self) -> str:
        return f"<TensorList of {len(self.items)} {dtypes.name_of(self.dtype)} tensors>"

    def holding(self, items: Items) -> Array:
        """A handle to a list like this one, with other items."""
        handle = np.empty((), object)
        handle[()] = TensorList(self.dtype, self.shape, items, self.limit)
        return handle

    def resized(self, count: int, name: str = "size") -> Items:
        """The first `count` items, with unset ones added if there are too few."""
        require(count >= 0, f"{name} must not be negative, got {count}")
        require_fits((3, count), object)  # so that it can be read whole
        return self.items.resized(count)

    def zeros_like(self) -> "TensorList":
        return TensorList(self.dtype, self.shape, Items(len(self.items)))

    def __add__(self, other: Any) -> "TensorList":
        if other is NOTHING:
            return self
        require(
            isinstance(other, TensorList)
            and (other.dtype, len(other.items)) == (self.dtype, len(self.items)),
            f"lists must be alike to be added, got {self!r} and {other!r}",
        )
        shape = shapes.most_general([self.shape, other.shape])
        return TensorList(self.dtype, shape, self.items.combined(other.items, _sum))

    def accepted(self, item: Array) -> Array:
        """Checks `item`, and gives the read-only copy that the list stores."""
        self.require_shape(item.shape)
        return kept(item)

    def require_shape(self, shape: tuple[int, ...]) -> None:
        """Refuses an item of this shape, unless it fits the list."""
        if not shapes.compatible(shape, self.shape):
            raise InvalidArgumentError(
                f"the list holds shape {shapes.show(self.shape)}, got {shape}"
            )

    def scattered(self, rows: Array, indices: Array) -> Array:
        """A handle to this list with `rows` at `indices`; the last repeat wins."""
        if len(rows) >= max(len(self.items), 1) and np.array_equal(
            indices, np.arange(len(rows))
        ):
            self.require_shape(rows.shape[1:])
            return self.holding(Rows(kept(rows)))
        require_in_range(indices, 2**31)
        items = self.resized(max(len(self.items), int(indices.max(initial=-1)) + 1))
        latest = {index: row for row, index in enumerate(indices.tolist())}
        if latest:
            self.require_shape(rows.shape[1:])
        if len(latest) == len(items) == len(rows):
            return self.holding(Rows(kept(rows[indices.argsort()])))
        for index, row in latest.items():
            items = items.with_item(index, self.accepted(rows[row, ...]))
        return self.holding(items)

    def read(self, positions: Sequence[int], element_shape: Array) -> list[Array]:
        """The items at `positions`."""
        found = [self.items[position] for position in positions]
        return [self.zeros(element_shape) if x is None else x for x in found]

    def zeros(self, element_shape: Array, rows: int | None = None) -> Array:
        """The zeros that an unset item reads as. `rows` may give the first size."""
        shape = None
        hints = [self.shape, described(element_shape)]
        if (
            not shapes.is_known(hints[1])
            and (first := self.items.first_set()) is not None
        ):
            hints.append(first.shape)
        for other in hints:
            if other and rows is not None:
                other = (rows, *other[1:])
            require(
                shapes.compatible(shape, other),
                f"the list holds shape {shapes.show(shape)}, not {shapes.show(other)}",
            )
            shape = shapes.merge(shape, other)
        if shape is None or not shapes.is_known(shape):
            raise InvalidArgumentError(
                f"element_shape must give every size, got {shapes.show(shape)}"
            )
        require_fits(shape, self.dtype)
        blank = {dtypes.string: b"", dtypes.variant: NOTHING}.get(self.dtype, 0)
        return np.full([size or 0 for size in shape], blank, self.dtype)


def _sum(first: Array, second: Array) -> Array:
    shapes.same_shape(
        *(Spec(x.dtype.type, x.shape, name="each item") for x in (first, second))
    )
    return read_only(np.add(first, second, out=np.empty_like(first)))


def described(element_shape: Array) -> Shape:
    """Decodes an `element_shape`, in which -1 is an unknown size or rank."""
    require(
        element_shape.ndim == 1 or element_shape.tolist() == -1,
        f"element_shape must be a vector or -1, got {element_shape.tolist()}",
    )
    require_in_range(element_shape, 2**63 - 1, "element_shape", start=-1)
    if element_shape.ndim == 0:
        return None
    return tuple(None if size == -1 else size for size in element_shape.tolist())


def list_in(handle: Array, dtype: DType | None = None) -> TensorList:
    """The list that `handle` holds, which must be of `dtype` if that is given."""
    found = handle.item()
    if not isinstance(found, TensorList):
        raise InvalidArgumentError(f"input_handle must hold a list, got {found!r}")
    if dtype not in (None, found.dtype):
        raise InvalidArgumentError(
            f"the list holds {dtypes.name_of(found.dtype)}, not {dtypes.name_of(dtype)}"
        )
    return found


def static_shape(element_shape: Spec) -> Shape:
    """What is known, before a run, of the shape that `element_shape` describes."""
    try:
        sizes = element_shape.as_ints() if element_shape.rank else None
    except Unknown:
        return None
    return sizes and tuple(None if size is None or size < 0 else size for size in sizes)


def handle_spec(element_shape: Shape, dtype: DType) -> Spec:
    """The spec of a list of such items."""
    return Spec(dtypes.variant, (), element=Spec(dtype, element_shape))


def edited(input_handle: Spec, *_: Spec) -> Spec:
    """The shape rule of an op that gives a list like its first input."""
    return Spec(dtypes.variant, input_handle.with_rank(0), input_handle.element)


def item_shape(input_handle: Spec, element_shape: Spec) -> Shape:
    """Merges the item shapes that the list and the op that reads it declare."""
    input_handle.with_rank(0)
    held = input_handle.element.shape if input_handle.element else None
    asked = static_shape(element_shape)
    return shapes.merge(held, asked) if shapes.compatible(held, asked) else held


def stacked(shape: Shape, count: int | None) -> Shape:
    """The shape of `count` items along a new first axis."""
    return None if shape is None else (count, *shape)
