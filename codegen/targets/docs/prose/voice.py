"""How a page words its text: in which language, and with which names as links."""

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
    is_machine_made: bool


def message_of(paragraph: str, is_fixed: bool = False) -> Message | None:
    """What there is to translate. Wrapping a paragraph anew does not change it."""
    text = " ".join(paragraph.split())
    return Message(text, is_fixed) if inline.has_words(text) else None


@dataclass
class Voice:
    """Words one page. Without `translations`, it does so in English."""

    links: Mapping[str, str] = field(default_factory=dict)  # by the names of ops
    images: Mapping[str, str] = field(default_factory=dict)  # by their paths as written
    translations: Mapping[Message, Translation] | None = None
    # What the page has needed so far, for the notice at its top.
    used: set[Literal["machine", "english"]] = field(default_factory=set, repr=False)

    def prose(self, text: str, top_heading: int = 3, is_fixed: bool = False) -> str:
        """Paragraphs."""
        return blocks.rewritten(text, lambda p: self._say(p, is_fixed), top_heading)

    def cell(self, text: str) -> str:
        """Prose for a table's cell, or for any other place on one line."""
        return text and blocks.on_one_line(text, self._say)

    def fixed(self, text: str, /, **fields: object) -> str:
        """A template's own text, with Markdown for each `{field}` in it."""
        said = text if self.translations is None else self._say(text, is_fixed=True)
        if not fields:
            return said
        return re.sub(r"\{(\w+)\}", lambda at: str(fields.get(at[1], at[0])), said)

    def _say(self, paragraph: str, is_fixed: bool = False) -> str:
        english = inline.escaped(paragraph, self.links, self.images)
        if self.translations is None or not (key := message_of(paragraph, is_fixed)):
            return english
        if not (translation := self.translations.get(key)):
            self.used.add("english")
            english += " " * english.endswith("\\")  # which would escape the tag
            return f'<span class="untranslated" lang="en" dir="ltr">{english}</span>'
        if translation.is_machine_made:
            self.used.add("machine")
        links = {op: self.links[op] for op in inline.mentions(paragraph, self.links)}
        text = inline.escaped(translation.text, links, self.images, is_english=False)
        return re.sub(r"\A(?=[#>~=]|[-+*] )", r"\\", text)
