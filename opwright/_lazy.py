"""Packages that import their members on first use."""

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any


def lazy(
    package: str, members: Mapping[str, str | Callable[[str], Any] | None]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a package.

    `members` gives for each name the module that defines it, a function that makes it
    from the name, or None for a submodule.
    """
    namespace = vars(sys.modules[package])
    namespace["__all__"] = [name for name, module in members.items() if module]

    def load(name: str) -> Any:
        if name not in members and f".{name}" in members.values():
            return importlib.import_module(f".{name}", package)  # for annotations
        if name not in members:
            hint = ""
            if name[:1].isupper():  # `from package import module` also gets here first
                from difflib import get_close_matches

                for close in get_close_matches(name, members, n=1):
                    hint = f"; did you mean {close!r}?"
            raise AttributeError(f"module {package!r} has no attribute {name!r}{hint}")
        module = members[name]
        if module is None:
            namespace[name] = importlib.import_module(f".{name}", package)
        elif callable(module):
            namespace[name] = module(name)
        else:
            namespace[name] = getattr(importlib.import_module(module, package), name)
        return namespace[name]

    def names() -> list[str]:
        return sorted({*members, *(n for n in namespace if n.startswith("__"))})

    return load, names
