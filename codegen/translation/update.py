"""Brings a catalog up to date with a library, and loses no translation."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Container
from datetime import UTC, datetime
from pathlib import Path

from babel.messages.plurals import get_plural

from opwright.codegen.output import write
from opwright.codegen.targets.docs.prose.writer import Message
from opwright.codegen.translation import po
from opwright.codegen.translation.catalogs import FIXED, message_in, read_catalog
from opwright.codegen.translation.languages import Language
from opwright.codegen.translation.messages import PLACE, Messages
from opwright.codegen.translation.po import PoEntry

_PLACES_SHOWN = 3


def update_catalog(
    file: Path,
    language: Language,
    package: str,
    messages: Messages,
    wanted: Container[Message],
) -> None:
    """Makes `file` hold the `wanted` messages, and the others that it has already.

    Where the English has changed, the old translation is offered as a fuzzy one. One
    whose English is gone is kept as obsolete, and returns when its English does.
    """
    entries = read_catalog(file)
    header = next((e for e in entries if e.is_header), None)
    known: dict[Message, PoEntry] = {}
    for entry in sorted(filter(_may_be_ours, entries), key=lambda e: e.is_obsolete):
        known.setdefault(message_in(entry), entry)
    orphans = [entry for message, entry in known.items() if message not in messages]
    by_place: dict[str, dict[str, PoEntry]] = defaultdict(dict)
    for entry in orphans:
        entry.is_obsolete |= "msgid_plural" not in entry.fields
        for place in entry.notes("#.") if entry.text("msgstr") else ():
            by_place[place][entry.text("msgid")] = entry

    current = [_in_utf8(header) if header else _new_header(language, package)]
    for message, places in messages.items():
        found = known.get(message) or _outdated(message, by_place[places[0]])
        if found or message in wanted:
            current.append(_placed(found or _new_entry(message), places))
    done = {header, *current, *filter(_holds_nothing, orphans)}
    rest = [entry for entry in entries if entry not in done]
    rest.sort(key=lambda entry: entry.is_obsolete or not entry.fields)
    write.replace_file(file, po.written(current + rest))


def _may_be_ours(entry: PoEntry) -> bool:
    """Whether `translate` manages this entry. It leaves all others unchanged."""
    has_our_context = "msgctxt" not in entry.fields or entry.text("msgctxt") == FIXED
    return has_our_context and bool(entry.text("msgid"))


def _holds_nothing(entry: PoEntry) -> bool:
    is_ours = all(map(_is_place, entry.comments)) and "msgstr" in entry.fields
    return is_ours and not entry.text("msgstr")


def _is_place(comment: str) -> bool:
    return comment.startswith("#.") and bool(PLACE.fullmatch(comment[2:].strip()))


def _placed(entry: PoEntry, places: list[str]) -> PoEntry:
    """Marks `entry` as current, and lists `places` after the translator's comments."""
    others = [line for line in entry.comments if not _is_place(line)]
    marked = (n for n, line in enumerate(others) if re.match("#[:,|~]", line))
    at = next(marked, len(others))
    others[at:at] = (f"#. {place}" for place in places[:_PLACES_SHOWN])
    entry.comments, entry.is_obsolete = others, False
    return entry


def _outdated(message: Message, candidates: dict[str, PoEntry]) -> PoEntry | None:
    """A fuzzy entry that reuses the translation of the most similar old text."""
    for text in difflib.get_close_matches(message.text, candidates, n=1, cutoff=0.5):
        old, entry = candidates[text], _new_entry(message)
        previous = PoEntry(fields={"msgid": old.fields["msgid"]}).lines()
        entry.comments = [
            *old.translator_comments,
            "#, fuzzy",
            *(f"#| {x}" for x in previous),
        ]
        entry.fields["msgstr"] = old.fields["msgstr"]
        return entry
    return None


def _new_entry(message: Message) -> PoEntry:
    context = {"msgctxt": [FIXED]} if message.is_fixed else {}
    return PoEntry(fields=context | {"msgid": po.quoted(message.text), "msgstr": [""]})


def _in_utf8(header: PoEntry) -> PoEntry:
    text = header.text("msgstr")
    if (declared := po.CHARSET.search(text)) and declared[0].lower() != "utf-8":
        header.fields["msgstr"] = po.quoted(po.CHARSET.sub("UTF-8", text))
    return header


def _new_header(language: Language, package: str) -> PoEntry:
    facts = {
        "Project-Id-Version": f"{package} reference",
        "PO-Revision-Date": f"{datetime.now(UTC):%Y-%m-%d %H:%M%z}",
        "Last-Translator": "",
        "Language": language.locale,
        "Language-Team": language.code,
        "Plural-Forms": get_plural(language.locale).plural_forms,
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=UTF-8",
        "Content-Transfer-Encoding": "8bit",
    }
    text = "".join(f"{name}: {value}\n" for name, value in facts.items())
    comments = [
        f"# The reference of {package}.",
        "# Keep `code`, $formulas$, {fields}, addresses and names as they are.",
    ]
    return PoEntry(comments, {"msgid": [""], "msgstr": po.quoted(text)})
