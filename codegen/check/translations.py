"""Finds the translations that a page would refuse."""

from __future__ import annotations

from collections.abc import Sequence

from opwright.codegen.findings import BadInput, Finding
from opwright.codegen.model.library import Library, Op
from opwright.codegen.settings import Settings
from opwright.codegen.translation import catalogs, messages


def bad_translations(
    settings: Settings, library: Library, ops: Sequence[Op] | None = None
) -> list[Finding]:
    """Checks every catalog's translations, or only those of `ops`."""
    only = None if ops is None else messages.library_messages(ops, (), settings)
    findings: list[Finding] = []
    for file in sorted(catalogs.locale_folder(settings).glob("[!.]*.[pP][oO]")):
        try:
            catalogs.translations_in(file, library.by_name, findings, only)
        except BadInput as error:
            findings += error.findings
    return findings
