"""Choosing targets, and a target of the user's own."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from opwright import templates
from opwright.codegen.output import render
from opwright.codegen.output.dialect import Comment
from tests.codegen.making import HERE, SCALE, contents, op, put

PAGE = (HERE.parents[1] / "docs" / "templates.md").read_text(encoding="utf-8")


def target(text, each="op", path="{{ op.name }}.txt", top='comment = "#"'):
    entry = f'template = "a.jinja"\neach = "{each}"\npath = \'{path}\''
    put("mine/target.toml", f"{top}\n[[file]]\n{entry}\n")
    put("mine/a.jinja", text)


def bodies():
    return {p: data.decode().partition("\n")[2] for p, data in contents("out").items()}


@pytest.fixture
def generate(opwright):
    put("opdefs/math/scale.pbtxt", SCALE)
    put("opdefs/text/case.pbtxt", op("Upper") + op("LRNGrad"))

    def run(*more, targets=("mine",)):
        chosen = [f"--target={each}" for each in targets]
        return opwright("generate", "opdefs", "--out", "out", *chosen, *more)

    return run


def test_the_documented_target_gives_the_documented_file(generate, opwright):
    for path, text in re.findall(r"(?s)`(typescript/\S+)`:\n\n```\w+\n(.*?)```", PAGE):
        put(path, text)
    command, expected = re.search(
        r"(?s)```sh\n(.*?)```.*?```ts\n(.*?)```", PAGE
    ).groups()
    assert opwright(*shlex.split(command)[1:]).status == 0
    assert Path("web/ts/math/scale.ts").read_text() == expected
    assert 'export * from "./text/lrn-grad";' in Path("web/ts/index.ts").read_text()


@pytest.mark.parametrize(
    ("each", "expected"),
    [
        ("family", {"math.scale": "Scale\n", "text.case": "LRNGrad Upper\n"}),
        ("group", {"math": "Scale\n", "text": "LRNGrad Upper\n"}),
    ],
)
def test_a_file_for_each_family_or_group(each, expected, generate):
    names = f"{{{{ {each}.ops | join(' ', 'name') }}}}"
    target(names, each, f"{{{{ {each}.name }}}}")
    generate()
    assert bodies() == expected


def test_the_filters(generate):
    text = """{% for name in ["LRNGrad", "out_type", "Acme>Blur", "new"] %}
{{ name | snake_case }} {{ name | kebab_case }} {{ name | camel_case | identifier }} \
{{ name | pascal_case }}
{% endfor %}{{ 'a"\\n' | quoted }}"""
    target(text, "library", "a", 'comment = "#"\nkeywords = ["new"]')
    generate()
    assert bodies()["a"].splitlines() == [
        "lrn_grad lrn-grad lrnGrad LRNGrad",
        "out_type out-type outType OutType",
        "acme_blur acme-blur acmeBlur AcmeBlur",
        "new new new_ New",
        r'"a\"\n"',
    ]


@pytest.mark.parametrize(
    ("marks", "text", "expected"),
    [
        ("//", "a\rb\u2028c\0d", ["// a", "// b", "// c d"]),
        ("//", "a\\", ["// a\\ //"]),
        ("//", r"\u000a \\u", [r"// \\u000a \\u"]),
        ("/* {} */", "a **/ /* b", ["/* a ** / / * b */"]),
        ("<!-- {} -->", "a ---> b", ["<!-- a - - -> b -->"]),
    ],
)
def test_no_text_ends_a_comment(marks, text, expected):
    assert Comment.parse(marks).lines(text) == expected


@pytest.mark.parametrize("first", ["", "#!/bin/sh\n", '<?xml version="1.0"?>\n'])
def test_it_gets_the_care_that_python_does(first, generate):
    target(first + "{{ op.summary }}", top='comment = "<!-- {} -->"')
    assert "3 files written" in generate().out
    assert Path("out/Upper.txt").read_text().startswith(f"{first}<!-- Upper.txt: gen")
    assert generate("--check").status == 0
    shutil.copy("out/Upper.txt", "out/copy.txt")
    put("opdefs/text/case.pbtxt", op("LRNGrad", 'summary: "New."'))
    assert f"{Path('out/Upper.txt')}: obsolete" in generate("--check").out
    assert "1 file written, 1 unchanged, 1 removed" in generate().out
    put("out/Scale.txt", "mine")
    assert "FOREIGN_FILE" in generate().err
    assert set(contents("out")) == {"LRNGrad.txt", "Scale.txt", "copy.txt"}


def test_the_cache_serves_it_until_any_of_its_files_changes(generate, monkeypatch):
    target('{% include "notice" %}')
    put("mine/notice", "old")
    generate()
    with monkeypatch.context() as patch:
        patch.setattr(render.Renderer, "__call__", None)
        assert generate().status == 0
    put("mine/notice", "new")
    generate()
    assert set(bodies().values()) == {"new\n"}


def test_targets_share_a_folder_in_peace(generate):
    target("", path="{{ op.name }}.pyi")
    Path("mine").rename("python")
    target("")
    for targets in ([], ["cpp"], ["mine"], ["./python"], ["python"], ["docs"]):
        assert "0 removed" in generate(targets=targets).out
    assert generate("--check", targets=["mine", "cpp", "python", "docs"]).status == 0


def test_a_target_that_the_project_drops_loses_its_files(
    generate, opwright, monkeypatch
):
    target("")
    settings = '[tool.opwright]\ndefinitions = "opdefs"\nout = "out"\ntargets = '
    put("pyproject.toml", settings + '["cpp", "mine"]')
    monkeypatch.chdir("opdefs")
    opwright("generate")
    assert "0 removed" in opwright("generate", "--target", "cpp").out
    put("../pyproject.toml", settings + '"mine"')
    opwright("generate")
    assert set(contents("../out")) == {"LRNGrad.txt", "Scale.txt", "Upper.txt"}


def test_a_copy_of_a_built_in_target_works_and_so_does_an_override(generate):
    shutil.copytree(Path(templates.__file__).parent / "cpp", "copy/cpp")
    generate(targets=["cpp"])
    built_in = bodies()
    generate(targets=["copy/cpp"])
    assert bodies() == built_in
    block = "{% block members %}int mine;{% endblock %}"
    put("mine/cpp/op.h.jinja", '{% extends "opwright/cpp/op.h.jinja" %}' + block)
    generate("--templates", "mine", targets=["cpp"])
    assert "int mine;" in Path("out/cpp/math/scale.h").read_text()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"top": "comment = "}, "target.toml:1:11: BAD_TARGET"),
        ({"top": ""}, "needs comment"),
        ({"top": 'comment = "a b"'}, "it must be the marks of a comment"),
        ({"top": 'comment = "#"\nkeyword = []'}, "did you mean keywords?"),
        ({"top": 'comment = "#"\nleave-out = "op.nope"'}, "no attribute 'nope'"),
        ({"each": "ops"}, "one of op, endpoint, family, group, library"),
        ({"path": "{{ group.name }}"}, "'group' is undefined"),
        ({"path": "../{{ op.name }}"}, "must stay within the output folder"),
        ({"path": "/{{ op.name }}"}, "must stay within the output folder"),
        ({"path": "same"}, "makes more than one file here"),
        ({"path": '{{ "a" if op.summary else "A/" ~ op.name }}'}, "more than one file"),
        ({"text": "\n{{ op.nope }}"}, "a.jinja:2:1: BAD_TEMPLATE"),
    ],
)
def test_a_bad_target_is_a_finding(change, expected, generate):
    target(**{"text": "", **change})
    outcome = generate()
    assert expected in outcome.err
    assert (outcome.status, Path("out").exists()) == (1, False)


def test_an_unknown_target_is_a_finding(generate):
    assert "did you mean torch?" in generate(targets=["pytorch"]).err
