"""Builds the index that `templates/docs/theme/search-worker.js` searches."""

from __future__ import annotations

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from html import escape, unescape
from typing import Any, TypeAlias

import snowballstemmer
from babel import Locale

from opwright.codegen.model import equivalents
from opwright.codegen.model.definitions import ArgDef, AttrDef
from opwright.codegen.model.library import Library, Op
from opwright.codegen.model.names import snake_case
from opwright.codegen.site.outline import PageSection, sections_of
from opwright.codegen.targets.docs import api, pages
from opwright.codegen.targets.docs.prose import markdown
from opwright.codegen.targets.docs.prose.writer import ProseWriter
from opwright.codegen.translation.languages import Language

# A page's names, in three ranks. Where pages share a name the earlier rank wins, so
# `unique` finds the op Unique before the op that has the method `ops.array.unique`.
Names: TypeAlias = tuple[Sequence[str], Sequence[str], Sequence[str]]

# Words that a result need not hold: English grammar, and what is true of every op.
_OPTIONAL = """
a about an and are as at be by can do does each every for from given how i in into is it
its my of on or over some that the their these this to two what when which with
applies apply array arrays calculate check compute computes construct create creates
element elements elementwise evaluate find finds function generate get give gives input
make numpy op operation operator pytorch return returns specified takes tensor
tensorflow tensors test tests use using value values wise x x1 x2 y
""".split()  # noqa: SIM905
# Irregular plurals, and words that array libraries use interchangeably.
_SAME = (
    "axis axes dimension dimensions dim dims",
    "index indices indexes",
    "matrix matrices",
    "tensor tensors array arrays ndarray",
    "multiply multiplies multiplied multiplying multiplication",
    "divide divides division",
    "inverse invert inverts inversion",
    "maximum max largest greatest biggest",
    "minimum min smallest",
    "mean average averages",
    "gray grey",
    "normalize normalizes normalized normalizing normalization",  # not "normal"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LETTERS = re.compile(r"[^\W\d_]+")


class SearchIndex:
    """The entries of one language. `words` is the theme's text in that language."""

    def __init__(
        self,
        library: Library,
        package: str,
        language: Language,
        words: Mapping[str, str],
    ) -> None:
        self._library = library
        self._package = package
        self._language = language
        self._words = words
        self._items: list[dict[str, Any]] = []
        self._names = _names_of_pages(library)
        self._lists = {pages.INDEX, api.INDEX, *map(pages.index_of, library.groups)}

    def add_op(self, op: Op, writer: ProseWriter) -> None:
        """Adds one entry for a whole op. A translated one is found in English too."""
        summary, english = (
            _excerpt(w, op.summary, True) for w in (writer, ProseWriter())
        )
        members: tuple[ArgDef | AttrDef, ...] = (*op.inputs, *op.attrs, *op.outputs)
        more = [member.description for member in members]
        if writer.translations is not None:
            more.append(op.description)
        path = [op.group]
        if op.definition.deprecation:
            path.append(self._words["deprecated"])
        elif op.definition.superseded_by:
            path.append(self._words["superseded"].replace("{op}", _replacement(op)))
        self._add(
            op.page,
            op.class_name,
            f"{summary} {_excerpt(writer, op.description)}",
            path,
            is_op=True,
            is_outdated=len(path) > 1,
            replacement=_replacement(op),
            names=_names_of_op(op, self._package),
            aliases=op.aliases,
            equivalents=op.equivalents,
            summaries=list(dict.fromkeys(map(_plain, (summary, english)))),
            parameters=[member.public_name for member in members],
            more=" ".join(more),
        )

    def add_page(self, page: str, text: str, path: Sequence[str]) -> None:
        """Adds an entry for each section of a page, or one for a list of ops."""
        is_list = page in self._lists
        top, *sections = sections_of(text.partition("\n|")[0] if is_list else text)
        title = top.title or posixpath.basename(page).removesuffix(".md")
        own, spelled, bare = self._names.get(page, ((), (), ()))
        if not (is_list or page.startswith(f"{api.FOLDER}/")):
            bare = (posixpath.basename(page).removesuffix(".md"),)
        names = [(title, *own), spelled, bare]
        self._add(page, title, "" if is_list else top.excerpt(), path, names=names)
        for section in () if is_list else sections:
            self._add_section(page, section, [*path, title])

    def files(self) -> dict[str, bytes]:
        """The index as JSON, and as a script for pages opened from the disk."""
        ids = {
            item["title"]: n for n, item in enumerate(self._items) if "is_op" in item
        }
        for item in self._items:
            if newer := self._library.by_name.get(item.pop("replacement", "")):
                item["replacement"] = ids[newer.class_name]
        index = {
            "items": self._items,
            "stems": _stems(
                json.dumps(self._items, ensure_ascii=False), self._language
            ),
            "optional": _OPTIONAL,
            "prefixes": equivalents.SHORT_NAMES,
        }
        text = json.dumps(index, ensure_ascii=False, separators=(",", ":")).encode()
        return {"search.json": text, "search.js": b"var __index = %s;" % text}

    def _add_section(
        self, page: str, section: PageSection, path: Sequence[str]
    ) -> None:
        place = f"{page}#{section.anchor}"
        own, spelled, bare = self._names.get(place, ((), (), ()))
        names = [own, spelled, ()]
        self._add(
            place, section.title, section.excerpt(), path, names=names, aliases=bare
        )

    def _add(
        self, place: str, title: str, text: str, path: Iterable[str], **fields: Any
    ) -> None:
        page, mark, anchor = place.partition("#")
        shown = {
            "location": markdown.link("", page.removesuffix(".md") + ".html")
            + mark
            + anchor,
            "title": escape(title, quote=False),
            "text": text,
            "path": [escape(each, quote=False) for each in path],
        }
        self._items.append(
            shown | {key: value for key, value in fields.items() if value}
        )


def _names_of_op(op: Op, package: str) -> Names:
    imported = f"{op.group}.{op.class_name}"
    bare = (each.rpartition(".")[2] for each in op.methods)
    return (
        (op.class_name, op.name, *(f"ops.{each}" for each in op.methods)),
        (snake_case(op.name), *op.methods, f"{package}.{imported}"),
        (imported, f"{package}.{op.class_name}", *bare),
    )


def _names_of_pages(library: Library) -> Mapping[str, Names]:
    """The names of groups and of the Python API, by page or by "page#anchor"."""
    found: dict[str, tuple[list[str], list[str], list[str]]]
    found = defaultdict(lambda: ([], [], []))
    for group in library.groups:
        found[pages.index_of(group)] = [f"ops.{group.name}"], [], [group.name]
    for each in api.names():
        own, spelled, bare = found[each.page + (each.anchor and f"#{each.anchor}")]
        own.append(api.short_name(each.name))
        spelled += each.name, ".".join(each.name.split(".")[-2:])
        if each.role != "data" and (last := each.name.rpartition(".")[2]) not in bare:
            bare.append(last)
    return found


def _replacement(op: Op) -> str:
    notice = op.definition.deprecation
    return (notice.replacement if notice else "") or op.definition.superseded_by


def _excerpt(writer: ProseWriter, prose: str, with_tex: bool = False) -> str:
    sections = sections_of(writer.prose(prose)) if prose else ()
    return " ".join(section.excerpt(with_tex) for section in sections)


def _plain(html: str) -> str:
    return unescape(re.sub(r"<[^>]*>", "", html))


def _stems(text: str, language: Language) -> dict[str, str]:
    """The stem of each word in `text`, so that the browser needs no stemmer.

    On a translated site, a word takes the shorter of its English and native stems.
    """
    native = (Locale.parse(language.locale).get_language_name("en") or "").lower()
    names = {"english", native}.intersection(snowballstemmer.algorithms())
    runs = set(_LETTERS.findall(text.replace("\\n", " ")))
    words = {
        w.lower() for r in runs for w in (_WORD.findall(r) if r.isascii() else [r])
    }
    stems = {
        w: min((_stem(w, n) for n in sorted(names)), key=len) for w in sorted(words)
    }
    for first, *others in map(str.split, _SAME):
        stems |= dict.fromkeys((first, *others), first)
    return stems


@cache  # the sites of all languages share most of their words
def _stem(word: str, language: str) -> str:
    return str(snowballstemmer.stemmer(language).stemWord(word))
