"""Lists of tensors inside a variant, in which loops collect their results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from opwright.runtime import dtypes, shapes
from opwright.runtime.call import require_fits
from opwright.runtime.errors import InvalidArgumentError, require
from opwright.runtime.kernels.common import Array, DType
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.registry import kernel, no_gradient, shape_rule
from opwright.runtime.shapes import Shape, Spec, Unknown
from opwright.runtime.values import Boxed, detached, object_array, read_only

no_gradient(
    "EmptyTensorList",
    "TensorListReserve",
    "TensorListFromTensor",
    "TensorListStack",
    "TensorListGather",
    "TensorListGetItem",
    "TensorListSetItem",
    "TensorListPushBack",
    "TensorListPopBack",
    "TensorListLength",
    "TensorListElementShape",
)


@dataclass(frozen=True, eq=False, repr=False)
class TensorList(Boxed):
    """Read-only `items`, with None for one that was never set and reads as zeros."""

    dtype: DType
    shape: Shape
    items: tuple[Array | None, ...] = ()
    limit: int = -1

    def __repr__(self) -> str:
        return f"<TensorList of {len(self.items)} {dtypes.name_of(self.dtype)} tensors>"

    def holding(self, items: Sequence[Array | None]) -> Array:
        """A handle to a list like this one, with other items."""
        return object_array([replace(self, items=tuple(items))], ())

    def accepted(self, item: Array) -> Array:
        """`item` as the list stores it, out of the reach of later writes."""
        require(
            shapes.compatible(item.shape, self.shape),
            f"the list holds shape {shapes.show(self.shape)}, got {item.shape}",
        )
        return read_only(detached(item))

    def read(self, positions: Sequence[int], element_shape: Array) -> list[Array]:
        """The items at `positions`."""
        found = [self.items[position] for position in positions]
        return [self.zeros(element_shape) if x is None else x for x in found]

    def zeros(self, element_shape: Array) -> Array:
        """Stands for an item that was never set, whose shape must then be known."""
        shape = self.shape
        known = (item.shape for item in self.items if item is not None)
        for other in (_described(element_shape), next(known, None)):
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
        blank = b"" if self.dtype is dtypes.string else 0
        return np.full([size or 0 for size in shape], blank, self.dtype)


def _described(element_shape: Array) -> Shape:
    """-1 stands for an unknown size or, as a scalar, an unknown rank."""
    require(
        element_shape.ndim == 1 or element_shape.tolist() == -1,
        f"element_shape must be a vector or -1, got {element_shape.tolist()}",
    )
    require_in_range(element_shape, 2**63 - 1, "element_shape", start=-1)
    if element_shape.ndim == 0:
        return None
    return tuple(None if size == -1 else size for size in element_shape.tolist())


def _list_in(handle: Array, dtype: DType | None = None) -> TensorList:
    found = handle.item()
    if not isinstance(found, TensorList):
        raise InvalidArgumentError(f"input_handle must hold a list, got {found!r}")
    if dtype not in (None, found.dtype):
        raise InvalidArgumentError(
            f"the list holds {dtypes.name_of(found.dtype)}, not {dtypes.name_of(dtype)}"
        )
    return found


def _static_shape(element_shape: Spec) -> Shape:
    try:
        sizes = element_shape.as_ints() if element_shape.rank else None
    except Unknown:
        return None
    return sizes and tuple(None if size is None or size < 0 else size for size in sizes)


def _handle_spec(element_shape: Shape, dtype: DType) -> Spec:
    return Spec(dtypes.variant, (), element=Spec(dtype, element_shape))


def _item_shape(input_handle: Spec, element_shape: Spec) -> Shape:
    input_handle.with_rank(0)
    held = input_handle.element.shape if input_handle.element else None
    asked = _static_shape(element_shape)
    return shapes.merge(held, asked) if shapes.compatible(held, asked) else held


def _stacked(shape: Shape, count: int | None) -> Shape:
    return None if shape is None else (count, *shape)


@shape_rule("EmptyTensorList", "TensorListReserve")
def _new_shape(element_shape: Spec, count: Spec, *, element_dtype: DType) -> Spec:
    count.with_rank(0)
    return _handle_spec(_static_shape(element_shape), element_dtype)


@kernel("EmptyTensorList")
def _empty(
    element_shape: Array, max_num_elements: Array, *, element_dtype: DType
) -> Array:
    shape, limit = _described(element_shape), int(max_num_elements)
    return TensorList(element_dtype, shape, limit=limit).holding(())


@kernel("TensorListReserve")
def _reserve(
    element_shape: Array, num_elements: Array, *, element_dtype: DType
) -> Array:
    count = int(num_elements)
    require(count >= 0, f"num_elements must not be negative, got {count}")
    require_fits((count,), object)
    return TensorList(element_dtype, _described(element_shape)).holding((None,) * count)


@shape_rule("TensorListFromTensor")
def _from_tensor_shape(tensor: Spec, element_shape: Spec) -> Spec:
    shape = _static_shape(element_shape)
    if tensor.shape == () or not shapes.compatible(tensor.shape, _stacked(shape, None)):
        tensor.refuse(f"have rows of shape {shapes.show(shape)}")
    return _handle_spec(shape, tensor.dtype)


@kernel("TensorListFromTensor")
def _from_tensor(tensor: Array, element_shape: Array, *, element_dtype: DType) -> Array:
    rows = read_only(detached(tensor))
    require_fits((len(rows),), "V128")  # each row is an array object of its own
    empty = TensorList(element_dtype, _described(element_shape))
    return empty.holding([rows[row, ...] for row in range(len(rows))])


@shape_rule("TensorListStack")
def _stack_shape(
    input_handle: Spec, element_shape: Spec, *, num_elements: int
) -> Shape:
    count = None if num_elements < 0 else num_elements
    return _stacked(_item_shape(input_handle, element_shape), count)


@kernel("TensorListStack")
def _stack(
    input_handle: Array,
    element_shape: Array,
    *,
    element_dtype: DType,
    num_elements: int,
) -> Array:
    count = len(_list_in(input_handle).items)
    require(
        num_elements in (-1, count),
        f"the list must have {num_elements} items, and has {count}",
    )
    every = np.arange(count)
    return _gather(input_handle, every, element_shape, element_dtype=element_dtype)


@shape_rule("TensorListGather")
def _gather_shape(input_handle: Spec, indices: Spec, element_shape: Spec) -> Shape:
    return _stacked(_item_shape(input_handle, element_shape), *indices.with_rank(1))


@kernel("TensorListGather")
def _gather(
    input_handle: Array, indices: Array, element_shape: Array, *, element_dtype: DType
) -> Array:
    source = _list_in(input_handle, element_dtype)
    require_in_range(indices, len(source.items))
    items = source.read(indices.tolist(), element_shape)
    if not items:
        return source.zeros(element_shape)[np.newaxis][:0]
    shapes.same_shape(*(Spec(source.dtype, x.shape, name="each item") for x in items))
    return np.stack(items)


@shape_rule("TensorListGetItem")
def _get_shape(input_handle: Spec, index: Spec, element_shape: Spec) -> Shape:
    index.with_rank(0)
    return _item_shape(input_handle, element_shape)


@kernel("TensorListGetItem")
def _get(
    input_handle: Array, index: Array, element_shape: Array, *, element_dtype: DType
) -> Array:
    source = _list_in(input_handle, element_dtype)
    require_in_range(index, len(source.items), "index")
    return source.read([int(index)], element_shape)[0]


@shape_rule("TensorListSetItem")
def _set_shape(input_handle: Spec, index: Spec, item: Spec) -> Spec:
    index.with_rank(0)
    return _changed_shape(input_handle, item)


@kernel("TensorListSetItem")
def _set(
    input_handle: Array,
    index: Array,
    item: Array,
    *,
    element_dtype: DType,
    resize_if_index_out_of_bounds: bool,
) -> Array:
    source = _list_in(input_handle, element_dtype)
    items = list(source.items)
    if resize_if_index_out_of_bounds:
        require_fits((2, int(index)), object)
        items += [None] * (int(index) + 1 - len(items))
    require_in_range(index, len(items), "index")
    items[int(index)] = source.accepted(item)
    return source.holding(items)


@shape_rule("TensorListPushBack")
def _changed_shape(input_handle: Spec, tensor: Spec) -> Spec:
    return Spec(dtypes.variant, input_handle.with_rank(0), input_handle.element)


@kernel("TensorListPushBack")
def _push(input_handle: Array, tensor: Array, *, element_dtype: DType) -> Array:
    source = _list_in(input_handle, element_dtype)
    require(
        not 0 <= source.limit <= len(source.items),
        f"the list is full: its max_num_elements is {source.limit}",
    )
    return source.holding((*source.items, source.accepted(tensor)))


@shape_rule("TensorListPopBack")
def _pop_shapes(input_handle: Spec, element_shape: Spec) -> tuple[Spec, Shape]:
    item = _item_shape(input_handle, element_shape)
    return input_handle if input_handle.shape == () else Spec(dtypes.variant, ()), item


@kernel("TensorListPopBack")
def _pop(
    input_handle: Array, element_shape: Array, *, element_dtype: DType
) -> tuple[Array, Array]:
    source = _list_in(input_handle, element_dtype)
    require(source.items, "the list is empty")
    return source.holding(source.items[:-1]), source.read([-1], element_shape)[0]


shape_rule("TensorListLength")(lambda input_handle: input_handle.with_rank(0))
kernel("TensorListLength")(lambda input_handle: len(_list_in(input_handle).items))


@shape_rule("TensorListElementShape")
def _element_shape_shape(input_handle: Spec) -> None:
    input_handle.with_rank(0)


@kernel("TensorListElementShape")
def _element_shape(input_handle: Array) -> list[int] | int:
    shape = _list_in(input_handle).shape
    return -1 if shape is None else [-1 if size is None else size for size in shape]
