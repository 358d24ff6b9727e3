"""The text of each part of a docstring. The template puts them in order."""

from __future__ import annotations

import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass

from opwright.codegen.model.reference import AttrEntry, OpDocs, TensorEntry
from opwright.codegen.model.wording import computed_facts_of, notice_of

_WIDTH = 72  # what is left of 88 columns in an entry of a method's docstring
_PROMPT = re.compile(r"^[ \t]*>>> +[^#\s].*$", re.MULTILINE)
# Only plain ASCII is wrapped: near escapes or quotes, a break may change the meaning.
_PLAIN_LINE = re.compile(r'(?!.*(  |>>>|[\\"]))[ -~]{1,2000}')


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
    returns: str  # the first line of its section, which `outputs` follow
    outputs: tuple[Item, ...]
    raises: tuple[Item, ...]
    examples: tuple[str, ...]


def docstring_of(docs: OpDocs, returns_op: bool = True) -> Docstring:
    """The docstring of something that returns the wrapper, or else plain tensors."""
    return Docstring(
        summary=inert(docs.summary),
        notice=inert(notice_of(docs)),
        description=inert(docs.description),
        arguments=tuple(_item(each) for each in docs.parameters),
        returns=_returns(docs, returns_op),
        outputs=tuple(_item(each) for each in docs.outputs),
        raises=tuple(
            Item(each.error, inert(wrapped(each.when.strip(), each.error)))
            for each in docs.raises
        ),
        examples=tuple("\n\n".join(p.text for p in each) for each in docs.examples),
    )


def _returns(docs: OpDocs, returns_op: bool) -> str:
    """Has no colon, since Napoleon would take what precedes one for a type."""
    if not docs.outputs:
        return ""
    if len(docs.outputs) > 1:
        unpacks = "The op, which unpacks into its outputs."
        return unpacks if returns_op else "A tuple of the outputs."
    (only,) = docs.outputs
    if not returns_op:
        return f"The output `{only.name}`."
    is_also = "is a sequence over" if only.is_list else "can stand for"
    return f"The op, which {is_also} its output `{only.name}`."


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


def wrapped(prose: str, name: str = "") -> str:
    """Wraps a long line of plain words, leaving room for `name` on the first line."""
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


def _item(entry: TensorEntry | AttrEntry) -> Item:
    described = wrapped(entry.description, entry.name)
    # Without a description, the facts start on the line of the name.
    stated = _fill(computed_facts_of(entry), "" if described else entry.name)
    return Item(entry.name, inert(f"{described}\n{stated}".strip()))
