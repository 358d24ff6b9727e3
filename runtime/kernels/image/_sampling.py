"""What the ops that resample a batch of images share."""

import numpy as np

from opwright.runtime.errors import require
from opwright.runtime.kernels.common import Array
from opwright.runtime.shapes import Dims, Spec


def image_dims(images: Spec) -> Dims:
    """The shape of a batch of images, none of which may be empty."""
    dims = images.with_rank(4)
    if 0 in dims[1:3]:
        images.refuse("have a height and a width of 1 or more")
    return dims


def height_and_width(size: Spec) -> Dims:
    """The two positive sizes that `size` holds."""
    size.with_shape((2,))
    sizes = (None, None) if size.size is None else size.as_ints()
    require(
        all(each is None or each > 0 for each in sizes),
        f"{size.name} must be positive, got {list(sizes)}",
    )
    return sizes


def nearest(positions: Array) -> Array:
    """Rounds positions that are not negative, with halves going up."""
    whole = np.floor(positions)
    rounded: Array = whole + (positions - whole >= 0.5)
    return rounded


def blend(start: Array, end: Array, fraction: Array) -> Array:
    """Interpolates in place of `end`, in a form that keeps equal ends exact."""
    end -= start
    end *= fraction
    end += start
    return end
