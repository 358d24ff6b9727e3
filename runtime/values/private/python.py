"""The private names that we use of Python's import system."""

import sys


def is_importing() -> bool:
    """Whether some import has begun and not ended."""
    modules = list(sys.modules.values())
    specs = (vars(x).get("__spec__") for x in modules if type(x) is type(sys))
    return any(getattr(spec, "_initializing", False) for spec in specs)
