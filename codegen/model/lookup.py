"""Finds the op that a user names, by its own name or by another."""

from __future__ import annotations

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from opwright.codegen.findings import Finding, Location, Rule
from opwright.codegen.model.equivalents import library_of
from opwright.codegen.model.library import Library, Op


def find_op(name: str, library: Library) -> Op | None:
    """The op with this name, class, or method of `Ops` such as `math.add`."""
    method = name.removeprefix("ops.")
    others = (op for op in library.ops if name == op.class_name or method in op.methods)
    return library.by_name.get(name) or next(others, None)


def other_names(ops: Iterable[Op]) -> dict[str, list[Op]]:
    """The ops by each alias, and by the last part of each equivalent, in snake case.

    Of several ops with one such name, the likeliest to be meant comes first.
    """
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    by_name = {op.name: op for op in ops}
    for op in by_name.values():
        # `np.add` has more claim to "add" than `tf.sparse.add` has.
        lasts = ((each.rpartition(".")[2], each.count(".")) for each in op.equivalents)
        for name, depth in (*((alias, 1) for alias in op.aliases), *lasts):
            if key := "_".join(re.findall(r"[^\W_]+", name.lower())):
                votes[key][op.name] += 3 if depth == 1 else 1
    return {
        key: sorted((by_name[n] for n, _ in counts.most_common()), key=_is_outdated)
        for key, counts in sorted(votes.items())
    }


def ops_known_as(name: str, library: Library) -> list[Op]:
    """The ops that have `name` as an alias or an equivalent, the likeliest first."""
    first, parts = library_of(name), name.split(".")[1:]
    wanted = {_folded(name), _folded(name.rpartition(".")[2])}
    others = other_names(library.ops)
    named = (op for key in others if _folded(key) in wanted for op in others[key])
    candidates = {op.name: op for op in named}.values()

    def has_function(op: Op) -> bool:
        """`tf.math.reduce_sum` is `tf.reduce_sum` under a longer path."""
        ours = (each.split(".") for each in op.equivalents if library_of(each) == first)
        return any(path[-1:] == parts[-1:] and {*path[1:]} <= {*parts} for path in ours)

    return list(filter(has_function, candidates)) or list(candidates)


def unknown_op(
    name: str, known: Iterable[str], others: Mapping[str, list[Op]] | None = None
) -> Finding:
    """The finding for an op that does not exist, with the ops whose names are near.

    `others` holds further names to compare with, as `other_names` returns them.
    """
    by_folded = {_folded(key): ops[0].name for key, ops in (others or {}).items()}
    by_folded |= {_folded(each): each for each in sorted(known)}
    close = difflib.get_close_matches(_folded(name.rpartition(".")[2]), by_folded)
    near = dict.fromkeys(by_folded[each] for each in close)
    hint = f"; did you mean {' or '.join(near)}?" if near else ""
    return Finding(Location(name), Rule.UNKNOWN_OP, f"no op has this name{hint}")


def _is_outdated(op: Op) -> bool:
    return bool(op.definition.deprecation or op.definition.superseded_by)


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:200].casefold())
