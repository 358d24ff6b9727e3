"""Words the parts of a docstring. The template puts them in order."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from opwright.codegen.model.reference import AttrEntry, Reference, TensorEntry

_WIDTH = 76  # what is left of 88 columns in an entry of a class's docstring
_PROMPT = re.compile(r"^[ \t]*>>> +[^#\s].*$", re.MULTILINE)
# Among escapes, quotes or another script, a line break might change the sense.
_PLAIN_LINE = re.compile(r'(?!.*(  |>>>|[\\"]))[ -~]{1,2000}')
_KINDS = {"type": "dtype", "func": "function"}


@dataclass(frozen=True)
class Item:
    """An entry of a section such as "Args"."""

    name: str
    text: str


@dataclass(frozen=True)
class Docstring:
    """The parts of a wrapper's docstring."""

    summary: str
    notice: str
    description: str
    arguments: tuple[Item, ...]
    outputs: tuple[Item, ...]
    raises: tuple[Item, ...]
    examples: tuple[str, ...]


def docstring_of(docs: Reference) -> Docstring:
    """The docstring that says what `docs` do."""
    attrs = (attr for attr in docs.attrs if attr.is_parameter)
    return Docstring(
        summary=inert(docs.summary),
        notice=inert(_notice(docs)),
        description=inert(docs.description),
        arguments=(
            *(_item(each, _tensor_facts(each)) for each in docs.inputs),
            *(_item(each, _attr_facts(each)) for each in attrs),
        ),
        outputs=tuple(_item(each, _tensor_facts(each)) for each in docs.outputs),
        raises=tuple(
            Item(each.error, inert(wrapped(each.when.strip(), each.error)))
            for each in docs.raises
        ),
        examples=tuple("\n\n".join(p.text for p in each) for each in docs.examples),
    )


def inert(prose: str) -> str:
    """Keeps doctest from running what prose quotes. Only an `example` should run."""
    if ">>>" not in prose:
        return prose
    import doctest

    marked = _PROMPT.sub(r"\g<0>  # doctest: +SKIP", prose)
    with suppress(ValueError):  # doctest refuses a whole docstring for one bad prompt
        examples = doctest.DocTestParser().get_examples(marked)
        if all(example.options.get(doctest.SKIP) for example in examples):
            return marked
    return prose.replace(">>>", "»»»")


def _notice(docs: Reference) -> str:
    if notice := docs.deprecation:
        since = f" since GraphDef version {notice.version}" if notice.version else ""
        advice = f": use `{notice.replacement}` instead" if notice.replacement else ""
        return f"Deprecated{since}{advice}. {notice.explanation}".strip()
    return f"`{docs.superseded_by}` supersedes this op." if docs.superseded_by else ""


def wrapped(prose: str, name: str = "") -> str:
    """One long line of plain words as several, the first of which follows `name`."""
    return _fill(prose, name) if _PLAIN_LINE.fullmatch(prose) else prose


def _fill(text: str, name: str) -> str:
    lead = " " * max(len(name) - 2, 0)
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=lead,
        break_long_words=False,
        break_on_hyphens=False,
    ).lstrip()


def _item(entry: TensorEntry | AttrEntry, facts: str) -> Item:
    described = wrapped(entry.description, entry.name)
    # Without a description, the facts start on the line of the name.
    stated = _fill(facts, "" if described else entry.name)
    return Item(entry.name, inert(f"{described}\n{stated}".strip()))


def _tensor_facts(entry: TensorEntry) -> str:
    what = "A list of tensors" if entry.is_list else "A tensor"
    if entry.is_ref:
        what = what.replace("tensor", "mutable tensor")
    if entry.same_as:
        dtypes = "dtypes" if entry.is_mixed else "dtype"
        return f"{what} with the {dtypes} of `{entry.same_as}`."
    if entry.is_list and len(entry.dtypes) != 1:
        what += ", each" if entry.is_mixed else " of one dtype, all"
    return f"{what} of {_either(entry.dtypes) or 'any dtype'}."


def _attr_facts(entry: AttrEntry) -> str:
    is_list = entry.kind.startswith("list(")
    item = entry.kind.removeprefix("list(").removesuffix(")")
    noun = _KINDS.get(item, item)
    facts = (
        f"A list of {noun}s" if is_list else f"{'An' if noun == 'int' else 'A'} {noun}"
    )
    if entry.allowed:
        facts += f": {_either(entry.allowed)}"
    if entry.minimum is not None and (entry.minimum or not is_list):
        facts += f", at least {entry.minimum}{' long' if is_list else ''}"
    return f"{facts}. Default: {entry.default}." if entry.default else f"{facts}."


def _either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
