"""Answers for the special functions that do not come from SciPy."""

import numpy as np

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(100)


def integral(function, start, stop):
    """Of a smooth function; its values and the limits may be vectors."""
    half = (stop - start) / 2
    values = function(start + half * (_NODES[:, None] + 1))
    return half * (_WEIGHTS @ values)
