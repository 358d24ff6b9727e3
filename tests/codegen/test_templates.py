import re
from pathlib import Path

import pytest

import opwright as ow
from tests.codegen.making import HERE, SCALE, contents, load, op

WRAPPER = "python/wrapper.py.jinja"
FACADE = "python/facade.py.jinja"
EXTENDS = f'{{% extends "opwright/{WRAPPER}" %}}\n'


@pytest.fixture
def generate(opwright):
    Path("ops.pbtxt").write_text(SCALE)

    def with_template(name, text, *more):
        Path("mine", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mine", name).write_text(text)
        return opwright(
            "generate", "ops.pbtxt", *more, "--out", "out", "--templates", "mine"
        )

    return with_template


def test_the_documented_override_adds_a_member(generate):
    page = (HERE.parents[1] / "docs" / "templates.md").read_text(encoding="utf-8")
    generate(WRAPPER, re.search(r"(?s)```jinja\n(.*?)```", page)[1])
    assert load("out").Scale.FAMILY == "ops"
    assert (
        "from typing import TYPE_CHECKING, Any" in Path("out/core/scale.py").read_text()
    )


def test_an_override_is_formatted_and_each_edit_of_it_shows(generate):
    for value in ("a", "b"):
        generate(
            WRAPPER, EXTENDS + f"{{% block footer %}}\nX='{value}'\n{{% endblock %}}"
        )
        assert Path("out/core/scale.py").read_text().endswith(f'\nX = "{value}"\n')


def test_a_whole_template_is_replaced_and_the_file_is_still_ours(generate):
    generate("docs/op.md.jinja", "Old")
    assert generate("docs/op.md.jinja", "{{ page.op.name }}!").status == 0
    assert Path("out/docs/core/Scale.md").read_text().endswith("-->\nScale!\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n{{ wrapper.nope }}", ":2:1: BAD_TEMPLATE: .* no attribute 'nope'"),
        ("\n\n{% if %}", ":3:1: BAD_TEMPLATE: Expected an expression"),
        ('{% include "gone" %}', ":1:1: BAD_TEMPLATE: no template is called 'gone'"),
        ("def (", ": BAD_TEMPLATE: .*parse"),
        (f'{{% extends "{WRAPPER}" %}}', ":1:1: BAD_TEMPLATE: .*opwright/python"),
    ],
)
def test_a_bad_template_is_a_finding(text, expected, generate):
    generate(WRAPPER, EXTENDS)
    before = contents("out")
    outcome = generate(WRAPPER, text)
    assert re.search(f"wrapper.py.jinja{expected}", outcome.err)
    assert (outcome.status, contents("out")) == (1, before)


def test_a_template_that_overrides_nothing_is_a_finding(generate):
    assert f"did you mean {WRAPPER}?" in generate("wrapper.py.jinja", "").err


@pytest.mark.parametrize(
    ("name", "text", "path", "expected"),
    [
        (WRAPPER, "{{ op.name }} = {{ names['int'] }}", "core/scale.py", "Scale = int"),
        (
            FACADE,
            "{{ cls.place.name }} = {{ names['int'] }}",
            "_facade/ops.py",
            "Ops = int",
        ),
        ("docs/op.md.jinja", "{{ op.name }}", "docs/core/Scale.md", "Scale"),
    ],
)
def test_a_replaced_template_receives_what_the_page_says(
    name, text, path, expected, generate
):
    generate(name, text)
    assert Path("out", path).read_text().endswith(f"\n{expected}\n")


def test_what_an_override_adds_to_each_family_is_on_the_group(generate):
    Path("more.pbtxt").write_text(op("More"))
    block = (
        "{% block method %}{{ super() }}\n    my_{{ method.name }} = 1\n{% endblock %}"
    )
    generate(FACADE, f'{{% extends "opwright/{FACADE}" %}}{block}', "more.pbtxt")
    ops = load("out").Ops(ow.Scope())
    assert ops.my_more == ops.core.my_scale == 1
