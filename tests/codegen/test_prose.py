"""Prose stays text, in the docstring and on the page."""

import doctest
import inspect

import pytest

from opwright.codegen.model.reference import Passage, passages
from opwright.codegen.targets.docs.prose import markdown
from opwright.codegen.targets.docs.prose.writer import ProseWriter
from tests.codegen.making import HERE, files_of, gives, make, op, quoted, takes

HOSTILE = [
    r"\frac{a}{b} \beta \times \x00 \U0001F600 \N",
    "Ends in a backslash \\",
    '""" + str(1 / 0) + """',
    "''' and ends in \"",
    '"Starts with a quote',
    '\\""""',
    "{{ 1 / 0 }} {% raw %} {# c #}",
    "שלום \u200f עולם, می\u200cخواهم",
    "A\tB\0C\fD\rE\u2028F\x85G",
    "<script>alert(1)</script> <T> | [a][b] @tf.function",
    r"\\(x^2\\) and $$y$$",
]


@pytest.mark.parametrize("text", HOSTILE)
def test_prose_arrives_intact_wherever_it_is_written(text):
    described = f"type: DT_FLOAT description: {quoted(text)}"
    made = make(
        op(
            "Foo",
            f"summary: {quoted(text)} description: {quoted('Also ' + text)}",
            takes("x", described),
            gives("y", described),
            f"raises {{ when: {quoted(text)} }} example: {quoted(text)}",
            f"deprecated {{ explanation: {quoted(text)} }}",
        )
    )
    assert made.Foo.__doc__.count(text) == 7
    for member in (made.Foo.create, made.Foo.y, made.Ops.foo):
        assert text in member.__doc__


@pytest.mark.parametrize(
    ("summary", "description", "expected"),
    [
        ("", "", "The `Foo` op."),
        ("Two\n  lines.", "", "Two lines."),
        ("It runs", "on. Then more.", "It runs on.\n\nThen more."),
        ("No full stop", "More.", "No full stop\n\nMore."),
    ],
)
def test_the_summary_is_one_whole_sentence(summary, description, expected):
    text = op("Foo", f"summary: {quoted(summary)} description: {quoted(description)}")
    assert inspect.getdoc(make(text).Foo) == expected


@pytest.mark.parametrize(
    "quotation",
    [">>> 1 / 0\n2", ">>> f(\n...   1)", ">>> # only a comment\n>>> x", ">>>1 / 0"],
)
def test_doctest_runs_examples_and_not_what_prose_quotes(quotation):
    text = op("Foo", f'description: {quoted(quotation)} example: ">>> 1 + 1\\n2"')
    found = doctest.DocTestParser().get_examples(make(text).Foo.__doc__)
    live = [each.source for each in found if not each.options.get(doctest.SKIP)]
    assert live == ["1 + 1\n"]


def test_an_example_alternates_prose_and_code():
    assert passages("First.\n>>> a\n1\n\n>>> b\n\nThen.\n\nMore.\n") == (
        Passage("First.", False),
        Passage(">>> a\n1\n\n>>> b", True),
        Passage("Then.\n\nMore.", False),
    )


def test_the_page_says_what_the_docstring_does():
    files = files_of((HERE / "forms.pbtxt").read_text())
    for fact in (
        "Shifts values.",
        "The shapes differ.",
        "int32",
        '"wrap"',
        ">>> Single",
    ):
        assert fact in files["docs/core/Single.md"]
        assert fact in files["core/single.py"]
    assert "(Single.md)" in files["docs/core/Effect.md"]
    assert "(core/Single.md)" in files["docs/index.md"]


def test_a_bar_or_a_newline_does_not_end_a_cell():
    assert markdown.cell("a | b\nc") == r"a \| b c"


def test_an_open_fence_is_closed():
    assert ProseWriter().prose("```python\nx").rstrip().endswith("x\n```")
