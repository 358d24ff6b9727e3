"""Prose stays prose, in the Markdown that is committed and in the site's HTML."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from opwright.codegen.targets.docs.prose.writer import ProseWriter
from tests.site.sample import text_of

pytest.importorskip("nh3")
from opwright.codegen.site import html

# A reader that trusts its input, as many Markdown viewers do.
TRUSTING = MarkdownIt("commonmark").enable("table")
TRUSTING.validateLink = lambda address: True
LINKS = {name: f"{name}.md" for name in ("Sum", "If", "Max", "MatMul", "A>B", "None")}


def shown(markdown):
    return html.render(markdown, lambda address: address)[0]


def in_a_table(text):
    return f"| a | b |\n| --- | --- |\n| {ProseWriter().cell(text)} | last |\n"


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "A List<T> or a <!-- comment",
        "[click](javascript:alert(1))",
        "[click](JaVaScRiPt:alert(1) 'x')",
        "<javascript:alert(1)>",
        "[a]: javascript:alert(1)",
        "x[i](y) and x[i][j]",
        "a*b*c and 2**n * 3**m",
        "It costs $5, or $6.",
        "One ` alone",
        "{{ 1 + 1 }} {% raw %}",
        "</details></table>",
    ],
)
def test_text_is_shown_as_written(text):
    for render in (shown, TRUSTING.render):
        assert text_of(render(ProseWriter().prose(text))) == text
        assert text_of(render(in_a_table(text))) == f"a b {text} last"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a | b", "a | b"),
        ("`a | b`", "a | b"),
        ("One.\n\n- two\n- three", "One.• two• three"),
        ("So:\n\n```\nx | y\n```", "So:x | y"),
        (r"$\|x\|$", "‖x‖"),
    ],
)
def test_a_cell_holds_anything(text, expected):
    cells = re.findall(r"(?s)<td.*?>(.*?)</td>", shown(in_a_table(text)))
    assert list(map(text_of, cells)) == [expected, "last"]


FRAGMENTS = [
    *("```", "````", "~~~", "`", "``", "$", "$$", "\\", "\\\\(", "\\\\)", "|", "\n"),
    *("\n\n", "    ", "\t", "- ", "1. ", "> ", ">>> ", "# ", "===", "---", "[", "]"),
    *("(", ")", "](", "![", ": ", "<", ">", "<script>", "<!--", "<b>", "x", " ", "\r"),
    *("javascript:x", "https://example.org/", "| --- |", "<br>", "``\n<script>``"),
    *("[^a]", "[^a]: ", "[^<b>]: ", "> [!NOTE]\n", "[x] ", "$`", "`$", "```math\n"),
]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_no_text_harms_the_page_around_it(text):
    page = shown(f"{ProseWriter().prose(text)}\n\n## Next\n\n{in_a_table(text)}")
    assert re.findall("<h[12].*", page) == ['<h2 id="next">Next</h2>']
    assert page.partition('<hr class="footnotes')[0].endswith(
        ">last</td>\n</tr>\n</tbody>\n</table>\n"
    )
    assert not re.search(r'<(script|img|b)\b|href="j', page)


@pytest.mark.parametrize(
    "piece", ["`", "``a", "[", "[a](", "$a", "\\(", " ", "- ", "A."]
)
def test_long_runs_are_kept(piece):
    text = f"x{piece * 5000}y"
    assert ProseWriter().prose(text).endswith("y")
    assert ProseWriter().cell(text).endswith("y")


@pytest.mark.parametrize(
    "written",
    [
        r"$\prod_j x_j$",
        "$$\n\\prod_j\nx_j\n$$",
        "$$a\n+ \\prod_j x_j\n- b$$",
        r"\\(\prod_j x_j\\)",
        r"\\( \\prod_j x_j \\)",
    ],
)
def test_formulas_become_mathml(written):
    page = shown(ProseWriter().prose(written))
    assert page.count("<math") == 1
    assert "∏</mo>" in page


def test_a_formula_cannot_carry_html():
    page = shown(r"$\text{<img src=x onerror=go()>}$ $\href{javascript:go()}{y}$")
    assert not re.search(r"<img|\shref=", re.sub('alttext="[^"]*"', "", page))


def test_a_manual_may_hold_html_that_neither_runs_nor_fetches():
    page = shown(
        '<kbd onclick="go()">K</kbd><script>go()</script><iframe src="a"></iframe>'
        '<img src="//example.org/a.png"><img src="b.png"><a href="javascript:go">c</a>'
    )
    assert page == '<p><kbd>K</kbd><img><img src="b.png">c</p>\n'


def test_the_habits_of_tensorflows_prose():
    figure = (
        '<div style="a">\n<img style="b" src="https://example.org/c.png" alt>\n</div>'
    )
    assert ProseWriter().prose(figure) == "[c.png](https://example.org/c.png)"
    assert ProseWriter().prose("So:\n>>> a\n[1]") == "So:\n```pycon\n>>> a\n[1]\n```"
    assert ProseWriter().prose("Examples\n===") == "### Examples"
    note = ProseWriter().prose("@compatibility(numpy)\nSame.\n@end_compatibility")
    assert note.split() == ["**numpy:**", "Same."]


@pytest.mark.parametrize(
    ("text", "linked"),
    [
        ("MatMul is like A>B.", ["MatMul", "A>B"]),
        ("Unlike Sum, it is a `Max`.", ["Sum", "Max"]),
        ("It suits Sum, Max and If.", ["Sum", "Max", "If"]),
        ("Sum the rows. If it fails: Max out.\nIf not, If so", []),
        ("the Max Planck law, a Sum-product, the Sum 4", []),
        ("Gives None or `None`, `MatMul(x)`, tf.MatMul, MatMulV2, $MatMul$", []),
        ("```\nMatMul\n```\n\n    MatMul", []),
    ],
)
def test_only_sure_names_become_links(text, linked):
    assert re.findall(r"\]\((.+?)\.md\)", ProseWriter(LINKS).prose(text)) == linked


@pytest.mark.parametrize(
    ("text", "markup", "reads"),
    [
        ("> [!NOTE]\n> Mind\n> this.", "markdown-alert-note", "Note Mind this."),
        ("> [!tip]\n>\n> Try.", "markdown-alert-tip", "Tip Try."),
        ("Not ~~so~~.", "<s>so</s>", "Not so."),
        ("- [x] Done", "checked", "Done"),
        ("```math\nx^2\n```", 'display="block"', "x2"),
        ("So $`x^2`$.", "<msup>", "So x2."),
        ("A[^n]\n\n[^n]: B\n\n    <T>", 'href="#fn1"', "A[1] B <T> ↩︎"),
    ],
)
def test_githubs_markdown(text, markup, reads):
    for writer in (ProseWriter(), ProseWriter(translations={})):
        page = shown(writer.prose(text))
        assert markup in page and text_of(page) == reads


def test_a_cell_holds_githubs_blocks():
    page = shown(in_a_table("```math\nx^2\n```\n\n- [x] Done"))
    assert text_of(page) == "a b x2☑ Done last"
