"""For value rules, which follow partly known sizes through the ops that move them."""

from opwright.runtime import dtypes
from opwright.runtime.kernels.common import Array
from opwright.runtime.shapes import Spec, Unknown


def known_integers(x: Spec) -> Array:
    """The elements of a small integer tensor, with None for each unknown one."""
    if not dtypes.is_integer(x.dtype):
        raise Unknown
    return x.partial
