"""`opwright export`."""

import json
import re
from pathlib import Path

import pytest
from google.protobuf import text_format

from opwright.codegen import pipeline
from opwright.codegen.frontends.opdef.writing import op_list
from opwright.codegen.settings import Settings
from opwright.opdefs.schema.op_def_pb2 import OpList
from tests.codegen.making import HERE, SCALE, attr, library_of, op, overlay

ROOT = HERE.parents[1]
VALUES = (HERE / "values.pbtxt").read_text(encoding="utf-8")
FORMS = (HERE / "forms.pbtxt").read_text(encoding="utf-8")


def signatures(file):
    ops = pipeline.load_library(Settings(definitions=(Path(file),))).ops
    return {each.name: (each.inputs, each.outputs, each.attrs) for each in ops}


@pytest.mark.parametrize("name", ["out.pbtxt", "out.pb"])
def test_an_op_list_reads_back_with_every_kind_of_value(name, opwright):
    Path("ops.pbtxt").write_text(VALUES + SCALE, encoding="utf-8")
    assert opwright("export", "ops.pbtxt", "--out", name).out == (
        f"Exported 2 ops to {name}\n"
    )
    assert signatures(name) == signatures("ops.pbtxt")


def test_what_the_model_lacks_is_kept_and_what_tensorflow_lacks_is_not(opwright):
    flags = "is_commutative: true deprecation { version: 7 }"
    Path("ops.pbtxt").write_text(FORMS + op("_Inner", flags))
    outcome = opwright("export", "ops.pbtxt")
    assert "leaves out 1 composite: Several" in outcome.err
    assert not re.search(r"example|raises|deprecated|Several", outcome.out)
    inner = text_format.Parse(outcome.out, OpList()).op[-1]
    assert (inner.name, inner.is_commutative, inner.deprecation.version) == (
        "_Inner",
        True,
        7,
    )


def test_overlays_apply():
    change = 'summary: "New." attr { name: "factor" default_value { f: 2 } }'
    (scale,) = library_of(SCALE, overlay("Scale", change)).ops
    (message,) = op_list([scale.definition]).op
    assert (message.summary, message.attr[1].default_value.f) == ("New.", 2)


def test_json_is_strict_and_has_the_documented_fields(opwright):
    Path("ops.pbtxt").write_text(VALUES + FORMS, encoding="utf-8")
    opwright("export", "ops.pbtxt", "--format", "json", "--out", "model")
    document = json.loads(Path("model").read_text(), parse_constant=pytest.fail)
    ops = {each["name"]: each for each in document["ops"]}
    assert ops["Single"]["parameters"] == ["x", "offset", "mode"]
    defaults = {each["name"]: each["default"] for each in ops["Values"]["attrs"]}
    assert defaults["floats"] == [0.1, "-inf", 1e20]
    assert defaults["shapes"] == [None, [], [2, None]]
    assert defaults["pair"] == {"dtype": "complex64", "shape": [], "values": [[1, 2]]}

    page = (ROOT / "docs" / "templates.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"`(\w+)`", page.partition("## The model")[2]))
    single = ops["Single"]
    assert {*single, *single["inputs"][0], *single["attrs"][0]} <= documented


def test_nothing_is_written_over_a_source_or_after_an_error(opwright):
    Path("ops.pbtxt").write_text(SCALE)
    assert "FILE_EXISTS" in opwright("export", ".", "--out", "ops.pbtxt").err
    assert Path("ops.pbtxt").read_text() == SCALE
    Path("pyproject.toml").write_text('[tool.opwright]\ndefinitions = "ops.pbtxt"')
    assert "FILE_EXISTS" in opwright("export", "--out", "pyproject.toml").err
    Path("ops.pbtxt").write_text(op("Bad", attr("a", "nope")))
    assert opwright("export", "ops.pbtxt", "--out", "out.pb").status == 1
    assert not Path("out.pb").exists()


@pytest.mark.slow
def test_tensorflow_parses_the_built_in_library(opwright):
    theirs = pytest.importorskip("tensorflow.core.framework.op_def_pb2").OpList
    for name in ("ops.pb", "ops.pbtxt"):
        assert opwright("export", ROOT / "opdefs", "--out", name).status == 0
    parsed = theirs.FromString(Path("ops.pb").read_bytes())
    assert parsed == text_format.Parse(Path("ops.pbtxt").read_text(), theirs())
    assert "InplaceSub" in [each.name for each in parsed.op]
