"""Brings a catalog up to date with a library, and loses no translation."""

from __future__ import annotations

import difflib
import io
from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from babel.messages import Catalog, pofile
from babel.messages import Message as Entry

from opwright.codegen.output import write
from opwright.codegen.targets.docs.prose.voice import Message
from opwright.codegen.translation.catalogs import FIXED, message_in, read_catalog
from opwright.codegen.translation.languages import Language
from opwright.codegen.translation.messages import Messages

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
    catalog = read_catalog(file) if file.exists() else _new_catalog(language, package)
    entries = [*catalog.obsolete.values(), *(entry for entry in catalog if entry.id)]
    known = {message_in(entry): entry for entry in entries}
    orphans = [e for key, e in known.items() if key not in messages and e.string]
    by_place: dict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in orphans:
        for place in entry.auto_comments:
            by_place[place][str(entry.id)] = entry

    for entry in entries:
        catalog.delete(entry.id, entry.context)
    for message, places in messages.items():
        found = known.get(message) or _outdated(message, by_place[places[0]])
        if found or message in wanted:
            entry = found or Entry(message.text, "", context=_context(message))
            entry.auto_comments = places[:_PLACES_SHOWN]
            # Babel guesses these from any `%` or brace, and editors then enforce them.
            entry.flags -= {"python-format", "python-brace-format"}
            catalog[entry.id] = entry
    catalog.obsolete = {repr(message_in(entry)): entry for entry in orphans}
    catalog.charset = "utf-8"
    data = io.BytesIO()
    pofile.write_po(data, catalog, width=88, include_previous=True)
    write.replace_file(file, data.getvalue().decode().rstrip("\n") + "\n")


def _outdated(message: Message, candidates: dict[str, Entry]) -> Entry | None:
    """A fuzzy entry, from the most similar text that used to stand in this place."""
    for text in difflib.get_close_matches(message.text, candidates, n=1, cutoff=0.5):
        return Entry(
            message.text,
            candidates[text].string,
            flags=["fuzzy"],
            user_comments=candidates[text].user_comments,
            previous_id=[text],
            context=_context(message),
        )
    return None


def _context(message: Message) -> str | None:
    return FIXED if message.is_fixed else None


def _new_catalog(language: Language, package: str) -> Catalog:
    catalog = Catalog(
        language.locale,
        header_comment=(
            f"# The reference of {package}.\n"
            "# Keep `code`, $formulas$, {fields}, addresses and names as they are."
        ),
        project=package,
        version="reference",
        fuzzy=False,
    )
    catalog.revision_date = catalog.creation_date
    catalog.msgid_bugs_address = catalog.last_translator = ""
    catalog.language_team = language.code
    return catalog
