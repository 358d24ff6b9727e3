"""The base classes of generated wrappers, and the one call that `create` makes."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, overload

from typing_extensions import TypeVarTuple, Unpack

from opwright.runtime.building import seeds
from opwright.runtime.building.applying import apply
from opwright.runtime.graph.operand import (
    D,
    Operand,
    Output,
    describe,
    refuse_comparison,
)
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops import randomness
from opwright.runtime.ops.layout import Layout
from opwright.runtime.ops.op_type import OpType
from opwright.runtime.ops.signature import REQUIRED, Signature
from opwright.runtime.values.errors import OperandUsageError, OpError


class _SignatureOfCreate:
    """Shows `inspect` and IPython what calling a wrapper class takes."""

    def __get__(self, instance: object, owner: type) -> inspect.Signature | None:
        create = getattr(owner, "create", None)
        return inspect.signature(create) if create else None


class Op:
    """The base of every wrapper class. Calling the class is the same as `create`."""

    __slots__ = ("_operation", "_outputs", "_layout")
    _signature: ClassVar[Signature]
    __op_type__: ClassVar[OpType]
    _operation: Operation
    _outputs: tuple[Output[Any], ...] | None  # made on first use
    _layout: Layout  # set only if the outputs are not all of its operation's

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_signature" in vars(cls):
            cls.__op_type__ = OpType(cls._signature, libraries.owner_of(cls.__module__))
            # The source has Args and the like only on `create`. `help` shows them here.
            opening = (cls.__doc__ or "").split()
            whole = getattr(vars(cls).get("create"), "__doc__", None) or ""
            if opening and whole.split()[: len(opening)] == opening:
                cls.__doc__ = whole

    if not TYPE_CHECKING:
        __signature__ = _SignatureOfCreate()

        def __new__(cls, /, *arguments, **keywords):
            return cls.create(*arguments, **keywords)

    def __repr__(self) -> str:
        count = len(self.outputs())
        return f"<{type(self).__name__} {self._operation.name!r} with {count} outputs>"

    def __hash__(self) -> int:
        return hash(self._operation)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Op):
            return self._operation is other._operation
        refuse_comparison(other)
        return NotImplemented

    def __copy__(self) -> Op:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        slots = {x: getattr(self, x) for x in Op.__slots__ if hasattr(self, x)}
        return _blank, (self.__op_type__,), (None, slots)

    def op(self) -> Operation:
        """The operation behind this wrapper; for a composite, its last one."""
        return self._operation

    def node(self) -> Operation:
        """The operation as a node of its graph, which is the same object as `op()`."""
        return self._operation

    @property
    def operation(self) -> Operation:
        """The same as `op()`."""
        return self._operation

    def outputs(self) -> tuple[Output[Any], ...]:
        """Every output tensor but the saved ones, with lists flattened."""
        if self._outputs is None:
            self._outputs = self._operation.outputs
        return self._outputs

    def _declared_outputs(self) -> Sequence[Any]:
        layout = getattr(self, "_layout", None) or call_of(self._operation).outputs
        return layout.group(self.outputs())

    def _output(self, position: int) -> Output[Any]:
        output: Output[Any] = self._declared_outputs()[position]
        return output

    def _output_list(self, position: int) -> list[Output[Any]]:
        outputs: list[Output[Any]] = self._declared_outputs()[position]
        return outputs


class NoOutputOp(Op):
    """An op that is run for its effect: a control dependency, or a Session's target."""

    __slots__ = ()


class SingleOutputOp(Op, Operand[D]):
    """An op with one output tensor. The wrapper is itself an operand."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {describe(self.asOutput())}>"

    def __hash__(self) -> int:
        return hash(self.asOutput())

    def __eq__(self, other: object) -> bool:
        return Operand.__eq__(self, other)

    def asOutput(self) -> Output[D]:
        """The op's only output."""
        return self.outputs()[0]


class ListOutputOp(Op, Generic[D]):
    """An op whose one output is a list. The wrapper is a sequence of operands."""

    __slots__ = ()

    def __len__(self) -> int:
        return len(self.outputs())

    def __iter__(self) -> Iterator[Output[D]]:
        return iter(self.outputs())

    @overload
    def __getitem__(self, index: int) -> Output[D]: ...
    @overload
    def __getitem__(self, index: slice) -> list[Output[D]]: ...
    def __getitem__(self, index: int | slice) -> Output[D] | list[Output[D]]:
        if isinstance(index, slice):
            return list(self.outputs()[index])
        return self.outputs()[index]


