"""Finds the method that a user means by a name that `Ops` or a group lacks."""

from __future__ import annotations

import importlib
import inspect
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from opwright.runtime.graph.scope import Scope

_PACKAGE = "_facade"  # where a generated package keeps `Ops` and its groups


def closest_method(name: str, group: object) -> str | None:
    """The dotted path of the method whose own or other name is closest to `name`.

    It looks in every group. Of several with one name, it prefers the one in `group`.
    """
    import difflib

    modules = (cls.__module__.rpartition(".")[0] for cls in type(group).__mro__)
    if not (package := next((m for m in modules if m.endswith(f".{_PACKAGE}")), None)):
        return None
    paths = defaultdict(list)
    for path in _members(importlib.import_module(f"{package}.ops").Ops(Scope())):
        paths[_folded(path.rpartition(".")[2])].append(path)
    with suppress(ModuleNotFoundError):  # no op of the library has another name
        others = importlib.import_module(f"{package}.__other_names__").METHODS
        for other, methods in others.items():
            paths[_folded(other)] += methods
    here = type(group).__name__.removeprefix("ops.")
    for close in difflib.get_close_matches(_folded(name), paths, n=1, cutoff=0.75):
        return max(paths[close], key=lambda path: path.startswith(f"{here}."))
    return None


def _members(group: Any, prefix: str = "") -> Iterator[str]:
    """The dotted path of each method and subgroup, without importing any method."""
    for name in (name for name in dir(group) if not name.startswith("_")):
        yield prefix + name
        # Only a subgroup's property may run: a user's template can add others.
        getter = getattr(inspect.getattr_static(group, name), "fget", None)
        result = getattr(getter, "__annotations__", {}).get("return")
        if str(result).startswith(f"{_PACKAGE}."):
            yield from _members(getattr(group, name), f"{prefix}{name}.")


def _folded(name: str) -> str:
    return name[:200].lower().replace("_", "")
