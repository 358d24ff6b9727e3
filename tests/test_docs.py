"""Runs the Python in the README and the manual, each page in one namespace."""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(
    r"^(<!-- not run here: .*? -->\n+)?```(python|pycon)\n((?s:.*?))^```$", re.MULTILINE
)


def blocks_of(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, code) for skipped, language, code in found if not skipped]


def frameworks_of(page):
    code = "".join(code for _, code in blocks_of(page))
    return set(re.findall(r"import (tensorflow|torch|jax)\b", code))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page, id=page.name, marks=[pytest.mark.slow] * bool(frameworks_of(page))
        )
        for page in PAGES
        if blocks_of(page)
    ],
)
def test_examples(page, tmp_path, monkeypatch):
    for framework in frameworks_of(page):
        pytest.importorskip(framework)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, code in blocks_of(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
            continue
        test = doctest.DocTestParser().get_doctest(code, namespace, page.name, None, 0)
        report = []
        result = doctest.DocTestRunner().run(test, out=report.append, clear_globs=False)
        assert not result.failed, "".join(report)
        namespace.update(test.globs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", prose)
    assert [each for each in targets if not (page.parent / each).exists()] == []
