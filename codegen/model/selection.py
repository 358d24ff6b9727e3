"""Picks the part of a library that `--op` and `--group` name."""

from __future__ import annotations

from collections.abc import Iterable

from opwright.codegen.findings import Finding, Location, Rule, choices, stop_on_errors
from opwright.codegen.model.library import Library
from opwright.codegen.model.lookup import find_op, unknown_op


def selected_names(
    library: Library, ops: Iterable[str], groups: Iterable[str]
) -> set[str]:
    """The names of `ops`, and of all ops in or below `groups`. Raises `BadInput`."""
    names: set[str] = set()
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
    return names
