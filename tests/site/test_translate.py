"""`opwright translate`, and which translations a page accepts."""

from pathlib import Path

import pytest
from babel.messages import pofile

from opwright.codegen import pipeline
from opwright.codegen.settings import Settings
from opwright.codegen.targets.docs.prose.writer import Message, ProseWriter, Translation
from opwright.codegen.translation import catalogs, messages
from opwright.codegen.translation.languages import language_of
from tests.codegen.making import SCALE, op, quoted
from tests.site.sample import LANGUAGES, ROOT, TRANSLATED, put

PO = Path("ops/locale/es.po")
SUMMARY = "Multiplies by a factor."


@pytest.fixture(autouse=True)
def library(own_folder_and_cache):
    put("pyproject.toml", '[tool.opwright]\ndefinitions = ["ops"]\n')
    put("ops/a.pbtxt", SCALE)


def read_with_babel(file):
    with file.open("rb") as stream:
        return pofile.read_po(stream)


def entries(file=PO):
    return {entry.id: entry for entry in read_with_babel(file) if entry.id}


def fill_in(english, text):
    catalog = read_with_babel(PO)
    catalog[english].string = text
    catalog[english].user_comments = ["mine"]
    with PO.open("wb") as file:
        pofile.write_po(file, catalog)


def usable():
    return catalogs.translations_in(PO, (), [])


def test_a_catalog_holds_paragraphs_but_no_code(opwright):
    text = "One\nline.\n\n$$x^2$$\n\n```\ncode\n```\n\n- An item\n- `code`\n- MatMul"
    put(
        "ops/a.pbtxt",
        op("A", 'summary: "Is 100% `a`."', f"description: {quoted(text)}"),
    )
    outcome = opwright("translate", "--lang", "es")
    assert list(entries()) == ["Is 100% `a`.", "One line.", "An item"]
    assert "prose 0 of 3 (0%)" in outcome.out
    assert "format" not in PO.read_text(encoding="utf-8")


def test_updating_keeps_translations_and_changes_nothing_twice(opwright):
    opwright("translate", "--lang", "es")
    fill_in(SUMMARY, "Multiplica por un factor.")
    assert "prose 1 of 2 (50%)" in opwright("translate", "--lang", "es").out
    assert entries()[SUMMARY].user_comments == ["mine"]
    before = PO.read_bytes()
    PO.write_bytes(b"\xef\xbb\xbf" + before.replace(b"\n", b"\r\n"))
    put("ops/a.pbtxt", SCALE.replace("Two lines\nof", "Two\nlines of"))
    opwright("translate", "--lang", "es")
    assert PO.read_bytes() == before


def test_an_outdated_translation_is_kept_but_not_shown(opwright):
    opwright("translate", "--lang", "es")
    fill_in(SUMMARY, "Multiplica por un factor.")
    put("ops/a.pbtxt", SCALE.replace("a factor", "one factor"))
    assert "1 outdated" in opwright("translate", "--lang", "es").out
    assert entries()["Multiplies by one factor."].string == "Multiplica por un factor."
    assert usable() == {}
    for text in (op("Other"), op("Other"), SCALE):
        put("ops/a.pbtxt", text)
        opwright("translate", "--lang", "es")
    assert usable() == {Message(SUMMARY): ("Multiplica por un factor.", False)}


def test_only_the_ops_named_are_added(opwright):
    put("ops/b.pbtxt", op("B", 'summary: "Bees."'))
    assert "0 of 3" in opwright("translate", "--lang", "es", "--op", "B").out
    assert list(entries()) == ["Bees."]


def test_a_new_language_gets_the_fixed_text_of_all_templates(opwright):
    put("pyproject.toml", '[tool.opwright]\ndefinitions = "ops"\ntemplates = "t"')
    put("t/docs/op.md.jinja", '{{ _("Ours, by {who}", who="us") }}')
    opwright("translate", "--lang", "pt-br", "--lang", "es")
    assert {"Inputs", "Ours, by {who}"} < set(entries(PO.with_stem("pt_BR")))
    assert [e.id for e in entries().values() if e.context] == ["Ours, by {who}"]


