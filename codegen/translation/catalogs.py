"""Reads `locale/<lang>.po`, and refuses translations that would damage the API."""

from __future__ import annotations

import io
import re
from collections.abc import Container, Iterator
from pathlib import Path

from babel.messages import Catalog, pofile
from babel.messages import Message as Entry

from opwright import opdefs
from opwright.codegen.files import read_text
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.settings import Settings
from opwright.codegen.targets.docs.prose import inline
from opwright.codegen.targets.docs.prose.voice import Message, Translation
from opwright.codegen.translation.languages import Language

FIXED = "page"  # the msgctxt of fixed text
MACHINE_MADE = "machine-translated"  # a comment, since every PO editor keeps those
BUILT_IN = Path(opdefs.__file__).parent / "locale"

_UNQUOTED = re.compile(r'^(?:msg\S++[ \t]*+|(?="))(?!".*"[ \t]*$)', re.MULTILINE)


def locale_folder(settings: Settings) -> Path:
    """Where a library keeps its catalogs: by default, among its definitions."""
    first = settings.definitions[0]
    return settings.locale or (first if first.is_dir() else first.parent) / "locale"


def catalog_file(folder: Path, language: Language) -> Path:
    return folder / f"{language.locale}.po"


def read_catalog(file: Path) -> Catalog:
    """The catalog in `file`, or an empty one if there is none. Raises `BadInput`."""
    if not file.exists():
        return Catalog()
    text = read_text(file)
    # Babel would take the line's last character for the quote, and drop it.
    if found := _UNQUOTED.search(text):
        place = Location(str(file), text.count("\n", 0, found.start()) + 1, 1)
        message = 'each line of a text must start and end with `"`'
        raise BadInput(Finding(place, Rule.BAD_CATALOG, message))
    try:
        return pofile.read_po(io.StringIO(text), abort_invalid=True)
    except pofile.PoFileError as error:
        place = Location(str(file), error.lineno + 1, 1)
        message = f"{str(error).rpartition(' on ')[0]}: {error.line!r:.60}"
    except (ValueError, LookupError) as error:  # from the header
        place, message = Location(str(file)), str(error)
    raise BadInput(Finding(place, Rule.BAD_CATALOG, message))


def message_in(entry: Entry) -> Message:
    return Message(str(entry.id), is_fixed=entry.context == FIXED)


def translations_in(
    file: Path,
    ops: Container[str],
    findings: list[Finding],
    only: Container[Message] | None = None,
) -> dict[Message, Translation]:
    """The entries that a page may show. Those that do damage go to `findings`."""
    usable = {}
    for entry in read_catalog(file):
        text = " ".join(entry.string.split()) if isinstance(entry.string, str) else ""
        message = message_in(entry)
        is_wanted = only is None or message in only
        if not (entry.id and text and is_wanted) or entry.fuzzy:
            continue
        if faults := " and ".join(_faults(message, text, ops)):
            place = Location(str(file), entry.lineno or 0, 1)
            cause = f"the translation {faults}, so the page shows the English text"
            findings.append(Finding(place, Rule.BAD_TRANSLATION, cause))
        else:
            is_machine_made = MACHINE_MADE in " ".join(entry.user_comments).lower()
            usable[message] = Translation(text, is_machine_made)
    return usable


def built_in_fixed_text(language: Language) -> dict[Message, Translation]:
    """The translations that every library gets."""
    found = translations_in(catalog_file(BUILT_IN, language), (), [])
    return {message: each for message, each in found.items() if message.is_fixed}


def load_translations(
    settings: Settings, language: Language, ops: Container[str], findings: list[Finding]
) -> dict[Message, Translation]:
    """All that a library's pages may show in `language`. Raises `BadInput`."""
    file = catalog_file(locale_folder(settings), language)
    return built_in_fixed_text(language) | translations_in(file, ops, findings)


def _faults(message: Message, text: str, ops: Container[str]) -> Iterator[str]:
    wanted = inline.untranslatable(message.text, () if message.is_fixed else ops)
    kept = inline.untranslatable(text)
    words = inline.names_in(text)
    if lost := wanted - (kept | words):
        yield f"loses {', '.join(lost)}"
    if added := [each for each in kept if each not in wanted and each not in words]:
        yield f"adds {', '.join(added)}"