_Outputs = TypeVarTuple("_Outputs", default=Unpack[tuple[Any, ...]])

if TYPE_CHECKING:
    # Type checkers keep each item's type only when they unpack a tuple.
    class _TupleLike(tuple[*_Outputs]):
        __slots__ = ()

else:

    class _TupleLike(Generic[*_Outputs]):
        __slots__ = ()

        def __len__(self):
            return len(self._declared_outputs())

        def __iter__(self):
            return iter(self._declared_outputs())

        def __getitem__(self, index):
            return tuple(self._declared_outputs())[index]


class MultiOutputOp(Op, _TupleLike[*_Outputs]):  # type: ignore[misc]
    """An op with several outputs, each a property. The wrapper unpacks into them."""

    __slots__ = ()


def results_of(wrapper: Op) -> Sequence[Any]:
    """An operand, or a list of them, for each public output."""
    return wrapper._declared_outputs()


def _blank(op_type: OpType) -> Any:
    return object.__new__(op_type.wrapper)


W = TypeVar("W", bound=Op)


def build(
    wrapper_class: type[W],
    scope: Scope,
    inputs: Sequence[Any] = (),
    attrs: Mapping[str, Any] | None = None,
) -> W:
    """Applies an op to `inputs`, in its definition's order, and wraps the result."""
    op_type = wrapper_class.__op_type__
    signature = op_type.signature
    if not isinstance(scope, Scope):
        if scope is _ONLY_READ:
            return inputs, attrs or {}
        raise OperandUsageError(
            f"{op_type.name}: the first argument must be a Scope, such as ow.Scope(); "
            f"got {type(scope).__name__}"
        )
    if signature.deprecated:
        _warn_caller(signature.deprecated, op_type.library.package)
    is_class = isinstance(wrapper_class, type)  # or else an `@ow.op` function
    wrapper: W = object.__new__(wrapper_class if is_class else op_type.wrapper)
    if not signature.is_random:
        _apply(wrapper, op_type, scope, inputs, attrs)
        return wrapper
    *others, rng = inputs
    for arg, given in zip(signature.inputs, inputs, strict=True):
        if given is REQUIRED:  # its default in `create`, if it follows `rng`
            raise TypeError(f"{op_type.name}: missing required argument {arg.name!r}")
    if not signature.composite and seeds.is_used_directly(scope, rng):
        with randomness.drawing_from(rng) as seed:
            _apply(wrapper, op_type, scope, [*others, seed], attrs)
        return wrapper
    try:
        seed = seeds.seed_of(scope, rng)
    except OpError as error:
        raise error.within(op_type.name) from None
    _apply(wrapper, op_type, scope, [*others, seed], attrs)
    return wrapper


def _apply(
    wrapper: Op,
    op_type: OpType,
    scope: Scope,
    inputs: Sequence[Any],
    attrs: Mapping[str, Any] | None,
) -> None:
    """Applies the op, and fills in `wrapper`."""
    signature, call = op_type.signature, None
    if signature.composite:
        from opwright.runtime.building.composites import expand

        call, wrapper._operation, wrapper._outputs = expand(
            op_type, scope, inputs, attrs or {}
        )
        wrapper._layout = call.outputs
    elif op_type.takes_functions and (calls := op_type.traits.calls):
        from opwright.runtime.building import tracing

        wrapper._operation, wrapper._outputs = tracing.apply(
            op_type, calls, scope, inputs, attrs or {}
        )
    else:
        wrapper._operation = apply(op_type, scope, inputs, attrs)
        wrapper._outputs = None
    if len(signature.public_outputs) < len(signature.outputs):
        call = call or call_of(wrapper._operation)
        wrapper._outputs = tuple(call.outputs.public(wrapper.outputs()))
        wrapper._layout = Layout(signature.public_outputs, call.attrs)


_ONLY_READ: Any = object()  # as the scope, makes `build` return its arguments


def arguments_of(
    wrapper_class: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """The inputs in order and the attrs by name, as `create` reads its arguments."""
    read: tuple[Any, Any] = wrapper_class.create(_ONLY_READ, *arguments, **keywords)
    return read


def _warn_caller(message: str, package: str) -> None:
    """Warns at the user's own line, since Python hides other deprecation warnings."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and any(
        libraries.is_within(frame.f_globals.get("__name__", ""), ours)
        for ours in (package, "opwright.runtime", "opwright.functions")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DeprecationWarning, stacklevel=level)
