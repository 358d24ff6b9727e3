"""Small helpers for the gradients of this group."""

from typing import Any

from opwright import Operation
from opwright.authoring import Tensor


def attrs_of(op: Operation, *names: str) -> dict[str, Any]:
    """Those of the named attrs that `op` has, to pass on to a related op."""
    return {name: op.attrs[name] for name in names if name in op.attrs}


def is_used(grad: Tensor) -> bool:
    """Whether a gradient reached an output, which otherwise gets a ZerosLike."""
    return grad.op().type != "ZerosLike"