@pytest.mark.parametrize(
    "more", [[], ["--lang=en"], ["--lang=../x"], ["--lang=zz"], ["--lang=es", "--op=X"]]
)
def test_bad_usage(more, opwright):
    assert opwright("translate", *more).status == 2
    assert not PO.parent.exists()


@pytest.mark.parametrize(
    ("data", "finding"),
    [
        (b'msgid "a"\nmsgstr "b"\n\nwhat\n', "es.po:4:1: BAD_CATALOG"),
        (b'msgid "a"\nmsgstr "b\n', "es.po:2:1: BAD_CATALOG"),
        (b'msgid "a"\n\nmsgid "b"\nmsgstr "c"\n', "es.po:3:1: BAD_CATALOG"),
        (b'msgid "a"\nmsgstr "b"\nmsgid "c"\n', "es.po:3:1: BAD_CATALOG"),
        (b'msgid\nmsgstr "b"\n', "es.po:1:1: BAD_CATALOG"),
        (b'msgid "a"\nmsgstr "\xf1"\n', "es.po:2:1: BAD_ENCODING"),
    ],
)
def test_a_damaged_catalog_is_reported_and_left_alone(data, finding, opwright):
    PO.parent.mkdir()
    PO.write_bytes(data)
    outcome = opwright("translate", "--lang", "es")
    assert outcome.status == 1 and finding in outcome.err
    assert finding in opwright("check").out
    assert PO.read_bytes() == data


ENGLISH = r"Like Scale, gives `int` $\prod x$ of num_rows, as [here](https://a.org/b)."
SPANISH = r"Como Scale, da `int` $\prod x$ de num_rows, como [aquí](https://a.org/b)."


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("", "", None),
        ("Como Scale", "בScale", None),
        ("`int`", "`En t`", "loses `int` and adds `En t`"),
        ("`int`", "int", "loses `int`"),
        (r"\prod ", "", r"loses $\prod x$ and adds $x$"),
        ("Scale", "Escala", "loses Scale"),
        ("num_rows", "num_filas", "loses num_rows"),
        ("a.org", "c.org", "loses (https://a.org/b) and adds (https://c.org/b)"),
        ("Como", "https://c.org Como", "adds https://c.org"),
    ],
)
def test_check_reports_what_a_translation_damages(old, new, fault, opwright):
    put("ops/b.pbtxt", op("B", f"summary: {quoted(ENGLISH)}"))
    opwright("translate", "--lang", "es")
    fill_in(ENGLISH, SPANISH.replace(old, new))
    lines = [x for x in opwright("check").out.split("\n") if "BAD_TRANSLATION" in x]
    shown = catalogs.translations_in(PO, ["Scale"], [])
    if fault is None:
        assert not lines and Message(ENGLISH) in shown
    else:
        assert len(lines) == 1 and f"the translation {fault}, so" in lines[0]
        assert not shown
        assert "BAD_TRANSLATION" in opwright("check", "B").out
        assert "BAD_TRANSLATION" not in opwright("check", "Scale").out


def test_a_page_falls_back_paragraph_by_paragraph():
    spanish = {Message("Use Sum here."): Translation("# Sum, <b>aquí", True)}
    writer = ProseWriter({"Sum": "Sum.md"}, translations=spanish)
    assert writer.prose("- Use Sum\n  here.\n- Not this.\n\n`x`").split("\n") == [
        r"- \# [Sum](Sum.md), &lt;b>aquí",
        '- <span class="untranslated" lang="en" dir="ltr">Not this.</span>',
        "",
        "`x`",
    ]
    assert writer.notices == {"machine", "english"}


@pytest.mark.parametrize("code", LANGUAGES[1:])
def test_what_we_ship_is_complete_and_labelled(code):
    files = tuple(ROOT / f"opdefs/{family}.pbtxt" for family in TRANSLATED.values())
    settings = Settings(definitions=files, locale=catalogs.BUILT_IN)
    library = pipeline.load_library(settings)
    refused = []
    have = catalogs.load_translations(
        settings, language_of(code), library.by_name, refused
    )
    ops = [library.by_name[name] for name in TRANSLATED]
    wanted = messages.fixed_messages() | messages.library_messages(ops, (), settings)
    assert not refused
    assert [each.text for each in wanted if each not in have] == []
    assert all(each.is_machine_translated for each in have.values())
