"""`opwright translate`: creates or updates a library's catalogs of translations."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opwright.codegen import pipeline
from opwright.codegen.cli import options, terminal
from opwright.codegen.files import real
from opwright.codegen.findings import Finding, choices
from opwright.codegen.model.library import Library
from opwright.codegen.settings import Settings
from opwright.codegen.targets.docs.introductions import introductions_of

if TYPE_CHECKING:
    from opwright.codegen.translation.languages import Language
    from opwright.codegen.translation.messages import Messages


def translate(
    lang: Annotated[
        list[str],
        typer.Option(
            metavar="CODE", help="A language, such as es. Repeat it for more."
        ),
    ],
    definitions: options.Definitions = None,
    api_defs: options.ApiDefs = None,
    op: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Add only this op's text. Repeat it for more."
        ),
    ] = None,
    keep_last: options.KeepLast = False,
) -> None:
    """Create or update locale/LANG.po, and report how much is translated."""
    from opwright.codegen.translation import catalogs, messages, update

    languages = options.languages_from(lang)
    if any(language.is_english for language in languages):
        message = "en is the language of the definitions; name another"
        raise typer.BadParameter(message, param_hint="--lang")
    definitions = options.whole_library(definitions)
    settings = options.reference_settings(definitions, api_defs, keep_last)
    library = pipeline.load_library(settings)
    for name in op or ():
        if name not in library.by_name:
            hint = choices(name, list(library.by_name), "the ops are")
            raise typer.BadParameter(
                f"no op is called {name!r}; {hint:.200}", param_hint="--op"
            )
    introductions = introductions_of(library)
    prose = messages.library_messages(library.ops, introductions, settings)
    ops = [library.by_name[name] for name in op or ()]
    chosen = messages.library_messages(ops, introductions, settings) if ops else prose
    templates = messages.fixed_messages(settings.templates)
    fixed = templates | messages.api_messages()
    for language in languages:
        file = catalogs.catalog_file(catalogs.locale_folder(settings), language)
        built_in = catalogs.built_in_fixed_text(language)
        # In a language that opwright ships, its own classes are for it to translate.
        is_theirs = built_in and real(file.parent) != real(catalogs.BUILT_IN)
        wanted = chosen.keys() | ((templates if is_theirs else fixed).keys() - built_in)
        update.update_catalog(
            file, language, settings.import_name, fixed | prose, wanted
        )
        _report(
            file, language, settings, library, {"prose": prose, "fixed text": fixed}
        )


def _report(
    file: Path,
    language: "Language",
    settings: Settings,
    library: Library,
    kinds: dict[str, "Messages"],
) -> None:
    from opwright.codegen.translation import catalogs

    refused: list[Finding] = []
    usable = catalogs.load_translations(settings, language, library.by_name, refused)
    terminal.report(refused)
    entries = catalogs.read_catalog(file)
    outdated = sum(e.is_fuzzy and not (e.is_header or e.is_obsolete) for e in entries)
    shares = []
    for kind, messages in kinds.items():
        done, total = len(messages.keys() & usable.keys()), len(messages)
        shares.append(f"{kind} {done:,} of {total:,} ({100 * done // (total or 1)}%)")
    print(
        f"{file}: {', '.join(shares)}; {outdated:,} outdated, {len(refused):,} refused"
    )
