"""Writes prose into a page: escaped, translated, and with op names as links."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from opwright.codegen.targets.docs.prose import blocks, inline


class Message(NamedTuple):
    """A paragraph in English, on one line. A fixed one is the same in every library."""

    text: str
    is_fixed: bool = False


class Translation(NamedTuple):
    """A message in another language."""

    text: str
    is_machine_translated: bool


def message_of(paragraph: str, is_fixed: bool = False) -> Message | None:
    """A paragraph as a message, without line breaks; None if it holds only code."""
    text = " ".join(paragraph.split())
    return Message(text, is_fixed) if inline.has_words(text) else None


@dataclass
class ProseWriter:
    """Writes the prose of one page, in English if there are no `translations`."""

    links: Mapping[str, str] = field(default_factory=dict)  # by the names of ops
    images: Mapping[str, str] = field(default_factory=dict)  # by their paths as written
    translations: Mapping[Message, Translation] | None = None
    # Whether any paragraph was machine-translated or left in English.
    notices: set[Literal["machine", "english"]] = field(default_factory=set, repr=False)

    def prose(self, text: str, top_heading: int = 3, is_fixed: bool = False) -> str:
        """Prose of any number of paragraphs."""
        return blocks.rewritten(
            text, lambda p: self._paragraph(p, is_fixed), top_heading
        )

    def cell(self, text: str) -> str:
        """Prose for a table's cell, or for any other place on one line."""
        return text and blocks.on_one_line(text, self._paragraph)

    def fixed(self, text: str, /, **fields: object) -> str:
        """A template's own text, with Markdown for each `{field}` in it."""
        said = (
            text if self.translations is None else self._paragraph(text, is_fixed=True)
        )
        if not fields:
            return said
        return re.sub(r"\{(\w+)\}", lambda at: str(fields.get(at[1], at[0])), said)

    def _paragraph(self, paragraph: str, is_fixed: bool = False) -> str:
        english = inline.escaped(paragraph, self.links, self.images)
        if self.translations is None or not (key := message_of(paragraph, is_fixed)):
            return english
        if not (translation := self.translations.get(key)):
            self.notices.add("english")
            english += " " * english.endswith("\\")  # which would escape the tag
            return f'<span class="untranslated" lang="en" dir="ltr">{english}</span>'
        if translation.is_machine_translated:
            self.notices.add("machine")
        links = {op: self.links[op] for op in inline.mentions(paragraph, self.links)}
        text = inline.escaped(translation.text, links, self.images, is_english=False)
        return re.sub(r"\A(?=[#>~=]|[-+*] )", r"\\", text)
