"""The Markdown pages that `generate` writes."""

import doctest
import re
from pathlib import Path

import pytest

import opwright as ow
from opwright import generated
from tests.codegen.making import SCALE, op
from tests.site.sample import ROOT, put

PAGES = ROOT / "generated" / "docs"


def page(path):
    return Path("out/docs", path).read_text(encoding="utf-8")


def test_the_order_of_an_ops_page():
    text = (PAGES / "math/UnsortedSegmentProd.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^(?:#+ |<summary>)([\w ]+)", text) == [
        *("UnsortedSegmentProd", "In other libraries", "Signature", "Inputs", "Attrs"),
        *("Outputs", "Errors", "Examples", "What to run first", "Methods", "Status"),
        "Source",
    ]


@pytest.mark.parametrize("path", ["ragged/RaggedTensorToVariantGradient", "core/Zeros"])
def test_examples_run_with_just_what_the_page_sets_up(path):
    text = (PAGES / f"{path}.md").read_text(encoding="utf-8")
    namespace = {}
    exec(re.search(r"(?s)```python\n(import numpy.*?)```", text)[1], namespace)
    assert_sessions_pass(text, namespace)


def test_the_examples_of_introductions_run():
    for file in ROOT.glob("opdefs/*/*.md"):
        text = file.read_text(encoding="utf-8")
        ops = {n: getattr(generated, n) for n in re.findall(r"(\w+)\.create", text)}
        assert_sessions_pass(text, {**ops, "scope": ow.Scope()})


def assert_sessions_pass(text, namespace):
    code = "\n".join(re.findall(r"(?s)```pycon\n(.*?)```", text))
    test = doctest.DocTestParser().get_doctest(code, namespace, "page", None, 0)
    result = doctest.DocTestRunner().run(test)
    assert result.attempted and not result.failed


def test_a_page_shows_other_names_and_the_first_version(opwright):
    fields = 'alias: ["x|<b>", "gain"] since: "1.2" equivalent: ["numpy.a", "lib.`b"]'
    put("a/math/a.pbtxt", op("Old", 'superseded_by: "New"') + op("New", fields))
    assert opwright("generate", "a", "--out", "out").status == 0
    text = page("math/New.md")
    assert "Added in version `1.2`" in text
    assert "Related terms: x\\|&lt;b>, gain." in text
    assert "- NumPy: `numpy.a`\n- `` lib.`b ``\n" in text
    assert not re.search("Added|Related|libraries", page("math/Old.md"))
    assert "*`New` supersedes this op.*" in page("math/index.md")


def test_deprecation_banners(opwright):
    put("pyproject.toml", '[tool.opwright]\ndefinitions = "a"\ndeprecated = "Use <b>."')
    put("a/math/a.pbtxt", SCALE)
    put("a/old/a.pbtxt", op("Old", 'deprecated { replacement: "Scale" }'))
    assert opwright("generate").status == 0
    Path("generated").rename("out")
    assert "Use [`Scale`](../math/Scale.md) instead." in page("old/Old.md")
    for file in Path("out/docs").rglob("*.md"):
        assert "**This library is deprecated.** Use &lt;b>." in file.read_text("utf-8")


def test_an_introduction_comes_and_goes_with_its_file(opwright):
    put("a/math/scale.pbtxt", SCALE)
    put("a/math/d.svg", '<?xml version="1.0"?>\n<svg/>')
    put("a/p.png", "dot")
    put("a/math/scale.md", "\ufeff# Sizes\r\n\r\nSee Scale. ![a](d.svg) ![b](../p.png)")
    assert opwright("generate", "a", "--out", "out").status == 0
    assert "[Sizes](about-scale.md)" in page("math/Scale.md")
    assert "[Sizes](math/about-scale.md)" in page("index.md")
    text = page("math/about-scale.md")
    assert "See [Scale](Scale.md). ![a](about-scale-1.svg)" in text
    assert "![b](data:image/png;base64,ZG90)" in text
    assert page("math/about-scale-1.svg").endswith("-->\n<svg/>\n")

    Path("a/p.png").unlink()
    assert "p.png: UNREADABLE" in opwright("generate", "a", "--out", "out").err
    Path("a/math/scale.md").unlink()
    assert opwright("generate", "a", "--out", "out").status == 0
    assert not list(Path("out").rglob("about-*"))
