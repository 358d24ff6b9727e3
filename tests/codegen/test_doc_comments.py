"""Prose as HTML, Javadoc and plain text."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opwright.targets import html, javadoc, plain_text

TEXT = """Takes **one** `x<1>`, as $a_i * b_i$ [says](https://example.org/?a&b).

1. <script>
2. two

>>> f(x)
"""


def test_html():
    assert html(TEXT) == (
        "<p>Takes <strong>one</strong> <code>x&lt;1&gt;</code>, as <code>a_i * b_i"
        '</code> <a href="https://example.org/?a&amp;b">says</a>.</p>\n'
        "<ol>\n<li>&lt;script&gt;</li>\n<li>two</li>\n</ol>\n"
        "<pre>\n&gt;&gt;&gt; f(x)\n</pre>"
    )


def test_plain_text():
    assert plain_text(TEXT) == (
        "Takes one x<1>, as a_i * b_i says (https://example.org/?a&b).\n\n"
        "1. <script>\n2. two\n\n    >>> f(x)"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`a<b>`\n\nTwo.", "{@code a<b>}\n\n<p>Two."),
        ("`{` `a*/b` `@x`", "<code>{</code> <code>a*&#47;b</code> <code>&#64;x</code>"),
        ("é `\\u0041`", "&#233; <code>&#92;u0041</code>"),
        ("# Title", "<b>Title</b>"),
        ("[a](javascript:b) [c](d.md)", "[a](javascript:b) c"),
    ],
)
def test_javadoc(text, expected):
    assert javadoc(text) == expected


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"*/`\\u@{}<&$-|#> \n\0é", "&#47;", "```"])))
def test_no_prose_leaves_a_javadoc_comment(pieces):
    text = javadoc("".join(pieces))
    assert text.isascii()
    assert not re.search(r"\*/|\\u|@(?!code )", text)
