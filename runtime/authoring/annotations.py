"""Annotations for `@ow.op` functions, gradients and composites."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Final, TypeAlias, TypeVar

from opwright.runtime.graph.operand import Operand

if TYPE_CHECKING:
    from opwright.generated import Ops
else:
    Ops = Any

Tensor: TypeAlias = Operand[Any]
Gradients: TypeAlias = Sequence[Tensor | Callable[[], Tensor | None] | None]

T = TypeVar("T")

SAVED: Final = b"saved"  # not a str, which in `Annotated` names a list's length
NON_DIFFERENTIABLE: Final = b"non-differentiable"

Saved: TypeAlias = Annotated[T, SAVED]
"""A result that only the op's derivatives see."""
NonDifferentiable: TypeAlias = Annotated[T, NON_DIFFERENTIABLE]
"""A result through which no gradient flows."""

__all__ = ["Gradients", "NonDifferentiable", "Ops", "Saved", "Tensor"]
