"""Label encoding: maps values of any dtype to small integers, for equality tests."""

import numpy as np

from opwright import UnimplementedError
from opwright.authoring import Array
from opwright.runtime.compute.precision import widened


def labelled(x: Array) -> tuple[Array, int]:
    """A label for each element of a vector, and a bound on the labels.

    Equal elements, and no others, have equal labels. NaN equals nothing.
    """
    if x.dtype.kind == "O":
        if x.size and not isinstance(x[0], bytes):
            raise UnimplementedError("variants and resources cannot be compared")
        seen: dict[bytes, int] = {}
        labels = [seen.setdefault(text, len(seen)) for text in x.tolist()]
        return np.array(labels, np.intp), len(seen)
    if x.dtype.kind in "iu" and x.size:
        low = x.min()
        span = int(x.max()) - int(low) + 1
        if span <= 4 * x.size:  # a table of that size is cheaper than a sort
            return np.subtract(x, low, dtype=np.intp, casting="unsafe"), span
    distinct, inverse = np.unique(widened(x), return_inverse=True, equal_nan=False)
    return inverse, len(distinct)
