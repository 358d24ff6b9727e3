"""Extracts the translatable messages from templates and definitions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from jinja2 import Environment, TemplateSyntaxError
from jinja2.ext import extract_from_ast

from opwright import templates
from opwright.codegen.files import read_text
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.model.library import Op
from opwright.codegen.settings import Settings
from opwright.codegen.targets.docs import api
from opwright.codegen.targets.docs.introductions import Introduction
from opwright.codegen.targets.docs.prose import blocks
from opwright.codegen.targets.docs.prose.writer import Message, message_of
from opwright.codegen.targets.docs.texts import texts_of

# Each message, with the places where it is used, such as "Scale: input x".
Messages: TypeAlias = dict[Message, list[str]]
PLACE = re.compile(
    r"(?:the library|\S+): (?:deprecation|summary|alias|description|error|example"
    r"|introduction|(?:input|attr|output) \S+)"
    r"|around a page|\S+\.jinja|[A-Z]\w*(?:\.\w+)?"
)

# The text of the theme: menus, notices, the footer and the search dialog.
THEME_TEXT = {
    "machine": "This page is machine-translated.",
    "english": "Marked text is in English: its translation is missing or outdated.",
    "only_english": "This page exists only in English.",
    "languages": "Languages",
    "license": "Licence",
    "report": "Report a problem with {op}",
    "report_page": "Report a problem",
    "reference": "All ops",
    "api": "Python API",
    "deprecated": "Deprecated",
    "superseded": "Superseded by {op}",
    "manual": "Manual",
    "dark": "Switch to dark mode",
    "light": "Switch to light mode",
    "search": "Search",
    "results": "Results: {count}",
    "no_results": "No results",
    "note": "Note",
    "tip": "Tip",
    "important": "Important",
    "warning": "Warning",
    "caution": "Caution",
    "not_found": "There is no page at this address.",
}


def fixed_messages(overrides: Path | None = None) -> Messages:
    """The text of the templates, a user's among them, and of the theme."""
    return _collect(_fixed_texts(overrides), is_fixed=True)


def api_messages() -> Messages:
    """The docstrings of the classes in `opwright`. The rest of the API is English."""
    texts = []
    for cls in api.modules()[0].classes:
        texts += [(cls.name, cls.doc), *((m.title, m.doc) for m in cls.members)]
    return _collect(texts, is_fixed=True)


def library_messages(
    ops: Sequence[Op], introductions: Iterable[Introduction], settings: Settings
) -> Messages:
    """The prose on the pages of `ops`, and in their families' introductions."""
    names = {op.name for op in ops}
    texts = [("the library: deprecation", settings.deprecated)]
    texts += (each for op in ops for each in texts_of(op))
    for introduction in introductions:
        if any(op.name in names for op in introduction.ops):
            place = f"{introduction.ops[0].family}: introduction"
            texts += (place, introduction.title), (place, introduction.text)
    return _collect(texts)


def _collect(texts: Iterable[tuple[str, str]], is_fixed: bool = False) -> Messages:
    messages: Messages = {}
    for place, text in texts:
        for paragraph in blocks.paragraphs(text):
            if message := message_of(paragraph, is_fixed):
                places = messages.setdefault(message, [])
                if place not in places[-1:]:
                    places.append(place)
    return messages


def _fixed_texts(overrides: Path | None) -> Iterator[tuple[str, str]]:
    folders = [Path(templates.__file__).parent, *([overrides] if overrides else [])]
    for file in (f for each in folders for f in sorted(each.glob("docs/**/*.jinja"))):
        try:
            tree = Environment().parse(read_text(file))
        except TemplateSyntaxError as error:
            place, cause = Location(str(file), error.lineno, 1), str(error.message)
            raise BadInput(Finding(place, Rule.BAD_TEMPLATE, cause)) from None
        for _, _, arguments in extract_from_ast(tree, ("_",), babel_style=False):
            yield from ((file.name, text) for text in arguments or () if text)
    yield from (("around a page", text) for text in THEME_TEXT.values())
