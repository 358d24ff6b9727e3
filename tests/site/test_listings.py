"""What other sites and tools read: inventories, `llms.txt` and sitemaps."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from tests.site.sample import LANGUAGES, put

pytest.importorskip("zensical")
from opwright.codegen.site import preview

URL = "https://example.org/my-l%C3%AFb/"
TARGETS = {
    "opwright.generated.math.SegmentSum": "math/SegmentSum.html",
    "opwright.generated.InplaceSub.create": "array/InplaceSub.html",
    "Zeros": "core/Zeros.html",
    "opwright.load_model": "python-api/opwright/index.html#owload_model",
    "opwright.Scope.with_name": "python-api/opwright/Scope.html#scopewithname",
}


def locations(file):
    return [each.text for each in ElementTree.parse(file).iterfind(".//{*}loc")]


def links_in(file):
    return set(
        re.findall(r'href="(http[^"]*)"', Path(file).read_text(encoding="utf-8"))
    )


def test_sitemaps_and_canonical_links_name_every_page(built):
    maps = locations(built.out / "sitemap.xml")
    assert maps == [f"{URL}{code}/sitemap.xml" for code in LANGUAGES]
    urls = locations(built.out / "he/sitemap.xml")
    files = {built.out / unquote(url.removeprefix(URL)): url for url in urls}
    assert set(files) == set(built.out.glob("he/**/*.html")) - {
        built.out / "he/404.html"
    }
    for file, url in files.items():
        assert f'<link rel="canonical" href="{url}">' in file.read_text(
            encoding="utf-8"
        )


def test_llms_txt_lists_every_op(built):
    text = (built.out / "llms.txt").read_text(encoding="utf-8")
    assert text.startswith("# opwright\n\n> ")
    links = re.findall(r"(?m)^- \[.*?\]\((.*?)\)", text)
    files = {built.out / link.removeprefix(URL) for link in links}
    assert all(map(Path.is_file, files))
    assert files > set(built.out.glob("en/[amo]*/[A-Z]*.html"))
    assert re.search(r"\[SegmentSum\].*: Sums the rows.*`tf.math.segment_sum`", text)
    assert re.search(r"\[Wide\].* Superseded by Rich\.", text)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["", "en/"])
def test_sphinx_links_to_an_op(folder, built):
    pytest.importorskip("sphinx")
    mapping = {"ops": (URL + folder, str(built.out / folder / "objects.inv"))}
    put(
        "conf.py",
        f"extensions = ['sphinx.ext.intersphinx']\nintersphinx_mapping = {mapping}",
    )
    roles = " ".join(f":py:obj:`{name}`" for name in TARGETS)
    put("index.rst", f"Title\n=====\n\n{roles} :class:`Zeros` :doc:`ops:docs/zebra`\n")
    subprocess.run([sys.executable, "-m", "sphinx", "-qnW", ".", "out"], check=True)
    wanted = {f"{URL}en/{path}" for path in (*TARGETS.values(), "docs/zebra.html")}
    assert wanted <= links_in("out/index.html")


@pytest.mark.slow
def test_mkdocstrings_links_to_an_op(built, monkeypatch):
    pytest.importorskip("mkdocstrings_handlers.python")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    put("docs/index.md", " ".join(f"[it][{name}]" for name in TARGETS))
    with preview.serving(built.out, 0, "en") as server:
        handlers = {"python": {"inventories": [f"{server.address}/objects.inv"]}}
        plugins = [{"mkdocstrings": {"handlers": handlers}}]
        put("mkdocs.yml", f"site_name: Theirs\nplugins: {plugins}")
        subprocess.run([sys.executable, "-m", "mkdocs", "build", "-s"], check=True)
    wanted = {f"{server.address}/en/{path}" for path in TARGETS.values()}
    assert wanted <= links_in("site/index.html")
