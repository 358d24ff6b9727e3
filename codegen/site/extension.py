"""The Python-Markdown extension through which Zensical reads our pages.

It replaces Python-Markdown's own parsing with `html.render`, because the same pages
must read alike on GitHub, and because Python-Markdown does not sanitise HTML.
"""

from __future__ import annotations

import os
import posixpath
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdown import Extension, Markdown
from markdown.extensions.toc import nest_toc_tokens
from markdown.postprocessors import Postprocessor
from markdown.preprocessors import Preprocessor
from zensical.extensions.context import ContextPreprocessor

from opwright.codegen.site import html


class _PagePreprocessor(Preprocessor):
    def __init__(self, md: Markdown) -> None:
        super().__init__(md)
        self.page = ""
        self.headings: list[html.Heading] = []

    def run(self, lines: list[str]) -> list[str]:
        context = ContextPreprocessor.from_markdown(self.md)
        assert context
        root = Path(context.config["root_dir"], context.config["docs_dir"])
        folder = posixpath.dirname(context.page.path)
        addresses: dict[str, str] = context.page.meta.get("addresses") or {}

        def resolve(written: str) -> str:
            address = addresses.get(written, written)
            if written in addresses and "://" in address:
                return address
            path = posixpath.join(folder, unquote(address.partition("#")[0]))
            is_on_site = not posixpath.normpath(path).startswith(("..", "/"))
            return address if is_on_site and os.path.isfile(root / path) else ""

        meta = context.page.meta
        words = {} if meta.get("is_english") else context.config["extra"]["words"]
        text, links = "\n".join(lines), meta.get("code_links")
        self.page, self.headings = html.render(text, resolve, words, links)
        return []


class _Writer(Postprocessor):
    def __init__(self, md: Markdown, reader: _PagePreprocessor) -> None:
        super().__init__(md)
        self._reader = reader

    def run(self, text: str) -> str:
        entries: list[Any] = [
            {"level": level, "id": anchor, "data-toc-label": ""}
            | dict.fromkeys(("name", "html"), escape(title))
            for level, anchor, title in self._reader.headings
            if level <= 3
        ]
        vars(self.md)["toc_tokens"] = nest_toc_tokens(entries)
        return self._reader.page


class PageExtension(Extension):
    """Takes a page's source before any other extension, and sets its final HTML."""

    def extendMarkdown(self, md: Markdown) -> None:
        reader = _PagePreprocessor(md)
        md.preprocessors.register(reader, "opwright", 100)
        md.postprocessors.register(_Writer(md, reader), "opwright", 1)
