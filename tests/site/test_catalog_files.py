"""Whatever gettext accepts comes through `opwright translate` whole."""

import shutil
import subprocess
from pathlib import Path

import pytest

from opwright.codegen.translation import catalogs
from tests.codegen.making import SCALE
from tests.site.sample import put

PO = Path("locale/es.po")
HEADER = r"""# Mine.
msgid ""
msgstr ""
"Project-Id-Version: mine 1\n"
"PO-Revision-Date: 2024-01-02 03:04+0100\n"
"Last-Translator: Someone <someone@example.org>\n"
"Language-Team: none\n"
"Language: es\n"
"MIME-Version: 1.0\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Content-Transfer-Encoding: 8bit\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"
"X-Generator: An editor\n"
"""
CATALOG = HEADER + r"""
#no space
#. A note on the source.
#. Scale: summary
#: a.pbtxt:3
#, no-wrap
#| msgid "Multiplies."
msgid "Multiplies by "
"a factor."
msgstr "Multiplicación."

#. Scale: description
#, fuzzy
#| msgid ""
#| "Two lines."
msgid "Two lines of prose."
msgstr "Dos\t\"líneas\"."

msgctxt "menu"
msgid "Multiplies."
msgstr "Otro."

msgid "One op"
msgid_plural "Many ops"
msgstr[0] "Una"
msgstr[1] "Muchas"

# Once right.
#, fuzzy
#~| msgid "Older"
#~ msgid "Old"
#~ msgstr ""
#~ "Viejo"

# The end.
"""


@pytest.fixture
def translate(opwright):
    put("a.pbtxt", SCALE)
    PO.parent.mkdir()

    def run():
        outcome = opwright("translate", "a.pbtxt", "--lang", "es")
        assert outcome.status == 0, outcome.err
        if shutil.which("msgfmt"):
            subprocess.run(["msgfmt", "-c", "-o", "es.mo", PO], check=True)
        return PO.read_bytes().decode()

    return run


def shown():
    return [each.text for each in catalogs.translations_in(PO, (), []).values()]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_catalog_survives_to_the_letter(line_end, translate):
    PO.write_bytes(CATALOG.replace("\n", line_end).encode())
    assert translate() == translate() == CATALOG
    assert shown() == ["Multiplicación.", "Otro."]


@pytest.mark.parametrize(
    ("charset", "entry"),
    [
        ("ISO-8859-1", 'msgid "Multiplies by a factor."\nmsgstr "Año"'),
        ("ISO-8859-1", 'msgid "Multiplies by a factor."\nmsgstr "A\\361o"'),
        ("UTF-8", 'msgid "Multiplies by a factor."\nmsgstr "A\\303" "\\xb1o"'),
        ("UTF-8", '  msgid"Multiplies by " "a factor." msgstr\n"A\\\nño" # mine'),
        ("UTF-8", '#~ msgid "Multiplies by a factor."\n#~ msgstr "Año"'),
    ],
)
def test_other_spellings_give_the_same_translation(charset, entry, translate):
    PO.write_bytes(f"{HEADER.replace('UTF-8', charset)}\n{entry}\n".encode(charset))
    assert translate() == translate()
    assert shown() == ["Año"]


def test_a_catalog_whose_english_comes_and_goes(translate):
    put(PO, CATALOG)
    put("a.pbtxt", SCALE.replace("a factor", "one factor"))
    text = translate()
    assert '#| msgid "Multiplies by "' in text and '#~| msgid "Multiplies."' in text
    assert translate() == text
    put("a.pbtxt", SCALE)
    assert CATALOG.partition("msgctxt")[0] in translate()


def test_a_linked_catalog_is_written_through(translate):
    put("shared/ES.PO", HEADER)
    PO.symlink_to("../shared/ES.PO")
    assert "Two lines" in translate() and PO.is_symlink()


def test_the_case_of_a_catalogs_name_does_not_matter(opwright):
    put("a.pbtxt", SCALE)
    put("locale/ES.PO", CATALOG)
    assert "prose 1 of 2" in opwright("translate", "a.pbtxt", "--lang", "es").out
    assert [each.name for each in PO.parent.iterdir()] == ["ES.PO"]
