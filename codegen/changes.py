"""How the signatures of ops differ between two sets of definitions.

Docs, endpoints, deprecation and the order of allowed values are no part of a signature.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

from opwright.codegen.findings import Location, Rule
from opwright.codegen.model.definitions import Arg, Attr, Definition
from opwright.codegen.model.parameters import is_inferred

COMPATIBLE: Final = frozenset(
    (
        Rule.OP_ADDED,
        Rule.ATTR_ADDED,
        Rule.ATTR_WIDENED,
        Rule.DEFAULT_ADDED,
        Rule.STATEFUL_CHANGED,
    )
)

_Difference: TypeAlias = tuple[Rule, str]


@dataclass(frozen=True)
class Change:
    """One difference in `op` or, with a `member`, in that input, output or attr."""

    rule: Rule
    op: str
    member: str
    location: Location
    message: str

    @property
    def name(self) -> str:
        return f"{self.op}.{self.member}" if self.member else self.op


def changes_between(
    old: Mapping[str, Definition], new: Mapping[str, Definition], common: bool = False
) -> Iterator[Change]:
    """Every change, by op. With `common`, only those of ops that both sides have."""
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        if before and after and before.is_composite == after.is_composite:
            yield from _op_changes(before, after)
        elif common:
            continue
        elif before and after:
            kind = "a composite" if after.is_composite else "a primitive op"
            yield _of_op(after, Rule.OP_KIND_CHANGED, f"is now {kind}")
        elif before:
            yield _of_op(before, Rule.OP_REMOVED, "was removed")
        elif after:
            yield _of_op(after, Rule.OP_ADDED, "was added")


def _of_op(op: Definition, rule: Rule, text: str) -> Change:
    place = op.origin.field("name").location
    return Change(rule, op.name, "", place, f"{op.name} {text}")


def _op_changes(old: Definition, new: Definition) -> Iterator[Change]:
    def change(
        role: str, name: str, members: Sequence[Any], what: _Difference
    ) -> Change:
        names = [member.name for member in members]
        field = role if role == "attr" else f"{role}_arg"
        origin = new.origin.field(field, names.index(name) if name in names else -1)
        message = f"{role} {name!r} of {new.name} {what[1]}"
        return Change(what[0], new.name, name, origin.location, message)

    sides = ("input", old.inputs, new.inputs), ("output", old.outputs, new.outputs)
    for role, before, after in sides:
        for name, difference in _arg_changes(before, after):
            yield change(role, name, after, difference)
    was, now = ({attr.name: attr for attr in op.attrs} for op in (old, new))
    for name in was | now:
        for difference in _attr_changes(was.get(name), now.get(name)):
            yield change("attr", name, new.attrs, difference)
    first, second = _by_position(old), _by_position(new)
    if [n for n in first if n in second] != [n for n in second if n in first]:
        text = f"takes ({', '.join(second)}), and took ({', '.join(first)})"
        yield _of_op(new, Rule.ATTRS_REORDERED, text)
    if old.is_stateful != new.is_stateful:
        text = "is now stateful" if new.is_stateful else "is no longer stateful"
        yield _of_op(new, Rule.STATEFUL_CHANGED, text)


def _by_position(op: Definition) -> list[str]:
    required = (attr for attr in op.attrs if attr.default is None)
    return [attr.name for attr in required if not is_inferred(attr, op)]


def _arg_changes(
    old: Sequence[Arg], new: Sequence[Arg]
) -> Iterator[tuple[str, _Difference]]:
    was, now = ([arg.name for arg in args] for args in (old, new))
    renamed = {
        a: b for a, b in zip(was, now, strict=False) if a not in now and b not in was
    }
    kept = [renamed.get(name, name) for name in was if name in now or name in renamed]
    order = [name for name in now if name in kept]
    for arg in old:
        name = renamed.get(arg.name, arg.name)
        if name not in now:
            yield name, (Rule.ARG_CHANGED, "was removed")
            continue
        if name != arg.name:
            yield name, (Rule.ARG_RENAMED, f"was called {arg.name!r}")
        if kept.index(name) != order.index(name):
            yield name, (Rule.ARG_CHANGED, f"moved to position {now.index(name) + 1}")
        before, after = _type_of(arg), _type_of(new[now.index(name)])
        if before != after:
            yield name, (Rule.ARG_CHANGED, f"is {after}, and was {before}")
    yield from (
        (name, (Rule.ARG_CHANGED, "was added")) for name in now if name not in kept
    )


def _type_of(arg: Arg) -> str:
    text = arg.dtype or arg.type_attr or f"a list of {arg.type_list_attr}"
    text = f"{arg.number_attr} * {text}" if arg.number_attr else text
    return f"Ref({text})" if arg.is_ref else text


def _attr_changes(old: Attr | None, new: Attr | None) -> Iterator[_Difference]:
    if new is None:
        yield Rule.ATTR_REMOVED, "was removed"
    elif old is None and new.default is None:
        yield Rule.REQUIRED_ATTR_ADDED, "was added without a default"
    elif old is None:
        yield Rule.ATTR_ADDED, f"was added, with the default {_default(new)}"
    elif old.kind != new.kind:
        yield Rule.ATTR_RETYPED, f"is {new.kind}, and was {old.kind}"
    else:
        yield from _allowed_changes(old, new)
        yield from _minimum_changes(old, new)
        before, after = _default(old), _default(new)
        if before is None and after is not None:
            yield Rule.DEFAULT_ADDED, f"has the default {after}, and was required"
        elif before != after:
            text = f"has the default {after}" if after else "has no default"
            yield Rule.DEFAULT_CHANGED, f"{text}, and had {before}"


def _allowed_changes(old: Attr, new: Attr) -> Iterator[_Difference]:
    def listed(values: Sequence[Any], without: Sequence[Any] = ()) -> str:
        return ", ".join(_spelled(new, v) for v in values if v not in without)

    if new.allowed and not old.allowed:
        yield Rule.ATTR_NARROWED, f"allows only {listed(new.allowed)}"
    elif old.allowed and not new.allowed:
        yield Rule.ATTR_WIDENED, f"allows any {new.item_kind}"
    else:
        if lost := listed(old.allowed, new.allowed):
            yield Rule.ATTR_NARROWED, f"no longer allows {lost}"
        if gained := listed(new.allowed, old.allowed):
            yield Rule.ATTR_WIDENED, f"also allows {gained}"


def _minimum_changes(old: Attr, new: Attr) -> Iterator[_Difference]:
    before, after = (
        attr.minimum if attr.has_minimum or attr.is_list else None
        for attr in (old, new)
    )
    if before != after:
        is_higher = after is not None and (before is None or after > before)
        text = "has no minimum" if after is None else f"has the minimum {after}"
        rule = Rule.MINIMUM_RAISED if is_higher else Rule.ATTR_WIDENED
        yield rule, f"{text}, and had {'none' if before is None else before}"


def _default(attr: Attr) -> str | None:
    """As text, so that NaN equals itself."""
    if attr.default is None:
        return None
    if attr.is_list:
        return f"[{', '.join(_spelled(attr, item) for item in attr.default.data)}]"
    return _spelled(attr, attr.default.data)


def _spelled(attr: Attr, value: Any) -> str:
    return str(value) if attr.item_kind == "type" else repr(value)
