"""How the inputs, outputs and attrs of an op differ between two versions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opwright.codegen.changes.change import Change, Difference, of_member, of_op
from opwright.codegen.findings import Rule
from opwright.codegen.model import parameters
from opwright.codegen.model.definitions import Arg, Attr, Definition


def signature_changes(old: Definition, new: Definition) -> Iterator[Change]:
    """The changes of the inputs, then of the outputs, the attrs and the op itself."""
    was, now = ({attr.name: attr for attr in op.attrs} for op in (old, new))
    # An old graph or caller gives no value for a new attr, so it has its default.
    implied = {n: a.default.data for n, a in now.items() if a.default and n not in was}
    sides = ("input", old.inputs, new.inputs), ("output", old.outputs, new.outputs)
    for role, before, after in sides:
        for name, difference in _arg_changes(role, before, after, implied):
            yield of_member(new, role, name, difference)
    for name in was | now:
        is_inferred = name in was and parameters.is_inferred(was[name], old)
        for difference in _attr_changes(was.get(name), now.get(name), is_inferred):
            yield of_member(new, "attr", name, difference)
    if old.is_stateful != new.is_stateful:
        text = "is now stateful" if new.is_stateful else "is no longer stateful"
        yield of_op(new, Difference(Rule.STATEFUL_CHANGED, text, breaks=False))


def _arg_changes(
    role: str, old: Sequence[Arg], new: Sequence[Arg], implied: Mapping[str, Any]
) -> Iterator[tuple[str, Difference]]:
    was, now = ([arg.name for arg in args] for args in (old, new))
    renamed = {
        a: b for a, b in zip(was, now, strict=False) if a not in now and b not in was
    }
    kept = [renamed.get(name, name) for name in was if name in now or name in renamed]
    order = [name for name in now if name in kept]
    for arg in old:
        name = renamed.get(arg.name, arg.name)
        if name not in now:
            yield name, Difference(Rule.ARG_CHANGED, "was removed")
            continue
        if name != arg.name:
            yield name, Difference(Rule.ARG_RENAMED, f"was called {arg.name!r}")
        if kept.index(name) != order.index(name):
            text = f"moved to position {now.index(name) + 1}"
            yield name, Difference(Rule.ARG_CHANGED, text)
        successor = new[now.index(name)]
        if _type_of(arg) != _type_of(successor):
            yield name, _retyped(role, arg, successor, implied)
    for name in now:
        if name not in kept:
            yield name, Difference(Rule.ARG_CHANGED, "was added")


def _retyped(role: str, old: Arg, new: Arg, implied: Mapping[str, Any]) -> Difference:
    """As for TensorFlow, an arg may become more general through new attrs."""
    text = f"is {_type_of(new)}, and was {_type_of(old)}"
    # Whatever takes a tensor also takes a mutable one.
    giver, taker = (old, new) if role == "input" else (new, old)
    is_wider = giver.is_ref >= taker.is_ref and _type_of(
        replace(_with_defaults(new, implied), is_ref=old.is_ref)
    ) == _type_of(old)
    if not is_wider:
        return Difference(Rule.ARG_CHANGED, text)
    if old.is_list == new.is_list:
        return Difference(Rule.ARG_WIDENED, text, breaks=False)
    if role == "input":
        text += "; one tensor still serves, but a Python list now means several"
        return Difference(Rule.ARG_WIDENED, text, breaks=False)
    return Difference(Rule.ARG_CHANGED, f"{text}, so callers now get a list")


def _with_defaults(arg: Arg, implied: Mapping[str, Any]) -> Arg:
    if arg.type_attr in implied:
        arg = replace(arg, dtype=implied[arg.type_attr], type_attr="")
    if len(implied.get(arg.type_list_attr, ())) == 1:
        arg = replace(arg, dtype=implied[arg.type_list_attr][0], type_list_attr="")
    return replace(arg, number_attr="") if implied.get(arg.number_attr) == 1 else arg


def _type_of(arg: Arg) -> str:
    text = arg.dtype or arg.type_attr or f"a list of {arg.type_list_attr}"
    text = f"{arg.number_attr} * {text}" if arg.number_attr else text
    return f"Ref({text})" if arg.is_ref else text


def _attr_changes(
    old: Attr | None, new: Attr | None, is_inferred: bool
) -> Iterator[Difference]:
    if new is None:
        yield Difference(Rule.ATTR_REMOVED, "was removed")
    elif old is None and new.default is None:
        yield Difference(Rule.REQUIRED_ATTR_ADDED, "was added without a default")
    elif old is None:
        text = f"was added, with the default {_default(new)}"
        yield Difference(Rule.ATTR_ADDED, text, breaks=False)
    elif old.kind != new.kind:
        yield Difference(Rule.ATTR_RETYPED, f"is {new.kind}, and was {old.kind}")
    else:
        yield from _allowed_changes(old, new)
        yield from _minimum_changes(old, new)
        before, after = _default(old), _default(new)
        if before is None and after is not None:
            text = f"has the default {after}, and was required"
            text += "" if is_inferred else "; callers can no longer pass it by position"
            yield Difference(Rule.DEFAULT_ADDED, text, breaks=not is_inferred)
        elif before != after:
            text = f"has the default {after}" if after else "has no default"
            yield Difference(Rule.DEFAULT_CHANGED, f"{text}, and had {before}")


def _allowed_changes(old: Attr, new: Attr) -> Iterator[Difference]:
    def listed(values: Sequence[Any], without: Sequence[Any] = ()) -> str:
        return ", ".join(_spelled(new, v) for v in values if v not in without)

    if new.allowed and not old.allowed:
        yield Difference(Rule.ATTR_NARROWED, f"allows only {listed(new.allowed)}")
    elif old.allowed and not new.allowed:
        yield Difference(Rule.ATTR_WIDENED, f"allows any {new.item_kind}", breaks=False)
    else:
        if lost := listed(old.allowed, new.allowed):
            yield Difference(Rule.ATTR_NARROWED, f"no longer allows {lost}")
        if gained := listed(new.allowed, old.allowed):
            yield Difference(Rule.ATTR_WIDENED, f"also allows {gained}", breaks=False)


def _minimum_changes(old: Attr, new: Attr) -> Iterator[Difference]:
    before, after = (
        attr.minimum if attr.has_minimum or attr.is_list else None
        for attr in (old, new)
    )
    if before != after:
        is_higher = after is not None and (before is None or after > before)
        text = "has no minimum" if after is None else f"has the minimum {after}"
        rule = Rule.MINIMUM_RAISED if is_higher else Rule.ATTR_WIDENED
        text += f", and had {'none' if before is None else before}"
        yield Difference(rule, text, breaks=is_higher)


def _default(attr: Attr) -> str | None:
    """As text, so that NaN equals itself."""
    if attr.default is None:
        return None
    if attr.is_list:
        return f"[{', '.join(_spelled(attr, item) for item in attr.default.data)}]"
    return _spelled(attr, attr.default.data)


def _spelled(attr: Attr, value: Any) -> str:
    return str(value) if attr.item_kind == "type" else repr(value)
