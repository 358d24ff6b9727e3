"""Parameters by name: dicts of operands, which may hold further dicts and lists."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from opwright.runtime.graph.operand import Operand, Output, as_outputs


def is_named(xs: object) -> bool:
    """Whether `xs` maps names to operands. A dict with operands as keys does not."""
    return isinstance(xs, Mapping) and not any(isinstance(x, Operand) for x in xs)


def flattened(xs: Any, name: str) -> list[Output[Any]]:
    """The operands of `xs`, in order. An error calls them `name`."""
    if not is_named(xs):
        return as_outputs(xs, name)
    return [as_outputs([x], place)[0] for place, x in _leaves(xs, name)]


def arranged(like: Any, values: Iterator[Any]) -> Any:
    """`values`, nested in the same dicts and lists as `like`."""
    if isinstance(like, Mapping):
        return {key: arranged(each, values) for key, each in like.items()}
    if isinstance(like, list | tuple):
        items = [arranged(each, values) for each in like]
        return getattr(like, "_make", type(like))(items)
    return next(values)


def _leaves(tree: Any, place: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(tree, Mapping | list | tuple):
        yield place, tree
        return
    for key, each in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
        yield from _leaves(each, f"{place}[{key!r}]")
