"""Zensical's configuration, and our additions to its theme."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import Any

from zensical.config import get_builtin_theme_dir

from opwright import templates
from opwright.codegen.settings import Settings
from opwright.codegen.site.listings import url_of
from opwright.codegen.translation.languages import Language

PAGES = "pages"
BUILT = "built"
_THEME = "theme"


def configuration(
    settings: Settings,
    language: Language,
    languages: Sequence[Language],
    words: Mapping[str, str],
) -> dict[str, Any]:
    """Zensical's configuration, except for the navigation menu."""
    return {
        "site_name": settings.import_name.removesuffix(".generated"),
        "site_url": url_of(settings, language.code) or None,
        "docs_dir": PAGES,
        "site_dir": BUILT,
        "theme": {
            "custom_dir": _THEME,
            "language": language.code,
            "direction": language.direction,
            "font": False,  # its fonts are on another host
            "features": ["content.code.copy", "navigation.indexes", "navigation.prune"],
            "palette": [
                _palette("light", "default", "lucide/moon", words["dark"]),
                _palette("dark", "slate", "lucide/sun", words["light"]),
            ],
        },
        "plugins": ["search", "offline"],
        "markdown_extensions": [f"{__package__}.extension:PageExtension"],
        "validation": False,  # `extension` leaves no link to a missing page
        "extra_css": ["assets/opwright.css"],
        "extra_javascript": ["assets/search-dialog.js", "assets/menus.js"],
        "extra": {
            "words": dict(words),
            "license": settings.license,
            "language": language.code,
            "languages": [asdict(each) for each in languages],
        },
    }


def install(project: Path, language: Language) -> None:
    """Puts our part of the theme into a Zensical project."""
    ours, theirs = project / _THEME, Path(get_builtin_theme_dir())
    source = Path(templates.__file__).parent / "docs" / "theme"
    for file in filter(Path.is_file, source.rglob("*")):
        target = ours / file.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)  # not its mode: an install may be read-only
    _replace_search_worker(ours, theirs)
    _add_language(language.code, ours, theirs)


def _replace_search_worker(ours: Path, theirs: Path) -> None:
    (worker,) = theirs.glob("assets/javascripts/workers/search.*.js")
    place = ours / worker.relative_to(theirs)
    place.parent.mkdir(parents=True)
    code = json.dumps((ours / "search-worker.js").replace(place).read_text("utf-8"))
    script = ours / "assets" / "offline-search.js"
    text = script.read_text("utf-8").replace('"SEARCH_WORKER"', code)
    script.write_text(text, "utf-8")


def _add_language(code: str, ours: Path, theirs: Path) -> None:
    """Copies the theme's closest language file; the theme fails without one."""
    folder = Path("partials", "languages")
    files = (theirs / folder / f"{c}.html" for c in (code, code.split("-")[0], "en"))
    text = next(filter(Path.is_file, files)).read_text("utf-8")
    text = re.sub(r'"language": "[^"]*"', f'"language": "{code}"', text)
    (ours / folder).mkdir()
    (ours / folder / f"{code}.html").write_text(text, "utf-8")


def _palette(preference: str, scheme: str, icon: str, label: str) -> dict[str, Any]:
    return {
        "media": f"(prefers-color-scheme: {preference})",
        "scheme": scheme,
        "toggle": {"icon": icon, "name": escape(label)},
    }
