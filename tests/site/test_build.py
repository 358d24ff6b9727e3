"""`opwright docs`: what it writes, and what it leaves alone."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from checks.site import faults_in
from opwright.codegen import pipeline
from opwright.codegen.findings import BadInput
from opwright.codegen.settings import Settings
from tests.codegen.making import SCALE, contents, op
from tests.site.sample import LANGUAGES, article, git, put, text_of

pytest.importorskip("zensical")
from opwright.codegen.site import build, publish
from opwright.codegen.site.manual import read_manual
from opwright.codegen.site.provenance import provenances


def test_no_link_is_broken_and_nothing_is_loaded_from_elsewhere(built):
    assert sorted(each.name for each in built.out.iterdir()) == sorted(
        [*LANGUAGES, "index.html", "404.html", "objects.inv", "llms.txt", "sitemap.xml"]
    )
    assert list(faults_in(built.out)) == []


def test_comments_and_the_bodies_of_functions_are_not_published(built):
    for file in filter(Path.is_file, built.out.rglob("*")):
        assert not re.search(rb"private note|private_recipe", file.read_bytes()), file
    page = article(built.out / "en/odd/Blend.html")
    assert 'attr { name: "share" type: "' in text_of(page)
    assert 'href="https://example.org/tree/opdefs/odd/secretive.py#L' in page


def test_the_link_check_can_fail(tmp_path):
    put("a.html", '<a id="x" href="#x"><a href="#y"><a href="b"><img src="//c.org/d">')
    assert sorted(faults_in(tmp_path)) == [
        "a.html: broken link to a.html#y",
        "a.html: broken link to b",
        "a.html: loads //c.org/d",
    ]


def test_a_page_says_where_its_op_comes_from(built):
    file = built.out / "en/array/InplaceSub.html"
    text, whole = text_of(article(file)), file.read_text(encoding="utf-8")
    assert "Kernel Gradient yes yes" in text
    assert "Library version: 3.1.4. Last changed on 2021-03-04." in text
    assert re.search(r'The definition op \{ name: "InplaceSub" .* END \}$', text)
    assert 'href="https://example.org/tree/opdefs/array/inplace.pbtxt#L' in whole
    assert "title=InplaceSub&amp;kind=docs" in whole
    assert "Licence: MIT <b> Report a problem with InplaceSub" in text_of(whole)


@pytest.mark.parametrize("code", LANGUAGES[1:])
def test_a_translated_page_keeps_all_code_and_formulas(code, built):
    english, translated = (
        article(built.out / each / "math/UnsortedSegmentProd.html")
        for each in ("en", code)
    )
    verbatim = re.compile(r"(?s)<code.*?</code>|<math.*?</math>")
    assert sorted(verbatim.findall(translated)) == sorted(verbatim.findall(english))
    assert "∏" in translated and "Multiplies" not in verbatim.sub("", translated)
    assert 'class="machine"' in translated and "untranslated" not in translated
    other = article(built.out / code / "math/SegmentSum.html")
    assert 'class="english"' in other and 'lang="en" dir="ltr">Sums the' in other


def test_an_op_is_one_search_result(built):
    index = json.loads((built.out / "en/search.json").read_text(encoding="utf-8"))
    places = [each["location"] for each in index["items"]]
    assert len([each for each in places if "InplaceSub.html" in each]) == 1


def test_the_manual(built):
    file = built.out / "he/docs/ant.html"
    links = re.findall(r'<a(?: href="([^"]*)")?>(op|file|gone)<', article(file))
    assert "op file gone" in text_of(article(file))
    assert links == [
        ("../odd/Old.html", "op"),
        ("https://example.org/tree/pyproject.toml", "file"),
    ]
    assert re.search("Zebra .* ?Ant <T>", text_of(file.read_text(encoding="utf-8")))
    assert '<img src="image-0.svg"' in article(file.with_stem("zebra"))
    assert built.warnings.splitlines() == [
        f"{Path('manual/ant.md')}:5:1: warning: BROKEN_LINK: gone.md does not exist, "
        "so the site shows no link"
    ]


@pytest.mark.slow
def test_any_library_gets_the_fixed_text_and_any_language_builds(opwright):
    put("a.pbtxt", SCALE)
    put("locale/es.po", 'msgid "Multiplies by a factor."\nmsgstr "Por `k`."\n')
    outcome = opwright("docs", "a.pbtxt", "--lang", "es", "--lang", "yi")
    assert outcome.status == 0 and "warning: BAD_TRANSLATION" in outcome.err
    text = text_of(article(Path("site/es/core/Scale.html")))
    assert not list(Path("site").rglob("sitemap*")), "there is no site-url"
    assert "](es/core/Scale.html)" in Path("site/llms.txt").read_text(encoding="utf-8")
    assert list(faults_in(Path("site").resolve())) == []
    assert "Entradas" in text and "Multiplies by a factor. Two" in text
    yiddish = Path("site/yi/core/Scale.html").read_text(encoding="utf-8")
    assert '<html lang="yi"' in yiddish and '<body dir="rtl"' in yiddish


def test_a_failed_build_leaves_the_previous_site(opwright, monkeypatch):
    put("a.pbtxt", SCALE)
    put("site/en/.opwright-site", "")
    put("site/en/index.html", "previous")
    before = contents("site")
    monkeypatch.setattr(build, "_ZENSICAL", (sys.executable, "-c", "exit('Broken')"))
    outcome = opwright("docs", "a.pbtxt")
    assert outcome.status == 1 and re.search("SITE_FAILED: .*Broken", outcome.err)
    put("a.pbtxt", "op {")
    assert opwright("docs", "a.pbtxt").status == 1
    assert contents("site") == before


def test_languages_are_replaced_together_or_not_at_all(monkeypatch):
    def sites(text):
        for code in ("en", "he"):
            put(f"new/{code}/{text}.html", text)
        return {code: Path("new", code) for code in ("en", "he")}

    put("out/index.html", "mine")
    publish.publish(sites("first"), Path("out"), {"index.html": b"ours"})
    publish.publish(sites("second"), Path("out"), {"index.html": None})
    before = contents("out")
    assert before["index.html"] == b"mine" and "en/first.html" not in before
    move = shutil.move

    def fail_on_the_last(source, target):
        if target.parts[-2:] == ("he", "third.html"):
            raise OSError("in use")
        return move(source, target)

    monkeypatch.setattr(shutil, "move", fail_on_the_last)
    with pytest.raises(OSError, match="in use"):
        publish.publish(sites("third"), Path("out"), {})
    assert contents("out") == before


def republish(*names):
    for name in names:
        put(f"new/{name}", "a page")
    publish.publish({"en": Path("new")}, Path("out"), {})
    return set(contents("out/en")) - {".opwright-site"}


def test_only_files_that_we_wrote_are_removed():
    Path("out").mkdir()
    Path("hosted").mkdir()
    Path("out/en").symlink_to("../hosted")
    republish("a.html", "old/b.html", "gone/c.html")
    mine = {"CNAME", ".nojekyll", ".git/HEAD", "old/mine.html"}
    for name in mine:
        put(f"out/en/{name}", "mine")
    assert republish("a.html") == {"a.html", *mine}
    assert Path("out/en").is_symlink() and not Path("hosted/gone").exists()
    with pytest.raises(BadInput, match=r"mine\.html: FOREIGN_FILE"):
        republish("b.html", "old/mine.html")
    assert contents("hosted")["old/mine.html"] == b"mine"


def test_a_manual_follows_links_and_takes_any_case():
    put("manual/index.md", "[a](more/A.MD)")
    put("elsewhere/A.MD", "# A")
    Path("manual/more").symlink_to("../elsewhere")
    index, other = read_manual(Settings(manual=Path("manual"))).pages
    assert (index.addresses, other.path) == (
        {"more/A.MD": "more/A.md"},
        "docs/more/A.md",
    )


def test_a_folder_of_the_users_is_never_replaced(opwright):
    put("a.pbtxt", SCALE)
    put("site/en/notes.txt", "mine")
    outcome = opwright("docs", "a.pbtxt")
    assert outcome.status == 1 and "FOREIGN_FILE" in outcome.err
    assert contents("site") == {"en/notes.txt": b"mine"}


def test_without_the_extra_it_says_how_to_install_it(opwright, monkeypatch):
    put("a.pbtxt", SCALE)
    monkeypatch.setitem(sys.modules, "zensical", None)
    outcome = opwright("docs", "a.pbtxt")
    assert outcome.status == 1 and 'pip install ".[docs]"' in outcome.err


def test_the_date_is_that_of_the_ops_own_lines():
    def dates(folder="."):
        settings = Settings(definitions=(Path(folder, "a.pbtxt"),))
        found = provenances(pipeline.load_library(settings), settings)
        return [found[name].changed for name in sorted(found)]

    put("a.pbtxt", SCALE + op("Tail"))
    assert dates() == ["", ""]
    git(".", "init")
    git(".", "add", ".")
    git(".", "commit", "-m", "Start", day="2020-01-02")
    put("a.pbtxt", SCALE.replace("Two", "Three") + op("Tail"))
    assert dates() == ["", "2020-01-02"]
    git(".", "commit", "-am", "Change", day="2022-05-06")
    assert dates() == ["2022-05-06", "2020-01-02"]
    git(".", "clone", "--depth=1", Path.cwd().as_uri(), "shallow")
    assert dates("shallow") == ["", ""]
