"""Machinery that several families share, and the types they are written with."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from opwright.runtime.dtypes import Array, DType
from opwright.runtime.operand import Operand
from opwright.runtime.operation import Operation

if TYPE_CHECKING:
    from opwright.generated import Ops
else:
    Ops = Any

Tensor: TypeAlias = Operand[Any]
Gradients: TypeAlias = Sequence[Tensor | Callable[[], Tensor | None] | None]

__all__ = ["Array", "DType", "Gradients", "Operation", "Ops", "Tensor"]
