import dataclasses
import doctest
import re
from pathlib import Path

import pytest

import opwright as ow
from opwright.codegen import pipeline
from opwright.codegen.findings import Rule
from opwright.codegen.settings import Settings, resolve_settings
from tests.codegen.making import HERE, SCALE, library_of, load, make, op

DOCS = HERE.parents[1] / "docs"


def configure(table):
    Path("pyproject.toml").write_text(f"[tool.opwright]\n{table}\n")
    Path("ops.pbtxt").write_text(SCALE)


def test_the_nearest_project_decides_and_paths_start_from_it(opwright, monkeypatch):
    configure('definitions = ["ops.pbtxt"]\nout = "lib/ops"\nkernels = "lib.kernels"')
    Path("lib").mkdir()
    Path("lib/__init__.py").touch()
    monkeypatch.chdir("lib")
    assert opwright("generate").status == 0
    assert load("ops").__library__.kernels == "lib.kernels"
    assert (
        "from lib.ops.core import Scale" in Path("ops/docs/core/Scale.md").read_text()
    )


def test_options_override_the_project_unless_they_name_another_library():
    configure('definitions = "ops.pbtxt"\nout = "a"\nkernels = "mine"')
    other = [Path("other")]
    assert resolve_settings(kernels="theirs").kernels == "theirs"
    assert resolve_settings(out=Path("b")).kernels == "mine"
    assert resolve_settings(definitions=other).out == Path("a")
    assert resolve_settings(definitions=other, out=Path("a")).kernels == "mine"
    assert resolve_settings(definitions=other, out=Path("b")).kernels is None


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            "api_defs = []",
            "2:1: BAD_SETTING: .* no key 'api_defs'; did you mean api-defs",
        ),
        ('\nkeep-last = "yes"', "3:1: BAD_SETTING: keep-last .* must be true or false"),
        ('kernels = "a/b"', "2:1: BAD_SETTING: kernels .* must be a module name"),
        ("definitions = [1]", "2:1: BAD_SETTING: definitions .* a list of paths"),
        ("out = ", "2:7: BAD_SETTING: Invalid value"),
    ],
)
def test_a_bad_setting(table, expected, opwright):
    configure(table)
    outcome = opwright("generate")
    assert outcome.status == 1
    assert re.match(f"pyproject.toml:{expected}", outcome.err)


def test_coverage_says_which_ops_run():
    settings = Settings(kernels="opwright.runtime.kernels.array", coverage=True)
    statuses = pipeline.statuses_of(
        library_of(op("Identity") + op("Unwritten")), settings
    )
    found = {name: (each.kernel, each.gradient) for name, each in statuses.items()}
    assert found == {"Identity": (True, True), "Unwritten": (False, False)}


def test_coverage_of_kernels_that_do_not_import(opwright):
    configure(
        'definitions = ["ops.pbtxt"]\ncoverage = true\nkernels = "no_such_module"'
    )
    assert opwright("generate").err.startswith("no_such_module: BAD_KERNELS")


def test_every_key_is_documented():
    page = (DOCS / "configuration.md").read_text(encoding="utf-8")
    keys = [field.name.replace("_", "-") for field in dataclasses.fields(Settings)]
    assert [key for key in keys if f"| `{key}` |" not in page] == []


def test_every_id_is_documented():
    pages = "".join(page.read_text(encoding="utf-8") for page in DOCS.rglob("*.md"))
    assert [rule.name for rule in Rule if f"`{rule.name}`" not in pages] == []


def test_the_documented_definition_and_overlay_generate():
    page = (DOCS / "definitions.md").read_text(encoding="utf-8")
    definition, change, _ = re.findall(r"(?s)```text\n(.*?)```", page)
    made = make(definition, change, source="math/scale.pbtxt")
    ow.kernel("Scale", library=made)(lambda x, factor: x * x.dtype.type(factor))
    names = {"Scale": made.Scale, "scope": ow.Scope()}
    example = doctest.DocTestParser().get_doctest(made.Scale.__doc__, names, "", "", 0)
    assert doctest.DocTestRunner().run(example) == (0, 1)
    assert made.Ops(ow.Scope()).math.times(values=3.0).numpy() == 6
