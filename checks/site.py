"""Builds our site in four languages and, given ../shared, TensorFlow's catalog.

No page may have a broken link, load from another host, or show a formula as its source.
In ours, a search for any page's name or title must give that page first.
Usage: python -m checks.site [FOLDER_OF_CATALOGS]
"""

import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

from opwright.codegen import pipeline
from opwright.codegen.settings import Settings
from opwright.codegen.site import preview

ROOT = Path(__file__).resolve().parents[1]
LANGUAGES = ("en", "he", "es", "fa")

_ADDRESS = re.compile(r'<(\w+)\s(?!rel="canonical")[^<>]*?\b(?:href|src)="([^"]*)"')
_ANCHOR = re.compile(r'<\w+\s(?:[^<>]*?\s)?id="([^"]*)"')
_RAW_TEX = re.compile(r'<code class="tex"[^>]*>([^<]*)|<m[iot]\w*>(\\[a-zA-Z]+)<')


def main() -> int:
    catalogs = Path(sys.argv[1] if sys.argv[1:] else ROOT.parent / "shared/catalogs")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        languages = [f"--lang={code}" for code in LANGUAGES]
        passed = builds(work / "ours", *languages, may_warn=False)
        passed = passed and searches(work / "ours")
        if not catalogs.is_dir():
            print(f"skipped TensorFlow's catalog: {catalogs} does not exist")
            return 0 if passed else 1
        tensorflow = catalogs.resolve() / "tensorflow"
        with tarfile.open(tensorflow / "api_defs.tar.gz") as archive:
            archive.extractall(work, filter="data")
        arguments = (tensorflow / "ops.pbtxt", "--api-defs", work / "base_api")
        passed &= builds(work / "tensorflow", *arguments, may_warn=True)
    return 0 if passed else 1


def builds(out: Path, *arguments: str | Path, may_warn: bool) -> bool:
    """Whether `opwright docs` succeeds, and gives a site with no fault."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "opwright", "docs", "--out", out, *arguments]
    done = subprocess.run(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)
    faults = list(faults_in(out))
    if done.returncode or (done.stderr and not may_warn):
        faults.insert(0, done.stderr or f"exit status {done.returncode}")
    for fault in faults[:50]:
        print(fault)
    pages, seconds = len(list(out.rglob("*.html"))), time.perf_counter() - started
    print(f"{out.name}: {pages:,} pages, {len(faults)} faults ({seconds:.0f} s)")
    return not faults


def searches(out: Path) -> bool:
    """Whether each name gives its page first, in each language."""
    from playwright.sync_api import sync_playwright

    from checks import browsers

    library = pipeline.load_library(Settings((ROOT / "opdefs",)))
    with sync_playwright() as playwright, preview.serving(out, 0, "en") as server:
        if not (browser := browsers.launch(playwright, "chromium")):
            print("skipped the search: there is no `chromium` on PATH")
            return True
        started, tab, faults = time.perf_counter(), browser.new_page(), []
        for code in LANGUAGES:
            tab.goto(f"{server.address}/{code}/index.html")
            faults += browsers.misses(tab, out / code, library)
    seconds = time.perf_counter() - started
    print(*faults[:50], f"search: {len(faults)} faults ({seconds:.0f} s)", sep="\n")
    return not faults


def faults_in(site: Path) -> Iterator[str]:
    """Each broken link, outside resource and unrendered formula."""

    @cache
    def anchors(file: str) -> set[str]:
        return set(map(unescape, _ANCHOR.findall(Path(file).read_text("utf-8"))))

    @cache
    def leads_somewhere(folder: Path, address: str) -> bool:
        path, _, anchor = map(unquote, address.partition("#"))
        file = os.path.normpath(folder / path)
        exists = Path(file).is_relative_to(site) and os.path.isfile(file)
        return exists and (not anchor or anchor in anchors(file))

    for page in sorted(site.rglob("*.html")):
        text, name = page.read_text("utf-8"), page.relative_to(site)
        for tag, written in set(_ADDRESS.findall(text)):
            address = unescape(written)
            if address.startswith("#"):
                address = page.name + address
            parts = urlsplit(address)
            if not (parts.scheme or parts.netloc):
                if not leads_somewhere(page.parent, address):
                    yield f"{name}: broken link to {address}"
            elif tag != "a" and parts.scheme != "data":
                yield f"{name}: loads {address}"
        for found in _RAW_TEX.finditer(text):
            yield f"{name}: unrendered TeX {found[1] or found[2]}"


if __name__ == "__main__":
    sys.exit(main())
