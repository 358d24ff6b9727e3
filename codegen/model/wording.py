"""The sentences in which a doc comment states an op's facts, in any language."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from opwright.codegen.model.reference import AttrEntry, OpDocs, TensorEntry

_KINDS = {"type": "dtype", "func": "function", "complex": "complex number"}


def facts_of(entry: TensorEntry | AttrEntry) -> str:
    """Says in words which values an input, output or attr may have."""
    return _attr_facts(entry) if isinstance(entry, AttrEntry) else _tensor_facts(entry)


def computed_facts_of(entry: TensorEntry | AttrEntry) -> str:
    """Like `facts_of`, but lists apart the dtypes that no kernel supports."""
    if not entry.unsupported:
        return facts_of(entry)
    note = (
        f"A graph may hold {_either(entry.unsupported)}, which no kernel computes with."
    )
    if isinstance(entry, AttrEntry):
        entry = replace(entry, allowed=_without(entry.allowed, entry.unsupported))
    elif entry.same_as:
        return facts_of(entry)
    else:
        entry = replace(entry, dtypes=_without(entry.dtypes, entry.unsupported))
    return f"{facts_of(entry)} {note}"


def notice_of(docs: OpDocs) -> str:
    """Says that the op is deprecated or superseded; empty if it is neither."""
    if notice := docs.deprecation:
        since = f" since GraphDef version {notice.version}" if notice.version else ""
        advice = f": use `{notice.replacement}` instead" if notice.replacement else ""
        return f"Deprecated{since}{advice}. {notice.explanation}".strip()
    return f"`{docs.superseded_by}` supersedes this op." if docs.superseded_by else ""


def _tensor_facts(entry: TensorEntry) -> str:
    if entry.is_rng:
        return "A random generator or a seed. Left out, the draws are unseeded."
    facts = [_dtype_facts(entry)]
    facts += ["Optional."] if entry.is_optional else []
    facts += [f"Default: {entry.default}."] if entry.default else []
    facts += [] if entry.is_differentiable else ["Not differentiable."]
    return " ".join(facts)


def _dtype_facts(entry: TensorEntry) -> str:
    what = "A list of tensors" if entry.is_list else "A tensor"
    if entry.is_ref:
        what = what.replace("tensor", "mutable tensor")
    if entry.same_as:
        dtypes = "dtypes" if entry.is_mixed else "dtype"
        return f"{what} with the {dtypes} of `{entry.same_as}`."
    if source := entry.precision_of:
        return f"{what} of {_either(entry.dtypes)}, with the precision of `{source}`."
    if entry.is_list and len(entry.dtypes) != 1:
        what += ", each" if entry.is_mixed else " of one dtype, all"
    return f"{what} of {_either(entry.dtypes) or 'any dtype'}."


def _attr_facts(entry: AttrEntry) -> str:
    is_list = entry.kind.startswith("list(")
    item = entry.kind.removeprefix("list(").removesuffix(")")
    noun = _KINDS.get(item, item)
    noun = f"{entry.dtype} {noun}".lstrip()
    one = f"{'An' if noun.startswith('int') else 'A'} {noun}"
    facts = f"A list of {noun}s" if is_list else one
    if entry.allows_scalar:
        facts = f"{one} or a list of them"
    if entry.allowed:
        facts += f": {_either(entry.allowed)}"
    if entry.minimum is not None and (entry.minimum or not is_list):
        facts += f", at least {entry.minimum}{' long' if is_list else ''}"
    facts += ", or None" if entry.is_optional else ""
    return f"{facts}. Default: {entry.default}." if entry.default else f"{facts}."


def _without(dtypes: tuple[str, ...], unsupported: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in dtypes if name not in unsupported) or dtypes


def _either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
