"""Finds the op that a user names on the command line."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from opwright.codegen.findings import Finding, Location, Rule
from opwright.codegen.model.library import Library, Op


def find_op(name: str, library: Library) -> Op | None:
    """The op with this name, class, or method of `Ops` such as `math.add`."""
    method = name.removeprefix("ops.")
    others = (op for op in library.ops if name == op.class_name or method in op.methods)
    return library.by_name.get(name) or next(others, None)


def unknown_op(name: str, known: Iterable[str]) -> Finding:
    """The finding for an op that does not exist, with the names that are near."""
    by_folded = {_folded(each): each for each in sorted(known)}
    near = [by_folded[n] for n in difflib.get_close_matches(_folded(name), by_folded)]
    hint = f"; did you mean {' or '.join(near)}?" if near else ""
    return Finding(Location(name), Rule.UNKNOWN_OP, f"no op has this name{hint}")


def _folded(name: str) -> str:
    return name[:200].casefold().replace("_", "")
