"""Annotations for `@ow.op` functions, gradients and composites."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Final, TypeAlias, TypeVar

from opwright.runtime.graph.operand import Operand

if TYPE_CHECKING:
    from opwright import generated

    Ops: TypeAlias = generated.Ops
    """The facade of the built-in ops, which gradients and composites receive."""
else:
    Ops = Any

Tensor: TypeAlias = Operand[Any]
"""An operand of any dtype."""
Gradients: TypeAlias = Sequence[Tensor | Callable[[], Tensor | None] | None]
"""What a gradient function returns: for each input an operand, None, or a function."""

T = TypeVar("T")

SAVED: Final = b"saved"  # not a str, which in `Annotated` names a list's length
NON_DIFFERENTIABLE: Final = b"non-differentiable"

if TYPE_CHECKING:

    class Hidden:
        """Lets the type of `ow.op` tell a saved result from a public one."""

    Saved: TypeAlias = T | Hidden
    """A result that only the op's derivatives see: `table: ow.Saved[NDArray[F]]`."""
else:
    Saved = Annotated[T, SAVED]

NonDifferentiable: TypeAlias = Annotated[T, NON_DIFFERENTIABLE]
"""A result through which no gradient flows, such as a mask or a statistic."""

__all__ = ["Gradients", "NonDifferentiable", "Ops", "Saved", "Tensor"]
