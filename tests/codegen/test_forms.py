"""The package as a whole: its files, its lazy names and its facade."""

import ast
import subprocess
import sys
import typing
import warnings
from pathlib import Path

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from tests.codegen.making import HERE, SCALE, files_of, make, op, parameters

FORMS = (HERE / "forms.pbtxt").read_text()


@pytest.mark.parametrize(
    "golden", sorted((HERE / "golden").iterdir()), ids=lambda p: p.name
)
def test_each_form_reads_as_its_golden_file(golden):
    files = files_of(FORMS, source="demo/forms.pbtxt")
    assert files[f"demo/{golden.stem}"] == golden.read_text()


def test_each_form_builds():
    made, scope = make(FORMS), ow.Scope(ow.Graph())
    assert made.Single(scope, [1], 2).asOutput().dtype is np.int32
    assert [part.dtype for part in made.Listed(scope, [1.0], 3)] == [np.float32] * 3
    with pytest.warns(DeprecationWarning, match="use Single instead. Effects are"):
        assert made.Effect(scope).outputs() == ()


def test_an_op_runs_through_its_class_and_through_ops():
    made = make(SCALE, source="math/scale.pbtxt")
    ow.kernel("Scale", library=made)(lambda x, factor: x * x.dtype.type(factor))
    ops = made.Ops(ow.Scope())
    assert made.math.Scale is made.Scale
    assert made.Scale.create(ow.Scope(), [2.0], factor=2).numpy() == [4]
    assert ops.math.scale([2.0], factor=3).numpy() == [6]
    assert parameters(type(ops.math).scale) == parameters(made.Scale.create)


def test_core_ops_are_also_on_ops_itself():
    ops = make(op("Tick")).Ops(ow.Scope(ow.Graph()))
    assert ops.tick().op().type == ops.core.tick().op().type == "Tick"


def test_a_deprecation_points_at_the_caller_of_the_facade():
    ops = make(FORMS).Ops(ow.Scope(ow.Graph()))
    with warnings.catch_warnings(record=True, action="always") as caught:
        ops.effect()
    assert [warning.filename for warning in caught] == [__file__]


def test_a_method_loads_only_its_own_wrapper():
    made = make(op("One") + op("Two"), source="math/a.pbtxt")
    assert {"One", "Two", "Ops", "math"} <= set(dir(made))
    made.Ops(ow.Scope(ow.Graph())).math.one()
    assert f"{made.__name__}.math.one" in sys.modules
    assert f"{made.__name__}.math.two" not in sys.modules


def test_adding_ops_only_adds_lines():
    old = "".join(op(f"Step{number}") for number in range(0, 118, 2))
    awkward = (HERE / "awkward.pbtxt").read_text().split("\nop")[1:4]
    new = "".join(op(f"Step{number}") for number in range(1, 20, 2))
    new += SCALE + FORMS + "".join(f"\nop{each}" for each in awkward)
    after = files_of(old + new + op("Tick", 'endpoint: "time.Tick"'))
    for path, text in files_of(old).items():
        remaining = iter(after[path].split("\n"))
        assert all(line in remaining for line in text.split("\n")), path


def test_renaming_a_catalog_changes_no_file(opwright):
    Path("old.pbtxt").write_text(SCALE)
    options = ["--out", "out", *(f"--target={t}" for t in ("jax", "docs", "java"))]
    opwright("generate", "old.pbtxt", *options)
    Path("old.pbtxt").rename("new.pbtxt")
    assert opwright("generate", "new.pbtxt", *options, "--check").status == 0


def test_several_outputs_are_indexed_like_a_tuple():
    top = generated.TopKV2(ow.Scope(), [1, 3, 2], 1)
    assert (len(top), top[0], top[-1:]) == (2, top.values, (top.indices,))


def test_the_annotations_of_a_method_resolve():
    made = make(SCALE)
    hints = typing.get_type_hints(made.Ops(ow.Scope()).scale)
    assert hints["return"] == typing.get_type_hints(made.Scale.create)["return"]


def test_generated_code_imports_only_public_names():
    files = files_of(FORMS + (HERE / "awkward.pbtxt").read_text())
    modules = set()
    for tree in (ast.parse(t) for p, t in files.items() if p.endswith(".py")):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    assert {m for m in modules if "opwright" in m} == {"opwright", "opwright.support"}


def test_the_order_of_definitions_does_not_matter():
    ops = [op("Inv", 'endpoint: "a.x"'), op("Other", 'endpoint: "a.x"'), SCALE]
    assert files_of("".join(ops)) == files_of("".join(reversed(ops)))


def test_generating_needs_neither_the_runtime_nor_generated_code(tmp_path):
    (tmp_path / "ops.pbtxt").write_text(SCALE)
    script = (
        "import sys; sys.path.insert(0, sys.argv.pop())\n"
        "for name in ('numpy', 'opwright.runtime', 'opwright.generated'):\n"
        "    sys.modules[name] = None\n"
        "from opwright.__main__ import main; main()"
    )
    arguments = ["generate", "ops.pbtxt", "--out", "out", HERE.parents[1]]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    assert (tmp_path / "out" / "core" / "scale.py").is_file()
