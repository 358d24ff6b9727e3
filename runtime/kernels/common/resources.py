"""Getting from a handle to the resource behind it."""

from typing import TypeVar

from opwright import InvalidArgumentError
from opwright.authoring import Array

R = TypeVar("R")


def behind(handle: Array, kind: type[R], noun: str) -> R:
    """The resource of a scalar handle, which must be a `kind`, called `noun`."""
    resource = handle.item()
    if not isinstance(resource, kind):
        raise InvalidArgumentError(
            f"the handle must be that of {noun}, got {resource!r}"
        )
    return resource
