"""Writes the temporary project from which Zensical builds one language's site."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from opwright.codegen.model.library import Library
from opwright.codegen.settings import Settings
from opwright.codegen.site import crosslinks, html, theme
from opwright.codegen.site.manual import Manual
from opwright.codegen.site.search import SearchIndex
from opwright.codegen.targets import filters
from opwright.codegen.targets.docs import api, pages
from opwright.codegen.targets.docs.files import ReferenceFiles
from opwright.codegen.targets.docs.pages import OpProvenance
from opwright.codegen.targets.docs.prose.writer import Message, ProseWriter, Translation
from opwright.codegen.translation.languages import Language
from opwright.codegen.translation.messages import THEME_TEXT

# Each page repeats its group's menu, so a site's size is quadratic in a group's.
_MOST_OPS_IN_A_MENU = 250


@dataclass(frozen=True)
class Content:
    """What the sites of all languages are made from."""

    library: Library
    settings: Settings
    files: ReferenceFiles
    provenances: Mapping[str, OpProvenance]
    manual: Manual
    # In the order asked for. English has no translations.
    languages: Mapping[Language, Mapping[Message, Translation] | None]


class ZensicalProject:
    """The pages, theme and configuration of one language, in a temporary folder."""

    def __init__(self, content: Content, language: Language, temporary: Path) -> None:
        self._content = content
        self._language = language
        self._translations = content.languages[language]
        self._folder = temporary / language.code
        self._words = {key: self._word(text) for key, text in THEME_TEXT.items()}
        package = content.settings.import_name
        self.index = SearchIndex(content.library, package, language, self._words)

    def write(self) -> Path:
        """Writes the project, and returns its configuration file."""
        content = self._content
        self._write_reference()
        self._write_manual()
        theme.install(self._folder, self._language)
        configuration = theme.configuration(
            content.settings, self._language, list(content.languages), self._words
        )
        file = self._folder / "mkdocs.yml"
        file.write_text(_yaml(configuration | {"nav": self._menu()}), encoding="utf-8")
        return file

    def _write_reference(self) -> None:
        content = self._content
        render = filters.renderer(content.settings.templates)
        ops = {op.page: op for op in content.library.ops}
        translated = {each.page for each in api.modules()[0].classes}
        for target in content.files:
            path = target.path.removeprefix(f"{pages.FOLDER}/")
            if not path.endswith(".md"):
                self._put(path, render(target).encode())
                continue
            is_api = path.startswith(f"{api.FOLDER}/")
            is_english = is_api and path not in translated
            writer = target.context["writer"]
            writer = writer if is_english else self._writer(writer)
            context = {**target.context, "writer": writer}
            if op := ops.get(path):
                context["provenance"] = content.provenances[op.name]
            _, _, text = render(replace(target, context=context)).partition("\n")
            facts = {
                "notices": sorted(writer.notices, reverse=True),
                "code_links": crosslinks.links_in(text, path, with_bare=is_api),
                **(self._in_english() if is_english else {}),
            }
            self._put_page(path, text, op.name if op else "", facts)
            if op:
                self.index.add_op(op, writer)
            else:
                self.index.add_page(path, text, [self._words["api"]] * is_api)

    def _write_manual(self) -> None:
        deprecated, manual = self._content.settings.deprecated, self._content.manual
        banner = ""
        if deprecated:
            notice = f"**This library is deprecated.** {ProseWriter().cell(deprecated)}"
            banner = f"> [!WARNING]\n> {notice}\n\n"
        for page in manual.pages:
            facts = {
                **self._in_english(),
                "addresses": page.addresses,
                "code_links": crosslinks.links_in(page.text, page.path, with_bare=True),
            }
            self.index.add_page(page.path, page.text, [self._words["manual"]])
            self._put_page(page.path, banner + page.text, "", facts)
        for path, data in manual.files.items():
            self._put(path, data)

    def _menu(self) -> list[Any]:
        content, words = self._content, self._words
        menu: list[Any] = [{escape(words["reference"]): pages.INDEX}]
        if manual := content.manual.pages:
            entries = [{_title(page.title): page.path} for page in manual]
            menu.append({escape(words["manual"]): entries})
        modules = [
            {module.name: [module.page, *({c.name: c.page} for c in module.classes)]}
            for module in api.modules()
        ]
        menu.append({escape(words["api"]): [api.INDEX, *modules]})
        for group in content.files.groups:
            introductions = [
                {_title(self._writer(ProseWriter()).cell(each.title)): each.page}
                for each in content.files.introductions_in(group)
            ]
            listed = group.ops if len(group.ops) <= _MOST_OPS_IN_A_MENU else ()
            ops = [{op.class_name: op.page} for op in listed]
            menu.append({group.name: [pages.index_of(group), *introductions, *ops]})
        return menu

    def _in_english(self) -> dict[str, Any]:
        """The front matter of a page that is never translated."""
        notices = [] if self._language.is_english else ["only_english"]
        return {"notices": notices, "is_english": True}

    def _writer(self, english: ProseWriter) -> ProseWriter:
        return replace(english, translations=self._translations, notices=set())

    def _word(self, english: str) -> str:
        found = (self._translations or {}).get(Message(english, is_fixed=True))
        return found.text if found else english

    def _put_page(self, path: str, text: str, op: str, facts: dict[str, Any]) -> None:
        """Writes a page, with `facts` as the front matter that the theme reads."""
        label = self._words["report" if op else "report_page"].replace("{op}", op)
        subject = quote(op or path.removesuffix(".md"), safe="")
        address = self._content.settings.report_url.replace("{op}", subject)
        facts = {**facts, "op": op, "report": {"label": label, "address": address}}
        self._put(path, f"---\n{_yaml(facts)}\n---\n{text}".encode())

    def _put(self, path: str, data: bytes) -> None:
        file = self._folder / theme.PAGES / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


def _title(markdown: str) -> str:
    """A menu entry's title, escaped here because the theme does not escape it."""
    return escape(html.plain_text(markdown))


def _yaml(value: dict[str, Any]) -> str:
    """Serialises as JSON, which is a subset of YAML."""
    return json.dumps(value, ensure_ascii=False)
