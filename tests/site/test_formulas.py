"""A formula is set as its TeX says, or is shown as code and reported."""

import re

import pytest

from opwright.codegen.targets.docs.prose.writer import ProseWriter
from tests.codegen.making import op, quoted
from tests.site.sample import put, text_of

pytest.importorskip("nh3")
from opwright.codegen.site import html


def shown(tex):
    return html.render(ProseWriter().prose(f"$${tex}$$"), str)[0]


@pytest.mark.parametrize(
    ("tex", "rows"),
    [
        (r"\begin{aligned} m &= a + g \\ w &= b \end{aligned}", ["m=a+g", "w=b"]),
        (r"\begin{split} m &= a \\ &= b \end{split}", ["m=a", "=b"]),
        (r"\begin{alignedat}{1} m &= a \\ w &= b \end{alignedat}", ["m=a", "w=b"]),
        (r"\begin{gathered} m \\ w \end{gathered}", ["m", "w"]),
        (r"m = a \\ w = b", ["m=a", "w=b"]),
        (r"m \newline w", ["m", "w"]),
        (r"x = \begin{cases} a & b \\ c & \text{d_e} \end{cases}", ["ab", "cd_e"]),
        (r"\sum_{\substack{i \\ j}}", ["i", "j"]),
    ],
)
def test_each_line_is_a_row(tex, rows):
    assert list(map(text_of, re.findall("<mtr>(.*?)</mtr>", shown(tex)))) == rows


@pytest.mark.parametrize(
    "tex",
    [r"\alpah", "x^1^2", "a & b", r"\frac{a}", "a}", "5% b", r"\begin{foo}a\end{foo}"],
)
def test_what_cannot_be_set_is_code_and_a_finding(tex, opwright):
    assert "<math" not in shown(tex) and text_of(shown(tex)) == tex
    put(
        "a.pbtxt", "\n" + op("A", 'summary: "A."', "\ndescription:", quoted(f"${tex}$"))
    )
    outcome = opwright("check", "a.pbtxt")
    assert outcome.status == 1 and re.search(r"a.pbtxt:3:\d+: BAD_FORMULA", outcome.out)


def test_check_reads_introductions_and_the_manual(opwright):
    put("pyproject.toml", '[tool.opwright]\ndefinitions = "a.pbtxt"\nmanual = "m"')
    put("a.pbtxt", op("A", r'summary: "Is $\\ln y$, not `$\\no$`."'))
    put("a.md", "# A\n\n```math\n\\alpah\n```")
    put("m/index.md", "# M\n\nSo $`\\beat`$.")
    assert re.findall(r"(\w+\.\w+:\d+):\d+: BAD_FORMULA", opwright("check").out) == [
        "a.md:4",
        "index.md:3",
    ]
