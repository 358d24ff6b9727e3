"""Splits a page into its sections, for the search index and for cross-references."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise

from markdown_it.token import Token

from opwright.codegen.site import html

_SYMBOL = re.compile(r"\s*(\w)\s*")


@dataclass
class PageSection:
    """A heading and what follows it, up to the next heading."""

    title: str
    anchor: str  # "" for the top of the page
    paragraphs: list[Token] = field(default_factory=list)  # also items and cells
    code: list[str] = field(default_factory=list)  # of blocks and spans

    def excerpt(self, with_tex: bool = False) -> str:
        """The prose as simple HTML, for a search result.

        A result cannot show MathML, and may be cut anywhere. So a formula of more than
        one symbol becomes an ellipsis or, `with_tex`, its source.
        """
        texts = ("".join(_pieces(each, with_tex)).strip() for each in self.paragraphs)
        return " ".join(f"<p>{text}</p>" for text in texts if text)


def sections_of(text: str) -> list[PageSection]:
    """The sections of a Markdown page. The first is its top, with the page's title."""
    tokens, headings = html.parse(text)
    sections, remaining = [PageSection("", "")], iter(headings)
    for before, token in pairwise([Token("", "", 0), *tokens]):
        if before.type == "heading_open":
            level, anchor, title = next(remaining)
            if level == 1 and len(sections) == 1 and not sections[0].title:
                sections[0].title = title
            else:
                sections.append(PageSection(title, anchor))
        elif token.type == "inline":
            sections[-1].paragraphs.append(token)
        spans = (each for each in token.children or () if each.type == "code_inline")
        is_block = token.type in ("fence", "code_block")
        sections[-1].code += (each.content for each in ([token] if is_block else spans))
    return sections


def _pieces(paragraph: Token, with_tex: bool) -> Iterator[str]:
    for token in paragraph.children or ():
        text = escape(token.content, quote=False)
        if token.type == "formula" and (symbol := _SYMBOL.fullmatch(text)):
            yield f"<i>{symbol[1]}</i>"
        elif token.type == "formula" and not with_tex:
            yield "…"
        elif token.type in ("code_inline", "formula"):
            yield f"<code>{text}</code>"
        elif token.type == "text":
            yield text
        elif token.type in ("softbreak", "hardbreak") or token.content.startswith(
            "<br"
        ):
            yield " "
