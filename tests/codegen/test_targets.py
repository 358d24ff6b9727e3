"""Choosing targets, and a target of the user's own."""

import re
import shlex
import shutil
from pathlib import Path

import jinja2
import pytest

from opwright import targets as api
from opwright import templates
from opwright.codegen.model import definitions, library
from opwright.codegen.output import render
from opwright.codegen.output.dialect import Comment, Dialect
from opwright.codegen.targets import filters
from tests.codegen.making import HERE, SCALE, contents, op, put

PAGE = (HERE.parents[1] / "docs" / "templates.md").read_text(encoding="utf-8")

# What only the generator itself needs.
INTERNAL = {
    "Op": {"claims", "digest"},
    "Library": {
        "warnings",
        "skipped",
        "function_modules",
        "without",
        "in_tensorflow_terms",
    },
    "AttrDef": {"allowed_values"},
    "Definition": {"origin", "encoded"},
}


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


def test_a_copy_of_the_java_target_uses_its_own_files(generate):
    shutil.copytree(Path(templates.__file__).parent / "java", "mine")
    for name, old in (("parts.jinja", "the new"), ("classes.py", "the dtype of")):
        file = Path("mine", name)
        file.write_text(file.read_text().replace(old, f"MY {old}"))
    generate()
    text = Path("out/java/out/ops/math/Scale.java").read_text()
    assert "MY the new" in text and "MY the dtype of" in text


def test_a_file_for_each_endpoint(generate):
    put("opdefs/text/case.pbtxt", op("Upper", 'endpoint: ["a.Up", "b.to_caps"]'))
    target("{{ op.name }}.{{ endpoint.method }}", "endpoint", "{{ endpoint.name }}")
    generate()
    assert bodies() == {
        "Scale": "Scale.scale\n",
        "Up": "Upper.up\n",
        "ToCaps": "Upper.to_caps\n",
    }


def test_type_variables_and_loop_controls(generate):
    text = """{% set seen = [] %}{% for op in library.ops %}
{% if not op.attrs %}{% continue %}{% endif %}
{% do seen.extend([op.inferred_attrs[0].name, op.type_variables[0].dtype_class]) %}
{% endfor %}{{ seen }}"""
    target(text, "library", "a")
    generate()
    assert bodies() == {"a": "['T', 'floating']\n"}


def test_its_own_filters_and_each_edit_of_them(generate):
    target("{{ op.name | shout | indent(1, true) }}", path="{{ op.name | shout }}")
    put("mine/marks.py", "MARK = '1'")
    imports = "from textwrap import indent\nfrom .marks import MARK\n"
    put("mine/filters.py", imports + "def shout(name): return name.upper() + MARK")
    generate()
    assert bodies()["SCALE1"] == " SCALE1\n"
    put("mine/marks.py", "MARK = '2'")
    generate()
    assert set(bodies()) == {"SCALE2", "UPPER2", "LRNGRAD2"}
    assert not Path("mine/__pycache__").exists()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("\ndef f(:", "filters.py:2:1: BAD_TARGET: importing this raised SyntaxError"),
        ("\n\nimport nope", "filters.py:3:1: BAD_TARGET: importing this raised Module"),
        ("def f(x):\n return 1 / 0", "filters.py:2:1: BAD_TEMPLATE: division by zero"),
    ],
)
def test_a_bad_filter_is_a_finding(code, expected, generate):
    target("{{ op | f }}")
    put("mine/filters.py", code)
    assert expected in generate().err


def test_options_have_the_type_of_their_default(generate, opwright):
    top = 'comment = "#"\n[options]\na = "x"\nb = false\nc = 1.5\nd = ["y"]'
    target("{{ options.values() | list }}", "library", "{{ options.a }}", top)
    generate()
    assert bodies() == {"x": "['x', False, 1.5, ['y']]\n"}
    settings = 'definitions = "opdefs"\nout = "out"\noptions = {a = "z", c = 2}'
    put("pyproject.toml", f"[tool.opwright]\n{settings}")
    generate("--option", "b=True", "--option", "a=1=2", "--option", "d=p, q")
    assert bodies() == {"1=2": "['1=2', True, 2.0, ['p', 'q']]\n"}
    assert "b is 'yes'; it must be true or false" in generate("--option=b=yes").err
    assert "has the option 'aa'; did you mean a?" in generate("--option=aa=1").err
    assert generate("--option=a").status == 2
    assert generate(targets=["docs"])[::2] == (0, "")


def test_the_built_in_filters_use_only_the_public_module():
    for file in Path(templates.__file__).parent.glob("*/*.py"):
        imports = re.findall(r"(?m)^ *(?:from|import) opwright.*", file.read_text())
        assert all(re.match(r"from opwright(\.| import )targets", i) for i in imports)


@pytest.mark.parametrize(
    "kind", [*api.__all__[:8], "Method", "Definition", "Deprecation", "Raises"]
)
def test_the_page_lists_every_field_of_the_model(kind):
    cls = getattr(api, kind, None) or getattr(library, kind, None)
    cls = cls or getattr(definitions, kind)
    fields = {*cls.__annotations__, *vars(cls)} - INTERNAL.get(kind, set())
    section = PAGE.partition("## The model")[2].partition("\n## ")[0]
    public = (name for name in fields if not name.startswith("_"))
    assert [name for name in public if f"`{name}`" not in section] == []


def test_the_page_lists_every_filter_and_helper():
    dialect = Dialect("a", Comment("#"))
    ours = filters.renderer().environment(dialect).filters.keys()
    names = {*(ours - jinja2.Environment().filters.keys()), *api.__all__}
    assert [name for name in names if not re.search(f"`{name}[`(]", PAGE)] == []


def test_an_unknown_target_is_a_finding(generate):
    assert "did you mean torch?" in generate(targets=["pytorch"]).err
