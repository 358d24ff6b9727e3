"""Every change between two sets of definitions.

Docs, deprecation and the order of allowed values affect neither graphs nor callers.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from opwright.codegen.changes import callers, signatures
from opwright.codegen.changes.change import Change, Difference, of_op
from opwright.codegen.findings import Rule
from opwright.codegen.model import layout
from opwright.codegen.model.definitions import Definition
from opwright.codegen.model.lowering import in_tensorflow_terms, is_in_tensorflow_terms
from opwright.codegen.targets.python.names import RESERVED


def changes_between(
    old: Mapping[str, Definition], new: Mapping[str, Definition], common: bool = False
) -> Iterator[Change]:
    """Every change, by op. With `common`, only those of ops that both sides have."""
    if _is_exported(old) != _is_exported(new):
        old, new = _as_exported(old), _as_exported(new)
    was, now = (
        layout.lay_out(side.values(), RESERVED, []).by_name for side in (old, new)
    )
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        if before and after and before.is_composite == after.is_composite:
            changes = list(signatures.signature_changes(before, after))
            yield from changes
            # A catalog such as TensorFlow's does not say where its ops belong.
            if not common or (_has_a_place(before) and _has_a_place(after)):
                moves = callers.place_changes(was.get(name), now.get(name))
                yield from (of_op(after, each) for each in moves)
            broken = {change.member for change in changes if change.breaks}
            if not broken & {arg.name for arg in (*before.inputs, *after.inputs)}:
                calls = callers.call_changes(before, after)
                yield from (each for each in calls if each.member not in broken)
        elif common:
            continue
        elif before and after:
            kind = "a composite" if after.is_composite else "a primitive op"
            yield of_op(after, Difference(Rule.OP_KIND_CHANGED, f"is now {kind}"))
        elif before:
            yield of_op(before, Difference(Rule.OP_REMOVED, "was removed"))
        elif after:
            yield of_op(after, Difference(Rule.OP_ADDED, "was added", breaks=False))


def _is_exported(side: Mapping[str, Definition]) -> bool:
    return any(map(is_in_tensorflow_terms, side.values()))


def _as_exported(side: Mapping[str, Definition]) -> dict[str, Definition]:
    """Only what an export can hold: no composites, groups or methods."""
    return {
        name: replace(in_tensorflow_terms(op), source="", endpoints=())
        for name, op in side.items()
        if not op.is_composite
    }


def _has_a_place(op: Definition) -> bool:
    return bool(op.endpoints) or "/" in op.source
