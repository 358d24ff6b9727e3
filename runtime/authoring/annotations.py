"""The types with which gradients and composites are written."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from opwright.runtime.graph.operand import Operand

if TYPE_CHECKING:
    from opwright.generated import Ops
else:
    Ops = Any

Tensor: TypeAlias = Operand[Any]
Gradients: TypeAlias = Sequence[Tensor | Callable[[], Tensor | None] | None]

__all__ = ["Gradients", "Ops", "Tensor"]
