"""Drives the Chromium and the Firefox that are on PATH, and tries a site's search."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from html import unescape
from pathlib import Path

from playwright.sync_api import Browser, Page, Playwright

from opwright.codegen.model.library import Library
from opwright.codegen.model.names import snake_case

PROGRAMS = {"chromium": ("chromium",), "firefox": ("firefox-esr", "firefox")}

# Asks as the search dialog does, which would take a tenth of a second for each query.
_FIRST_RESULTS = """async (queries) => {
  const index = await (await fetch("search.json")).json();
  const worker = new Worker(JSON.parse(__config.textContent).search);
  const ask = (type, data) => new Promise((resolve, reject) => {
    worker.onmessage = (event) => resolve(event.data.data);
    worker.onerror = (event) => reject(event.message);
    worker.postMessage({ type, data });
  });
  const filter = {
    input: { type: "operator", data: { operator: "and", operands: [] } },
    aggregation: { input: [] },
  };
  await ask(0, index);
  const found = [];
  for (const input of queries) {
    const [first] = (await ask(2, { input, filter })).items;
    found.push(first ? index.items[first.id].location || "index.html" : "nothing");
  }
  return found;
}"""


def launch(playwright: Playwright, name: str) -> Browser | None:
    """The browser, if it is installed."""
    program = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    if not program:
        return None
    if name == "firefox":
        return playwright.firefox.launch(
            channel="moz-firefox",  # a build that Playwright has not patched
            executable_path=program,
            # As for a reader; automation would let files on the disk read each other.
            firefox_user_prefs={"security.fileuri.strict_origin_policy": True},
        )
    return playwright.chromium.launch(executable_path=program)


def misses(tab: Page, site: Path, library: Library) -> Iterator[str]:
    """Each name or title that does not give its page first. `tab` shows the index."""
    titles = [
        (unescape(re.sub("<[^>]*>", "", title)), page.relative_to(site).as_posix())
        for page in site.rglob("*.html")
        if page.name != "404.html"
        for title in re.findall("<h1.*?>(.*)</h1>", page.read_text("utf-8"))
    ]
    counts = Counter(title for title, _ in titles)  # two modules may share a class name
    wanted = {title: page for title, page in titles if counts[title] == 1}
    for op in library.ops:
        names = (op.name, snake_case(op.name), f"{op.class_name}.create")
        for name in (*names, *(f"ops.{method}" for method in op.methods)):
            wanted[name] = op.page.removesuffix(".md") + ".html"
    found = tab.evaluate(_FIRST_RESULTS, list(wanted))
    for (query, page), first in zip(wanted.items(), found, strict=True):
        if first != page:
            yield f"{site.name}: a search for {query!r} gives {first} before {page}"
