"""Builds a site in every language, and only then replaces the previous one."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from opwright.codegen import pipeline
from opwright.codegen.findings import BadInput, Finding, Location, Rule, in_order
from opwright.codegen.model.library import Library
from opwright.codegen.settings import Settings
from opwright.codegen.site import crosslinks, listings, publish, theme
from opwright.codegen.site.manual import read_manual
from opwright.codegen.site.provenance import provenances
from opwright.codegen.site.staging import Content, ZensicalProject
from opwright.codegen.targets.docs import bad_formulas
from opwright.codegen.targets.docs.files import ReferenceFiles
from opwright.codegen.targets.docs.pages import Status
from opwright.codegen.translation.catalogs import load_translations
from opwright.codegen.translation.languages import Language

_ZENSICAL = (sys.executable, "-P", "-m", "zensical", "build", "--config-file")
_REDIRECT = """\
<!doctype html><!-- {mark} -->
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={code}/index.html">
<title>{code}</title>
<a href="{code}/index.html">{code}</a>
"""


def build_site(
    library: Library, settings: Settings, languages: Sequence[Language], out: Path
) -> tuple[Finding, ...]:
    """Writes `out/<code>/` for each language. Returns warnings; raises `BadInput`."""
    warnings: list[Finding] = []
    try:
        publish.require_replaceable(out, [language.code for language in languages])
        content = gather(library, settings, languages, warnings)
        warnings += (each for op in library.ops for each in bad_formulas.in_op(op))
        warnings += bad_formulas.in_other_pages(library, settings)
        with (
            TemporaryDirectory(prefix="opwright-site-") as temporary,
            ThreadPoolExecutor(os.cpu_count()) as builders,
        ):
            builds = {}
            for language in languages:
                project = ZensicalProject(content, language, Path(temporary))
                configuration = project.write()
                files = project.index.files() | _listings(content, language.code, "")
                builds[language.code] = builders.submit(
                    _run_zensical, configuration, files, out
                )
            sites = {code: each.result() for code, each in builds.items()}
            publish.publish(sites, out, _root_files(content, sites))
    except OSError as error:
        cause = error.strerror or str(error)
        raise BadInput(Finding(Location(str(out)), Rule.UNWRITABLE, cause)) from None
    warnings += content.manual.warnings
    return in_order(replace(each, warning=True) for each in warnings)


def gather(
    library: Library,
    settings: Settings,
    languages: Sequence[Language],
    warnings: list[Finding],
) -> Content:
    """Reads all that the pages are made from. Raises `BadInput`."""
    manual, statuses = read_manual(settings), _statuses(library, settings, warnings)
    return Content(
        library=library,
        settings=settings,
        files=ReferenceFiles(library, settings, statuses, crosslinks.uses_in(manual)),
        provenances=provenances(library, settings),
        manual=manual,
        languages={
            language: (
                None
                if language.is_english
                else load_translations(settings, language, library.by_name, warnings)
            )
            for language in languages
        },
    )


def _statuses(
    library: Library, settings: Settings, warnings: list[Finding]
) -> dict[str, Status]:
    """Which ops have a kernel and a gradient, even if `coverage` is off."""
    try:
        return pipeline.statuses_of(library, replace(settings, coverage=True))
    except BadInput as error:
        if settings.coverage:
            raise
        warnings += error.findings
        return {}


def _listings(content: Content, code: str, base: str) -> dict[str, bytes]:
    """The listings of one language. `base` is the path from them to its pages."""
    site = content.library, content.settings, content.manual
    url = listings.url_of(content.settings, code)
    return {
        "objects.inv": listings.inventory(*site, base),
        "llms.txt": listings.llms_txt(*site, url or base),
    }


def _root_files(content: Content, sites: Mapping[str, Path]) -> dict[str, bytes | None]:
    """What hosts and tools look for at the root of a site, from its first language."""
    first, settings = next(iter(sites)), content.settings
    not_found = (sites[first] / "404.html").read_bytes()
    return {
        **_listings(content, first, f"{first}/"),
        "index.html": _REDIRECT.format(code=first, mark=listings.MARK).encode(),
        "404.html": not_found.replace(
            b'="index.html', f'="{first}/index.html'.encode()
        ),
        "sitemap.xml": (
            listings.sitemap_index(settings, sites) if settings.site_url else None
        ),
    }


def _run_zensical(configuration: Path, files: Mapping[str, bytes], out: Path) -> Path:
    """Builds one language and adds `files`. Returns the folder of the result.

    Zensical runs in a subprocess, because its settings are global.
    """
    done = subprocess.run(
        [*_ZENSICAL, configuration], capture_output=True, text=True, errors="replace"
    )
    built = configuration.with_name(theme.BUILT)
    if done.returncode or not (built / "index.html").is_file():
        cause = (done.stderr or done.stdout).strip().rpartition("\n")[2]
        message = f"Zensical failed, and the previous site stays: {cause}"
        raise BadInput(Finding(Location(str(out)), Rule.SITE_FAILED, message))
    for name, data in files.items():
        (built / name).write_bytes(data)
    if b"<loc>" not in (built / "sitemap.xml").read_bytes():  # there is no `site-url`
        for sitemap in built.glob("sitemap.xml*"):
            sitemap.unlink()
    return built
