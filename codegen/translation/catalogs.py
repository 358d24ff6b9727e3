"""Reads `locale/<lang>.po`, and refuses translations that alter code or names."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from pathlib import Path

from opwright import opdefs
from opwright.codegen.files import in_any_case
from opwright.codegen.findings import Finding, Location, Rule
from opwright.codegen.settings import Settings
from opwright.codegen.targets.docs.prose import inline
from opwright.codegen.targets.docs.prose.writer import Message, Translation
from opwright.codegen.translation import po
from opwright.codegen.translation.languages import Language

FIXED = "page"  # the msgctxt of fixed text
MACHINE_TRANSLATED = (
    "machine-translated"  # a comment, since every PO editor keeps those
)
BUILT_IN = Path(opdefs.__file__).parent / "locale"


def locale_folder(settings: Settings) -> Path:
    """Where a library keeps its catalogs: by default, among its definitions."""
    first = settings.definitions[0]
    return settings.locale or (first if first.is_dir() else first.parent) / "locale"


def catalog_file(folder: Path, language: Language) -> Path:
    return in_any_case(folder / f"{language.locale}.po")


def read_catalog(file: Path) -> list[po.PoEntry]:
    """The entries in `file`, or none if there is no such file. Raises `BadInput`."""
    return po.read(file) if os.path.lexists(file) else []


def message_in(entry: po.PoEntry) -> Message:
    return Message(entry.text("msgid"), is_fixed=entry.text("msgctxt") == FIXED)


def translations_in(
    file: Path,
    ops: Container[str],
    findings: list[Finding],
    only: Container[Message] | None = None,
) -> dict[Message, Translation]:
    """The usable translations. Those that alter code or names go to `findings`."""
    usable = {}
    for entry in read_catalog(file):
        text = " ".join(entry.text("msgstr").split())
        message = message_in(entry)
        is_wanted = only is None or message in only
        if (
            not (message.text and text and is_wanted)
            or entry.is_fuzzy
            or entry.is_obsolete
        ):
            continue
        if faults := " and ".join(_faults(message, text, ops)):
            place = Location(str(file), entry.line, 1)
            cause = f"the translation {faults}, so the page shows the English text"
            findings.append(Finding(place, Rule.BAD_TRANSLATION, cause))
        else:
            is_machine_translated = (
                MACHINE_TRANSLATED in " ".join(entry.translator_comments).lower()
            )
            usable[message] = Translation(text, is_machine_translated)
    return usable


def built_in_fixed_text(language: Language) -> dict[Message, Translation]:
    """opwright's own translations of the templates' text, which all libraries share."""
    found = translations_in(catalog_file(BUILT_IN, language), (), [])
    return {message: each for message, each in found.items() if message.is_fixed}


def load_translations(
    settings: Settings, language: Language, ops: Container[str], findings: list[Finding]
) -> dict[Message, Translation]:
    """The built-in translations and the library's own. Raises `BadInput`."""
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
