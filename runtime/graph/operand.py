"""Operands: what ops take and give, with Python's operators."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, overload

import numpy as np

from opwright.runtime.graph.tensor_types import FrameworkTensor
from opwright.runtime.graph.tensor_types import Typed as Typed
from opwright.runtime.values import dlpack, dtypes, shapes
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.cells import dereferenced
from opwright.runtime.values.dtypes import DTypeLike, resource
from opwright.runtime.values.errors import OperandUsageError
from opwright.runtime.values.public import public
from opwright.runtime.values.shapes import Shape

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from opwright.runtime.graph.operation import Operation

D = TypeVar("D", bound=np.generic)
"""The dtype of an operand."""
E = TypeVar("E", bound=np.generic)

if TYPE_CHECKING:

    class _Arithmetic:
        """Types an operator. A handle does not tell the dtype of its variable."""

        @overload
        def __get__(
            self, x: Operand[resource], owner: object
        ) -> Callable[[Term[Any]], Output[Any]]: ...
        @overload
        def __get__(
            self, x: Operand[D], owner: object
        ) -> Callable[[Term[D]], Output[D]]: ...
        def __get__(self, x: Any, owner: object) -> Any: ...


def _operator(symbol: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Operand[Any], *others: Any) -> Output[Any]:
        from opwright.runtime.building.operators import apply_operator

        operands = (*others, self) if reflected else (self, *others)
        return apply_operator(symbol, self.asOutput(), operands)

    return method


@public
class Operand(Generic[D]):
    """A tensor that an op gave: an `Output`, or the wrapper of an op with just one."""

    __slots__ = ()

    def asOutput(self) -> Output[D]:
        """The tensor itself."""
        raise NotImplementedError

    def as_output(self) -> Output[D]:
        """The same as `asOutput`."""
        return self.asOutput()

    def op(self) -> Operation:
        """The operation that gives this tensor."""
        return self.asOutput().op()

    @property
    def name(self) -> str:
        """The tensor's name, such as "layer/x:0"."""
        return self.asOutput().name

    @property
    def dtype(self) -> type[D]:
        """The NumPy scalar type of the elements."""
        return self.asOutput().dtype

    @property
    def shape(self) -> Shape:
        """The sizes, with None for an unknown one; None if the rank is unknown."""
        return self.asOutput().shape

    @property
    def ndim(self) -> int | None:
        """The number of axes; None if it is unknown."""
        return None if (shape := self.shape) is None else len(shape)

    @property
    def T(self) -> Output[D]:
        """The tensor with its axes in reverse order, by the op Transpose."""
        from opwright.runtime.building.operators import transposed

        return transposed(self.asOutput())

    def reshape(self, *shape: Input[Any]) -> Output[D]:
        """The same elements in another shape, by the op Reshape. One size may be -1."""
        from opwright.runtime.building.operators import reshaped

        return reshaped(self.asOutput(), shape)

    @overload
    def astype(self, dtype: type[E] | np.dtype[E]) -> Output[E]: ...
    @overload
    def astype(self, dtype: DTypeLike) -> Output[Any]: ...
    def astype(self, dtype: DTypeLike) -> Output[Any]:
        """The elements converted to `dtype`, by the op Cast."""
        from opwright.runtime.building.operators import converted

        return converted(self.asOutput(), dtype)

    def numpy(self) -> NDArray[D]:
        """The value of an eager tensor, not copied."""
        return self.asOutput().numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[D]:
        return np.array(self.numpy(), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **named: Any) -> Any:
        from opwright.runtime.array_api.operands import apply_ufunc

        return apply_ufunc(ufunc, method, args, named)

    def __array_function__(
        self, function: Any, types: Any, args: Any, named: Any
    ) -> Any:
        from opwright.runtime.array_api.operands import apply_function

        return apply_function(function, args, named)

    def __dlpack__(self, **options: Any) -> Any:
        return dlpack.capsule_of(self.numpy(), **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CPU

    # JAX needs this. With `__jax_array__`, `jax_array * operand` would be no op.
    @property
    def __numpy_dtype__(self) -> np.dtype[D]:
        return np.dtype(self.dtype)

    def __format__(self, spec: str) -> str:
        return format(dereferenced(self._item("format")), spec) if spec else str(self)

    def __bool__(self) -> bool:
        return bool(self._item("bool"))

    def __int__(self) -> int:
        return int(self._item("int"))

    def __index__(self) -> int:
        value: Any = self.numpy()
        return operator.index(value)

    def __float__(self) -> float:
        return float(self._item("float"))

    def __complex__(self) -> complex:
        return complex(self._item("complex"))

    def _item(self, conversion: str) -> Any:
        value = self.numpy()
        if value.size != 1:
            raise OperandUsageError(
                f"{conversion}() needs one element, and {self.name} has shape "
                f"{value.shape}"
            )
        return value.item()

    def __hash__(self) -> int:
        return hash(self.asOutput())

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Operand):
            mine, theirs = self.asOutput(), other.asOutput()
            return mine._operation is theirs._operation and mine._index == theirs._index
        refuse_comparison(other)
        return NotImplemented

    def __getitem__(self, index: Any) -> Output[D]:
        from opwright.runtime.building.slicing import subscript

        return subscript(self.asOutput(), index)

    def __iter__(self) -> Iterator[Output[D]]:
        return (self[row] for row in range(self._first_size("iterating over")))

    def __len__(self) -> int:
        return self._first_size("len() of")

    def _first_size(self, use: str) -> int:
        shape = self.shape
        if not shape or shape[0] is None:
            raise OperandUsageError(
                f"{use} {self.name} needs its first size, and its shape is "
                f"{shapes.show(shape)}"
            )
        return shape[0]

    if TYPE_CHECKING:

        def __neg__(self) -> Output[D]: ...
        def __abs__(self) -> Output[Any]: ...
        def __invert__(self) -> Output[D]: ...
        def __and__(self, other: Term[D]) -> Output[D]: ...
        def __lt__(self, other: Term[D]) -> Output[np.bool_]: ...

        __add__ = __sub__ = __mul__ = __matmul__ = __pow__ = _Arithmetic()
        __truediv__ = __floordiv__ = __mod__ = _Arithmetic()
        __radd__ = __rsub__ = __rmul__ = __rmatmul__ = __rpow__ = _Arithmetic()
        __rtruediv__ = __rfloordiv__ = __rmod__ = _Arithmetic()
        __or__ = __xor__ = __lshift__ = __rshift__ = __and__
        __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = __and__
        __le__ = __gt__ = __ge__ = __lt__


