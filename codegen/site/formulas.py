"""TeX to MathML, which browsers show without a script or a download."""

from __future__ import annotations

import html
import re
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element

TAGS = frozenset(
    (
        *("math", "mi", "mn", "mo", "mtext", "mspace", "mrow", "mfrac", "msqrt"),
        *("mroot", "mstyle", "mpadded", "mphantom", "menclose", "msub", "msup"),
        *("msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
    )
)
ATTRIBUTES = frozenset(
    (
        *("display", "displaystyle", "scriptlevel", "mathvariant", "mathsize"),
        *("stretchy", "fence", "form", "separator", "accent", "accentunder", "largeop"),
        *("movablelimits", "lspace", "rspace", "minsize", "maxsize", "width", "height"),
        *("depth", "linethickness", "columnalign", "notation", "alttext"),
    )
)


def mathml(tex: str, is_display: bool) -> str:
    """The formula or, if it is not valid TeX, its source as code."""
    try:
        formula = convert_to_element(tex, display="block" if is_display else "inline")
    except Exception:  # the library's errors have no common base
        return f'<code class="tex" dir="ltr">{html.escape(tex)}</code>'
    # The library leaves character references in its text, and `\_` as it was.
    for element in formula.iter():
        if element.text:
            element.text = re.sub(r"\\([_%&#$])", r"\1", html.unescape(element.text))
    formula.attrib.update(dir="ltr", alttext=tex)
    kind = "formula-apart" if is_display else "formula"
    text = ElementTree.tostring(formula, "unicode", short_empty_elements=False)
    return f'<span class="{kind}" dir="ltr" translate="no">{text}</span>'
