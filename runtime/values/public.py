"""Marks the classes that users know by a name in `opwright`."""

from typing import TypeVar

C = TypeVar("C", bound=type)


def public(cls: C) -> C:
    """Makes tracebacks, reprs and pickles say `opwright.X`, wherever X is written."""
    cls.__module__ = "opwright"
    return cls
