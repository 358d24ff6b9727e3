"""How type checkers see `ow.op`.

They cannot map each `NDArray` of a signature to an `Input`, but they can count the
inputs, and keep the attrs' names and types. A generated library has the exact types.
"""

# Calling a wrapper class is `create`, so its `__new__` gives no plain instance.
# mypy: disable-error-code="misc"

from collections.abc import Callable, Sequence
from typing import (
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypeVar,
    overload,
)

import numpy as np

from opwright.runtime.building.wrappers import Op, SingleOutputOp
from opwright.runtime.graph.operand import Input, Inputs, Output
from opwright.runtime.graph.scope import Scope

P = ParamSpec("P")
R = TypeVar("R")
_Input: TypeAlias = Input[Any] | Inputs[Any]
_Array: TypeAlias = np.ndarray[Any, Any]

class _OneOutput(SingleOutputOp[Any]):
    def __getattr__(self, name: str) -> Output[Any]: ...

class _Takes0(Op, Generic[P, R]):
    @staticmethod
    def create(scope: Scope, /, *args: P.args, **attrs: P.kwargs) -> R: ...
    def __new__(cls, scope: Scope, /, *args: P.args, **attrs: P.kwargs) -> R: ...

class _Takes1(Op, Generic[P, R]):
    @staticmethod
    def create(scope: Scope, a: _Input, /, *args: P.args, **attrs: P.kwargs) -> R: ...
    def __new__(
        cls, scope: Scope, a: _Input, /, *args: P.args, **attrs: P.kwargs
    ) -> R: ...

class _Takes2(Op, Generic[P, R]):
    @staticmethod
    def create(
        scope: Scope, a: _Input, b: _Input, /, *args: P.args, **attrs: P.kwargs
    ) -> R: ...
    def __new__(
        cls, scope: Scope, a: _Input, b: _Input, /, *args: P.args, **attrs: P.kwargs
    ) -> R: ...

class _Takes3(Op, Generic[P, R]):
    @staticmethod
    def create(
        scope: Scope,
        a: _Input,
        b: _Input,
        c: _Input,
        /,
        *args: P.args,
        **attrs: P.kwargs,
    ) -> R: ...
    def __new__(
        cls,
        scope: Scope,
        a: _Input,
        b: _Input,
        c: _Input,
        /,
        *args: P.args,
        **attrs: P.kwargs,
    ) -> R: ...

class _Takes4(Op, Generic[P, R]):
    @staticmethod
    def create(
        scope: Scope,
        a: _Input,
        b: _Input,
        c: _Input,
        d: _Input,
        /,
        *args: P.args,
        **attrs: P.kwargs,
    ) -> R: ...
    def __new__(
        cls,
        scope: Scope,
        a: _Input,
        b: _Input,
        c: _Input,
        d: _Input,
        /,
        *args: P.args,
        **attrs: P.kwargs,
    ) -> R: ...

class OpDecorator(Protocol):
    """Makes an annotated NumPy or Numba function an op, and gives its wrapper class."""

    @overload
    def __call__(
        self, function: Callable[Concatenate[Any, Any, Any, Any, P], _Array], /
    ) -> type[_Takes4[P, _OneOutput]]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[Any, Any, Any, Any, P], Any], /
    ) -> type[_Takes4[P, Any]]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[Any, Any, Any, P], _Array], /
    ) -> type[_Takes3[P, _OneOutput]]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[Any, Any, Any, P], Any], /
    ) -> type[_Takes3[P, Any]]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[Any, Any, P], _Array], /
    ) -> type[_Takes2[P, _OneOutput]]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[Any, Any, P], Any], /
    ) -> type[_Takes2[P, Any]]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[Any, P], _Array], /
    ) -> type[_Takes1[P, _OneOutput]]: ...
    @overload
    def __call__(
        self, function: Callable[Concatenate[Any, P], Any], /
    ) -> type[_Takes1[P, Any]]: ...
    @overload
    def __call__(
        self, function: Callable[P, _Array], /
    ) -> type[_Takes0[P, _OneOutput]]: ...
    @overload
    def __call__(self, function: Callable[P, Any], /) -> type[_Takes0[P, Any]]: ...
    @overload
    def __call__(
        self,
        *,
        name: str | None = None,
        endpoint: str | Sequence[str] = (),
        stateful: bool = False,
    ) -> OpDecorator: ...