_REFLECTABLE = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
for _symbol in _REFLECTABLE.split():
    setattr(Operand, f"__{_symbol}__", _operator(_symbol))
    setattr(Operand, f"__r{_symbol}__", _operator(_symbol, reflected=True))
for _symbol in ("neg", "abs", "invert", "lt", "le", "gt", "ge"):
    setattr(Operand, f"__{_symbol}__", _operator(_symbol))


@public
class Output(Operand[D]):
    """One of the tensors that an operation gives."""

    __slots__ = ("_operation", "_index")

    def __init__(self, operation: Operation, index: int) -> None:
        self._operation = operation
        self._index = index

    def __reduce__(self) -> tuple[Any, ...]:
        return Output, (self._operation, self._index)  # hashable as soon as it exists

    def __repr__(self) -> str:
        return f"<Output {describe(self)}>"

    def __hash__(self) -> int:
        return hash(self._operation) + self._index

    def asOutput(self) -> Output[D]:
        return self

    def op(self) -> Operation:
        return self._operation

    @property
    def index(self) -> int:
        """The position among the operation's outputs."""
        return self._index

    @property
    def name(self) -> str:
        return f"{self._operation.name}:{self._index}"

    @property
    def dtype(self) -> type[D]:
        return self._operation._call.outputs.dtypes[self._index]

    @property
    def shape(self) -> Shape:
        return self._operation._shape(self._index)

    def numpy(self) -> NDArray[D]:
        return self._operation._value(self._index)


Input: TypeAlias = (
    Operand[D]
    | Typed[D]
    | FrameworkTensor
    | complex
    | bytes
    | str
    | Boxed
    | list[Any]
    | tuple[Any, ...]
)
"""One input of an op: an operand, an array, a number, a string or a list."""
Inputs: TypeAlias = Iterable[Input[D]]
"""What an op takes for an input that is a list of tensors."""
Term: TypeAlias = Input[D] | Operand[resource]  # an operator reads a variable


def describe(output: Output[Any]) -> str:
    """A tensor's name, dtype, shape and, if it is eager, value."""
    dtype, shape = dtypes.name_of(output.dtype), shapes.show(output.shape)
    text = f"{output.name!r} dtype={dtype} shape={shape}"
    if output.op().graph is None and output.index >= 0:
        value = np.array2string(output.numpy(), threshold=12, separator=", ")
        text += f" value={' '.join(value.split())}"
    return text


def refuse_comparison(other: object) -> None:
    """`operand == 0` would be False, silently, where the user meant an op."""
    if isinstance(other, int | float | complex | np.ndarray | np.generic | list):
        raise OperandUsageError(
            "== and != tell whether two operands are the same tensor; to compare "
            "values use the ops Equal and NotEqual, or compare .numpy()"
        )


def as_outputs(operands: Any, name: str) -> list[Output[Any]]:
    """One operand, or several, as a list."""
    several = isinstance(operands, list | tuple) or (
        hasattr(operands, "__iter__") and not hasattr(operands, "dtype")
    )
    items = list(operands) if several else [operands]
    for item in items:
        if not isinstance(item, Operand):
            raise OperandUsageError(
                f"{name} must be operands, got {type(item).__name__}; make one with "
                "scope.constant(value) and compute with that"
            )
    return [item.asOutput() for item in items]
