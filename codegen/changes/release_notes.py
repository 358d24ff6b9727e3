"""The changes between two versions of a library, as release notes in Markdown."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from opwright.codegen.changes.change import Change
from opwright.codegen.findings import Rule
from opwright.codegen.model.definitions import Definition
from opwright.codegen.model.reference import summary_and_description
from opwright.codegen.targets.docs.prose.writer import ProseWriter


def release_notes(
    old: Mapping[str, Definition],
    new: Mapping[str, Definition],
    changes: Iterable[Change],
) -> str:
    """A section each for the added, deprecated, changed and removed ops."""
    added, removed, changed = [], [], defaultdict(list)
    for change in changes:
        if change.op.startswith("_"):  # internal
            continue
        if change.rule is Rule.OP_ADDED:
            added.append(_entry(change.op, _summary(new[change.op])))
        elif change.rule is Rule.OP_REMOVED:
            removed.append(_entry(change.op, _advice(old[change.op])))
        else:
            changed[change.op].append(_detail(change))
    sections = {
        "Added": added,
        "Deprecated": list(_deprecations(old, new)),
        "Changed": [f"- `{op}`\n{''.join(lines)}" for op, lines in changed.items()],
        "Removed": removed,
    }
    filled = [f"## {t}\n\n{''.join(items)}" for t, items in sections.items() if items]
    return "\n".join(filled) or "No op has changed.\n"


def _deprecations(
    old: Mapping[str, Definition], new: Mapping[str, Definition]
) -> Iterator[str]:
    for name in sorted(old.keys() & new.keys()):
        before, after = old[name], new[name]
        if after.deprecation and not before.deprecation:
            yield _entry(name, _advice(after))
        elif after.superseded_by not in ("", before.superseded_by):
            yield _entry(
                name, f"Superseded by `{after.superseded_by}`; it still works."
            )


def _entry(name: str, text: str) -> str:
    return f"- `{name}`: {text}\n" if text else f"- `{name}`\n"


def _summary(op: Definition) -> str:
    return _one_line(summary_and_description(op)[0]) if op.summary else ""


def _advice(op: Definition) -> str:
    notice = op.deprecation
    successor = (notice and notice.replacement) or op.superseded_by
    use = f"Use `{successor}` instead." if successor else ""
    return f"{use} {_one_line(notice.explanation) if notice else ''}".strip()


def _one_line(prose: str) -> str:
    return ProseWriter().cell(prose)


def _detail(change: Change) -> str:
    """A line about one change, which leaves out the op's name."""
    if change.member:
        role, _, text = change.message.partition(f" {change.member!r} of {change.op} ")
        subject = f"{role.capitalize()} `{change.member}`"
    else:
        subject, text = "It", change.message.removeprefix(f"{change.op} ")
    # The text may quote a default, which must not be taken for markup.
    text = re.sub(r"[\\`*<>\[\]$&~]|\b_|_\b", r"\\\g<0>", text)
    return f"  - {'**Breaking:** ' if change.breaks else ''}{subject} {text}.\n"
