"""Helps value rules, which propagate partly known sizes through a graph."""

from opwright import Spec
from opwright.authoring import Array
from opwright.runtime.values import dtypes
from opwright.runtime.values.shapes import Unknown


def known_integers(x: Spec) -> Array:
    """The elements of a small integer tensor, with None for each unknown one."""
    if not dtypes.is_integer(x.dtype):
        raise Unknown
    return x.partial
