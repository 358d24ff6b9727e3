"""Builds a site in every language, and only then replaces the previous one."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from opwright.codegen import pipeline
from opwright.codegen.findings import BadInput, Finding, Location, Rule, in_order
from opwright.codegen.model.library import Library
from opwright.codegen.settings import Settings
from opwright.codegen.site import publish, search, theme
from opwright.codegen.site.manual import read_manual
from opwright.codegen.site.provenance import provenances
from opwright.codegen.site.staging import Content, ZensicalProject
from opwright.codegen.targets.docs import bad_formulas
from opwright.codegen.targets.docs.files import ReferenceFiles
from opwright.codegen.targets.docs.pages import Status
from opwright.codegen.translation.catalogs import load_translations
from opwright.codegen.translation.languages import Language

_ZENSICAL = (sys.executable, "-P", "-m", "zensical", "build", "--config-file")


def build_site(
    library: Library, settings: Settings, languages: Sequence[Language], out: Path
) -> tuple[Finding, ...]:
    """Writes `out/<code>/` for each language. Returns warnings; raises `BadInput`."""
    warnings: list[Finding] = []
    try:
        publish.require_replaceable(out, [language.code for language in languages])
        content = _gather(library, settings, languages, warnings)
        warnings += (each for op in library.ops for each in bad_formulas.in_op(op))
        warnings += bad_formulas.in_other_pages(library, settings)
        with (
            TemporaryDirectory(prefix="opwright-site-") as scratch,
            ThreadPoolExecutor(os.cpu_count()) as builders,
        ):
            builds = {}
            for language in languages:
                project = ZensicalProject(content, language, Path(scratch)).write()
                builds[language.code] = builders.submit(_run_zensical, project, out)
            sites = {code: each.result() for code, each in builds.items()}
            for site in sites.values():
                search.add_names(site, library, settings.import_name, content.manual)
            publish.publish(sites, out)
    except OSError as error:
        cause = error.strerror or str(error)
        raise BadInput(Finding(Location(str(out)), Rule.UNWRITABLE, cause)) from None
    warnings += content.manual.warnings
    return in_order(replace(each, warning=True) for each in warnings)


def _gather(
    library: Library,
    settings: Settings,
    languages: Sequence[Language],
    warnings: list[Finding],
) -> Content:
    return Content(
        library=library,
        settings=settings,
        files=ReferenceFiles(
            library, settings, _statuses(library, settings, warnings), is_site=True
        ),
        provenances=provenances(library, settings),
        manual=read_manual(settings),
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


def _run_zensical(configuration: Path, out: Path) -> Path:
    """Builds one language, in a subprocess because Zensical's settings are global."""
    done = subprocess.run(
        [*_ZENSICAL, configuration], capture_output=True, text=True, errors="replace"
    )
    built = configuration.with_name(theme.BUILT)
    if done.returncode or not (built / "index.html").is_file():
        cause = (done.stderr or done.stdout).strip().rpartition("\n")[2]
        message = f"Zensical failed, and the previous site stays: {cause}"
        raise BadInput(Finding(Location(str(out)), Rule.SITE_FAILED, message))
    return built
