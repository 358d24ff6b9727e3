"""Python objects as the values of resource and variant tensors."""

from typing import TypeVar

from opwright.runtime.values import dtypes
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError

R = TypeVar("R")


class Resource(Boxed):
    """A base for state that ops share, so that a program can pass and feed it too."""

    tensor_dtype = dtypes.resource


class Variant(Boxed):
    """A base for a value that no op changes, so that a program can pass and feed it.

    With `zeros_like` and `__add__`, a gradient can flow through it.
    """


def unbox(tensor: Array, kind: type[R], noun: str | None = None) -> R:
    """The object in a scalar resource or variant input, which must be a `kind`.

    An error calls that `noun`, or else by the name of the class.
    """
    held = tensor.item() if tensor.shape == () else tensor
    if not isinstance(held, kind):
        got = f"shape {tensor.shape}" if tensor.shape else repr(held)
        raise InvalidArgumentError(
            f"the handle must be that of {noun or f'a {kind.__name__}'}, got {got}"
        )
    return held
