"""What a copy button gives runs when it is pasted at Python's prompt."""

import code
import re

import pytest

from tests.site.sample import ROOT

pytest.importorskip("nh3")
from opwright.codegen.site import html
from opwright.codegen.site.copying import pasteable


class Prompt(code.InteractiveConsole):
    def __init__(self):
        super().__init__()
        self.errors = []

    def write(self, text):
        self.errors.append(text)

    def paste(self, text):
        waiting = [self.push(line) for line in text.rstrip().split("\n")]
        assert not waiting[-1], text


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("pycon", ">>> if True:\n...     a = 1\n>>> a\n1\n... and more"),
        ("pycon", ">>> for a in [1]: pass\n>>> a\n1"),
        ("pycon", ">>> if False:\n...     pass\n... else:\n...     a = 1\n"),
        ("python", 'def f():\n    s = """\n\n"""\n\n    return len(s) - 1\na = f()\n'),
    ],
)
def test_blocks_are_closed_and_no_sooner(language, text):
    prompt = Prompt()
    prompt.paste(pasteable(text, language))
    assert (prompt.errors, prompt.locals["a"]) == ([], 1)


def test_the_button_takes_statements_alone():
    page, _ = html.render('```pycon\n>>> f("b")\n1\n```', str)
    assert 'data-copy="f(&quot;b&quot;)"' in page


@pytest.mark.slow
def test_the_examples_of_every_page_run_in_their_order():
    pages = [*ROOT.glob("generated/docs/*/*.md"), ROOT / "docs/gradients.md"]
    tried, failed = 0, []
    for page in pages:
        text = page.read_text(encoding="utf-8")
        if examples := re.search(r"(?s)\n## Examples\n.*?\n## ", text):
            text = examples[0]
        elif page != pages[-1]:
            continue
        prompt, tried = Prompt(), tried + 1
        for language, block in re.findall(r"(?s)```(pycon|python)\n(.*?)```", text):
            prompt.paste(pasteable(block, language))
        if len(prompt.errors) != text.count("Traceback (most recent"):
            failed.append((page.name, prompt.errors))
    assert tried > 400 and failed == []
