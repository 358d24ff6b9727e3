"""The Python array API standard, built from ops.

Code that is written for the standard runs on it, eagerly or into a graph, and a tape
follows it. `asarray` makes an array of an operand, and `asOutput()` gives the operand
of an array. The other functions also take operands, and then give operands.

>>> import opwright.array_api as xp
>>> x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
>>> float(xp.sum(x[x > 1] ** 2))
29.0
"""

from math import e, inf, nan, pi
from typing import TYPE_CHECKING, Any

from opwright.array_api import fft, linalg
from opwright.runtime.array_api import standard as _standard

__array_api_version__ = "2025.12"
__array_namespace_info__ = _standard.Info
newaxis = None

_MEMBERS = {**_standard.DTYPES, **_standard.published(_standard.MAIN, __name__)}
globals().update(_MEMBERS)

__all__ = ["e", "fft", "inf", "linalg", "nan", "newaxis", "pi", *_MEMBERS]

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
