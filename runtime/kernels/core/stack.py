"""The stacks in which a TensorFlow 1 loop keeps values for its gradient."""

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import kept, object_array
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.errors import require

no_gradient("StackV2", "StackPushV2", "StackPopV2", "StackCloseV2")

_HANDLE = (2,)  # the shape that TensorFlow gives these handles


class Stack(Boxed):
    """Tensors of one dtype."""

    tensor_dtype = dtypes.resource

    def __init__(self, dtype: DType, limit: int) -> None:
        self.dtype, self.limit = dtype, limit
        self.items: list[Array] = []
        self.is_closed = False

    def __repr__(self) -> str:
        return f"<stack of {len(self.items)} {dtypes.name_of(self.dtype)} tensors>"


def _stack_in(handle: Array, dtype: DType | None = None) -> Stack:
    found = handle.flat[0] if handle.size else None
    if not isinstance(found, Stack):
        raise InvalidArgumentError(f"handle must hold a stack, got {found!r}")
    require(not found.is_closed, "the stack is closed")
    if dtype not in (None, found.dtype):
        held, asked = dtypes.name_of(found.dtype), dtypes.name_of(dtype)
        raise InvalidArgumentError(f"the stack holds {held}, not {asked}")
    return found


@shape_rule("StackV2")
def _new_shape(max_size: Spec) -> Shape:
    max_size.with_rank(0)
    return _HANDLE


@kernel("StackV2")
def _new(max_size: Array, *, elem_type: DType) -> Array:
    return object_array([Stack(elem_type, int(max_size))] * 2, _HANDLE)


shape_rule("StackPushV2")(lambda handle, elem: elem)
shape_rule("StackPopV2", "StackCloseV2")(lambda handle: None)


@kernel("StackPushV2")
def _push(handle: Array, elem: Array, *, T: DType) -> Array:
    stack = _stack_in(handle, T)
    is_full = 0 <= stack.limit <= len(stack.items)
    require(not is_full, f"the stack is full: its max_size is {stack.limit}")
    stack.items.append(kept(elem))
    return elem


@kernel("StackPopV2")
def _pop(handle: Array, *, elem_type: DType) -> Array:
    stack = _stack_in(handle, elem_type)
    require(stack.items, "the stack is empty")
    return stack.items.pop()


@kernel("StackCloseV2")
def _close(handle: Array) -> None:
    stack = _stack_in(handle)
    stack.items, stack.is_closed = [], True
