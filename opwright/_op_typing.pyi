"""How type checkers see `ow.op`.

A call on arrays has the function's own type. They cannot map each `NDArray` of a
signature to an `Input`, so for other calls the leading arrays are replaced one by one.
A generated library has the exact types.
"""

# mypy: disable-error-code="overload-overlap, overload-cannot-match"

from collections.abc import Callable, Sequence
from typing import (
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypeVar,
    TypeVarTuple,
    overload,
)

import numpy as np

from opwright.runtime.building.wrappers import SingleOutputOp
from opwright.runtime.graph.operand import Input, Inputs, Operand, Output
from opwright.runtime.graph.scope import Scope
from opwright.runtime.graph.tensor_types import FrameworkTensor

class _JaxArray(Protocol):
    @property
    def at(self) -> Any: ...

_Array: TypeAlias = np.ndarray[Any, Any]
_Public: TypeAlias = _Array | np.generic | complex | list[Any]
_Input: TypeAlias = Input[Any] | Inputs[Any] | None
_Tensor: TypeAlias = Operand[Any] | FrameworkTensor | _JaxArray

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")  # what a call on arrays returns
W = TypeVar("W")  # what `create` returns
A = TypeVar("A", bound=_Public)
B = TypeVar("B", bound=_Public)
C = TypeVar("C", bound=_Public)
Fields = TypeVarTuple("Fields")
Results = TypeVar("Results", bound=tuple[_Public, ...] | None)

class _OneOutput(SingleOutputOp[Any]):
    def __getattr__(self, name: str) -> Output[Any]: ...

class _PublicFields(tuple[*Fields]):
    """A named tuple without its saved fields. No type can hold the others' names."""

    def __getattr__(self, name: str) -> Any: ...

class OpFunction(Generic[P, R, W]):
    """A function under `@ow.op`."""

    __name__: str
    __wrapped__: Callable[P, Any]

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @overload
    def __call__(
        self: OpFunction[Concatenate[Any, Q], Any, Any],
        a: _Tensor | Sequence[_Tensor],
        /,
        *args: Q.args,
        **kwargs: Q.kwargs,
    ) -> Any: ...
    @overload
    def __call__(
        self: OpFunction[Concatenate[Any, Any, Q], Any, Any],
        a: _Tensor | Sequence[_Tensor],
        b: _Input,
        /,
        *args: Q.args,
        **kwargs: Q.kwargs,
    ) -> Any: ...
    @overload
    def __call__(
        self: OpFunction[Concatenate[Any, Any, Any, Q], Any, Any],
        a: _Tensor | Sequence[_Tensor],
        b: _Input,
        c: _Input,
        /,
        *args: Q.args,
        **kwargs: Q.kwargs,
    ) -> Any: ...
    @overload
    def __call__(
        self: OpFunction[Concatenate[Any, Any, Any, Any, Q], Any, Any],
        a: _Tensor | Sequence[_Tensor],
        b: _Input,
        c: _Input,
        d: _Input,
        /,
        *args: Q.args,
        **kwargs: Q.kwargs,
    ) -> Any: ...
    @overload
    def __call__(self, a: _Input, b: _Tensor, /, *args: Any, **kwargs: Any) -> Any: ...
    @overload
    def __call__(self, scope: Scope, a: _Input, /, *args: Any, **kwargs: Any) -> W: ...
    @overload
    def __call__(self, scope: Scope, /, *args: P.args, **kwargs: P.kwargs) -> W: ...
    @overload
    def create(self, scope: Scope, /, *args: P.args, **kwargs: P.kwargs) -> W: ...
    @overload
    def create(
        self: OpFunction[Concatenate[Any, Q], Any, W],
        scope: Scope,
        a: _Input,
        /,
        *args: Q.args,
        **kwargs: Q.kwargs,
    ) -> W: ...
    @overload
    def create(
        self: OpFunction[Concatenate[Any, Any, Q], Any, W],
        scope: Scope,
        a: _Input,
        b: _Input,
        /,
        *args: Q.args,
        **kwargs: Q.kwargs,
    ) -> W: ...
    @overload
    def create(
        self: OpFunction[Concatenate[Any, Any, Any, Q], Any, W],
        scope: Scope,
        a: _Input,
        b: _Input,
        c: _Input,
        /,
        *args: Q.args,
        **kwargs: Q.kwargs,
    ) -> W: ...
    @overload
    def create(
        self: OpFunction[Concatenate[Any, Any, Any, Any, Q], Any, W],
        scope: Scope,
        a: _Input,
        b: _Input,
        c: _Input,
        d: _Input,
        /,
        *args: Q.args,
        **kwargs: Q.kwargs,
    ) -> W: ...

class OpDecorator(Protocol):
    """Makes an annotated NumPy or Numba function an op."""

    @overload
    def __call__(
        self, function: Callable[P, A], /
    ) -> OpFunction[P, A, _OneOutput | Any]: ...
    @overload
    def __call__(
        self, function: Callable[P, Results], /
    ) -> OpFunction[P, Results, Any]: ...
    @overload  # in the next three, each `object` is a saved result
    def __call__(
        self,
        function: Callable[P, tuple[A, B, C, object] | tuple[A, B, C, object, object]],
        /,
    ) -> OpFunction[P, _PublicFields[A, B, C], Any]: ...
    @overload
    def __call__(
        self,
        function: Callable[P, tuple[A, B, object] | tuple[A, B, object, object]],
        /,
    ) -> OpFunction[P, _PublicFields[A, B], Any]: ...
    @overload
    def __call__(
        self, function: Callable[P, tuple[A, object] | tuple[A, object, object]], /
    ) -> OpFunction[P, A, _OneOutput]: ...
    @overload
    def __call__(
        self, function: Callable[P, Any], /, **options: Any
    ) -> OpFunction[P, Any, Any]: ...
    @overload
    def __call__(
        self,
        *,
        name: str | None = None,
        endpoint: str | Sequence[str] = (),
        stateful: bool = False,
        composite: bool = False,
        elementwise: bool = False,
        batched: bool | Sequence[str] = False,
        aliases: str | Sequence[str] = (),
        equivalents: str | Sequence[str] = (),
        since: str = "",
        superseded_by: str = "",
    ) -> OpDecorator: ...
