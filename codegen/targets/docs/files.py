"""The pages that a library becomes, each with its template and what that receives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from opwright.codegen.model.library import Group, Library, Op
from opwright.codegen.output.dialect import Comment, Dialect
from opwright.codegen.output.file import OutputFile
from opwright.codegen.settings import Settings
from opwright.codegen.targets.docs import api, pages
from opwright.codegen.targets.docs.introductions import Introduction, introductions_of
from opwright.codegen.targets.docs.pages import (
    INDEX,
    Link,
    OpProvenance,
    Section,
    Status,
)
from opwright.codegen.targets.docs.prose import inline, markdown
from opwright.codegen.targets.docs.prose.writer import ProseWriter
from opwright.codegen.targets.python import frameworks

_DOCS = Dialect("docs", Comment("<!--", "-->"))


class ReferenceFiles:
    """The files of a library's reference. `generate` and `docs` both render these.

    Only a site has pages for the Python API, which changes with opwright itself. For a
    site, `manual_links` has the sections of the manual that use each name of the API.
    """

    def __init__(
        self,
        library: Library,
        settings: Settings,
        statuses: Mapping[str, Status],
        manual_links: Mapping[str, Sequence[Link]] | None = None,
    ) -> None:
        self.introductions = introductions_of(library)
        self.groups = [group for group in library.groups if group.ops]
        self._library = library
        self._is_site = manual_links is not None
        self._manual_links = manual_links
        classes = api.classes() if self._is_site else {}
        self._api_pages = {name: each.page for name, each in classes.items()}
        self._frameworks = frameworks.among(settings.targets)
        self._functions = frameworks.function_names(library) if self._frameworks else {}
        self._statuses = statuses
        self._package = settings.import_name
        self._deprecated = settings.deprecated

    def __iter__(self) -> Iterator[OutputFile]:
        introduced = {op.name: each for each in self.introductions for op in each.ops}
        for op in self._library.ops:
            yield self._op(op, introduced.get(op.name))
        for introduction in self.introductions:
            yield from self._introduction(introduction)
        for group in self.groups:
            index = pages.index_of(group)
            yield self._page(index, "group", group=self._section(group, index))
        sections = [self._section(group, INDEX) for group in self.groups]
        yield self._page(INDEX, "index", groups=sections)
        if self._is_site:
            yield from self._api()

    def introductions_in(self, group: Group) -> list[Introduction]:
        """The introductions whose pages are in the folder of `group`."""
        return [each for each in self.introductions if each.ops[0].group == group.name]

    def _op(self, op: Op, introduction: Introduction | None) -> OutputFile:
        links = pages.links_from(op, self._library)
        page = partial(
            pages.page_of,
            op,
            self._package,
            links,
            self._statuses.get(op.name),
            _link(op.page, introduction) if introduction else None,
            pages.example_imports(op, self._library),
            self._is_site,
        )
        return self._page(
            op.page,
            "op",
            op.definition.source,
            page=page,
            op=op,
            functions=partial(
                pages.functions_of,
                op,
                self._functions.get(op.name, ""),
                self._frameworks,
            ),
            writer=ProseWriter(links),
            provenance=OpProvenance(),
        )

    def _introduction(self, introduction: Introduction) -> Iterator[OutputFile]:
        path, words = introduction.page, inline.capitalised_words(introduction.text)
        yield self._page(
            path,
            "introduction",
            title=introduction.title,
            text=introduction.text,
            rows=pages.rows_of(introduction.ops, path, self._statuses),
            writer=ProseWriter(
                pages.links_to(words, path, self._library), introduction.images
            ),
        )
        for path, text in introduction.drawings.items():
            yield OutputFile(
                f"{pages.FOLDER}/{path}", "docs/image.jinja", _DOCS, {"text": text}
            )

    def _api(self) -> Iterator[OutputFile]:
        page = partial(self._page, uses=self._manual_links)
        yield page(api.INDEX, "classes", modules=api.modules(), classes=api.classes())
        for module in api.modules():
            yield page(module.page, "module", module=module)
            for each in module.classes:
                yield page(each.page, "class", ancestry=api.ancestry(each))

    def _section(self, group: Group, page: str) -> Section:
        return Section(
            group.name,
            markdown.link(page, pages.index_of(group)),
            pages.rows_of(group.ops, page, self._statuses),
            tuple(_link(page, each) for each in self.introductions_in(group)),
        )

    def _page(
        self, path: str, template: str, source: str = "", /, **more: Any
    ) -> OutputFile:
        context = {
            "package": self._package,
            "deprecated": self._deprecated,
            "writer": ProseWriter(),
            "root": "../" * path.count("/"),
            "api_index": api.INDEX,
            "api_pages": self._api_pages,
            **more,
        }
        path = f"{pages.FOLDER}/{path}"
        return OutputFile(path, f"docs/{template}.md.jinja", _DOCS, context, source)


def _link(page: str, introduction: Introduction) -> Link:
    return Link(introduction.title, markdown.link(page, introduction.page))
