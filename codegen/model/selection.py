"""Picks the part of a library that `--op` and `--group` name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opwright.codegen.findings import Finding, Location, Rule, choices, stop_on_errors
from opwright.codegen.model.library import Library
from opwright.codegen.model.lookup import find_op, unknown_op


def selected(
    library: Library,
    ops: Sequence[str],
    groups: Sequence[str],
    kept: Iterable[str] = (),
) -> Library:
    """The library with only `ops`, the ops in or below `groups`, and those `kept`.

    Without `ops` or `groups` it stays whole. Raises `BadInput` for an unknown name.
    """
    if not (ops or groups):
        return library
    names = set(kept)
    findings: list[Finding] = []
    for name in ops:
        if op := find_op(name, library):
            names.add(op.name)
        else:
            findings.append(unknown_op(name, library.by_name))
    known = [group.name for group in library.groups]
    for name in groups:
        dotted = name.strip("/").replace("/", ".")
        if dotted not in known:
            message = f"no group has this name; {choices(name, known, 'the groups')}"
            findings.append(Finding(Location(name), Rule.UNKNOWN_OP, message))
        for endpoint in library.endpoints:
            if f"{endpoint.group}.".startswith(f"{dotted}."):
                names.add(endpoint.op.name)
    stop_on_errors(findings)
    return library.without(op for op in library.ops if op.name not in names)
