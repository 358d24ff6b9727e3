"""Everything that relies on NumPy's internals. A test fails if they change.

NumPy keeps its error state in a private context variable. Setting that is ten times as
fast as `np.errstate`, which matters for small eager ops.
"""

import contextvars

import numpy as np

_quiet = contextvars.Context()
_quiet.run(np.seterr, all="ignore")
((ERROR_STATE, IGNORE_ALL),) = _quiet.items()
