"""TeX to MathML, which browsers show without a script or a download."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from math_core import LatexError, LatexToMathML

from opwright.codegen.targets.docs.prose import blocks, inline

# TeX that GitHub renders and the converter lacks, mapped to TeX that it has.
_MACROS = {"substack": r"\begin{subarray}{c}#1\end{subarray}", "mbox": r"\text{#1}"}
_SPELLINGS = {
    r"\{split\}|\{alignedat\}(?:\{\d+\})?": "{aligned}",
    r"\{smallmatrix\}": "{matrix}",
    r"\\newline\b": r"\\\\",
}
_TEXT = re.compile(r"\\(?:text(?:rm|bf|it|tt|sf)?|mbox)\{[^{}]*\}")
_ONE_ENVIRONMENT = re.compile(r"\s*\\begin(\{\S+?\})(?:(?!\\end\1).)*\\end\1\W*", re.S)
_LAST_LINE_COMMENT = re.compile(r"(?<!\\)%.*\Z")


def mathml(tex: str, is_display: bool) -> str:
    """The `math` element. Raises `ValueError` if `tex` cannot be rendered whole."""
    if _LAST_LINE_COMMENT.search(tex):
        raise ValueError(r"`%` hides the rest of it; write `\%`")
    for pattern, spelling in _SPELLINGS.items():
        tex = re.sub(pattern, spelling, tex)
    tex = _TEXT.sub(lambda text: re.sub(r"(?<!\\)_", r"\\_", text[0]), tex)
    convert = _converter().convert_with_local_state
    try:
        formula = convert(tex, displaystyle=is_display)
        if "\\\\" in tex and not _ONE_ENVIRONMENT.fullmatch(tex):
            # Outside a table, the converter ignores line breaks.
            table = rf"\begin{{gathered}}{tex}\end{{gathered}}"
            lines = convert(table, displaystyle=is_display)
            if lines.count("<mtr") > formula.count("<mtr") + 1:
                return lines
    except LatexError as error:
        raise ValueError(str(error).partition(": ")[2].rstrip(".")) from None
    return formula


def unrenderable_in(prose: str) -> Iterator[tuple[str, str]]:
    """Each formula that cannot be rendered, and why."""
    paragraphs = blocks.paragraphs(prose)
    within = (tex for each in paragraphs for tex in inline.formulas_in(each))
    for tex in (*within, *blocks.fenced_formulas(prose)):
        try:
            mathml(tex, is_display=True)
        except ValueError as error:
            yield tex, str(error)


@cache
def _converter() -> LatexToMathML:
    return LatexToMathML(
        macros=_MACROS, fancy_error=False, allow_unreliable_rendering=True
    )
