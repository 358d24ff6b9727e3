"""How the inputs, outputs and attrs of an op differ between two versions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opwright.codegen.changes.change import Change, Difference, of_member, of_op
from opwright.codegen.findings import Rule
from opwright.codegen.model import parameters
from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition

_WIDENINGS = {("float", "double")}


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
        if name not in was and _serves_only_new_args(name, old, new):
            continue
        # An attr that gains a default may become keyword-only.
        moves = _is_positional(name, old) and not _is_positional(name, new)
        for difference in _attr_changes(was.get(name), now.get(name), moves):
            yield of_member(new, "attr", name, difference)
    if old.is_stateful != new.is_stateful:
        text = "is now stateful" if new.is_stateful else "is no longer stateful"
        yield of_op(new, Difference(Rule.STATEFUL_CHANGED, text, breaks=False))


def _serves_only_new_args(attr: str, old: Definition, new: Definition) -> bool:
    """Whether `attr` is just the dtype or length of optional inputs that are new."""
    known = {arg.name for arg in old.inputs}
    users = [arg for arg in (*new.inputs, *new.outputs) if attr in arg.attrs]
    return bool(users) and all(a.is_optional and a.name not in known for a in users)


def _is_positional(attr: str, op: Definition) -> bool:
    placed = (p.member for p in parameters.placements(op) if p.is_positional)
    return any(isinstance(member, AttrDef) and member.name == attr for member in placed)


def _arg_changes(
    role: str, old: Sequence[ArgDef], new: Sequence[ArgDef], implied: Mapping[str, Any]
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
        for difference in _flag_changes(arg, successor):
            yield name, difference
    for place, arg in enumerate(new):
        if arg.name in kept:
            continue
        # A saved graph refers to an output by its position.
        if arg.is_optional or (arg.is_saved and place >= len(old)):
            text = f"was added, and is {'optional' if arg.is_optional else 'saved'}"
            yield arg.name, Difference(Rule.ARG_ADDED, text, breaks=False)
        else:
            yield arg.name, Difference(Rule.ARG_CHANGED, "was added")


def _flag_changes(old: ArgDef, new: ArgDef) -> Iterator[Difference]:
    if old.is_optional and not new.is_optional:
        yield Difference(Rule.ARG_CHANGED, "is no longer optional")
    elif new.is_optional and not old.is_optional:
        yield Difference(Rule.ARG_WIDENED, "is now optional", breaks=False)
    if old.is_differentiable and not new.is_differentiable:
        yield Difference(Rule.ARG_CHANGED, "is no longer differentiable")
    elif new.is_differentiable and not old.is_differentiable:
        yield Difference(Rule.ARG_WIDENED, "is now differentiable", breaks=False)
    if old.is_saved != new.is_saved:
        text = "is now saved, so callers lose it" if new.is_saved else "is now public"
        yield Difference(Rule.ARG_CHANGED, text)
    if old.is_rng != new.is_rng:
        text = f"is {'now' if new.is_rng else 'no longer'} a random generator"
        yield Difference(Rule.ARG_CHANGED, text)
    before, after = (arg.default and repr(arg.default.data) for arg in (old, new))
    yield from _default_changes(before, after, breaks_if_added=False)


def _retyped(
    role: str, old: ArgDef, new: ArgDef, implied: Mapping[str, Any]
) -> Difference:
    """Judges a new type. As in TensorFlow, new attrs with defaults may widen it."""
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


def _with_defaults(arg: ArgDef, implied: Mapping[str, Any]) -> ArgDef:
    if arg.type_attr in implied:
        arg = replace(arg, dtype=implied[arg.type_attr], type_attr="")
    if len(implied.get(arg.type_list_attr, ())) == 1:
        arg = replace(arg, dtype=implied[arg.type_list_attr][0], type_list_attr="")
    return replace(arg, number_attr="") if implied.get(arg.number_attr) == 1 else arg


def _type_of(arg: ArgDef) -> str:
    text = arg.dtype or arg.type_attr or f"a list of {arg.type_list_attr}"
    text = f"{arg.number_attr} * {text}" if arg.number_attr else text
    return f"Ref({text})" if arg.is_ref else text


def _attr_changes(
    old: AttrDef | None, new: AttrDef | None, becomes_keyword: bool
) -> Iterator[Difference]:
    if new is None:
        yield Difference(Rule.ATTR_REMOVED, "was removed")
    elif old is None and new.precision_of:
        return  # it is reported as a change of its output
    elif old is None and _default(new) is None:
        yield Difference(Rule.REQUIRED_ATTR_ADDED, "was added without a default")
    elif old is None:
        text = f"was added, with the default {_default(new)}"
        yield Difference(Rule.ATTR_ADDED, text, breaks=False)
    elif not _is_as_wide(new, old):
        text = f"is {_kind_of(new)}, and was {_kind_of(old)}"
        is_narrower = old.kind == new.kind and _is_as_wide(old, new)
        yield Difference(Rule.ATTR_NARROWED if is_narrower else Rule.ATTR_RETYPED, text)
    else:
        if _kind_of(old) != _kind_of(new):
            text = f"is {_kind_of(new)}, and was {_kind_of(old)}"
            yield Difference(Rule.ATTR_WIDENED, text, breaks=False)
        yield from _allowed_changes(old, new)
        if old.is_list == new.is_list:
            yield from _minimum_changes(old, new)
        yield from _default_changes(_default(old), _default(new), becomes_keyword)


def _is_as_wide(new: AttrDef, old: AttrDef) -> bool:
    """Whether the type of `new` holds every value that the type of `old` does."""
    return (
        (new.item_kind == old.item_kind or (old.item_kind, new.item_kind) in _WIDENINGS)
        and new.is_list >= old.is_list
        and (new.allows_scalar or not new.is_list)
        >= (old.allows_scalar or not old.is_list)
        and new.is_optional >= old.is_optional
        and new.dtype in ("", old.dtype)
        and (new.real_of, new.complex_of) == (old.real_of, old.complex_of)
    )


def _kind_of(attr: AttrDef) -> str:
    if source := attr.precision_of:
        return f"{'real' if attr.real_of else 'complex'}_of({source})"
    text = f"{attr.dtype} {attr.kind}".lstrip()
    text = f"{attr.item_kind} | {text}" if attr.allows_scalar else text
    return f"{text} | None" if attr.is_optional else text


def _default_changes(
    before: str | None, after: str | None, breaks_if_added: bool
) -> Iterator[Difference]:
    if before is None and after is not None:
        text = f"has the default {after}, and was required"
        text += "; callers can no longer pass it by position" if breaks_if_added else ""
        yield Difference(Rule.DEFAULT_ADDED, text, breaks=breaks_if_added)
    elif before != after:
        text = f"has the default {after}" if after else "has no default"
        yield Difference(Rule.DEFAULT_CHANGED, f"{text}, and had {before}")


def _allowed_changes(old: AttrDef, new: AttrDef) -> Iterator[Difference]:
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


def _minimum_changes(old: AttrDef, new: AttrDef) -> Iterator[Difference]:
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


def _default(attr: AttrDef) -> str | None:
    """The default as text, which unlike NaN is equal to itself."""
    if attr.default is None:
        return "None" if attr.is_optional else None
    if not attr.default.is_scalar:
        return f"[{', '.join(_spelled(attr, item) for item in attr.default.data)}]"
    return _spelled(attr, attr.default.data)


def _spelled(attr: AttrDef, value: Any) -> str:
    return str(value) if attr.item_kind == "type" else repr(value)
