"""Optional arguments, doubles, saved outputs and the rest, in a `.pbtxt` file."""

import json
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

import opwright as ow
from opwright.codegen.frontends.opdef.printing import op_text
from opwright.codegen.frontends.opdef.writing import op_def
from opwright.opdefs.schema.graph_pb2 import GraphDef
from opwright.opdefs.schema.op_def_pb2 import OpList
from tests.codegen.making import (
    HERE,
    allowing,
    attr,
    errors_of,
    files_of,
    gives,
    length,
    library_of,
    make,
    op,
    overlay,
    parameters,
    takes,
)

EXTENDED = HERE / "extended.pbtxt"
TEXT = EXTENDED.read_text()
OPTIONAL = "type: DT_FLOAT optional: true"


@pytest.fixture(scope="module")
def lib():
    lib = ow.load_ops(EXTENDED)
    lib.calls = []

    @ow.kernel(lib.Affine)
    def _(x, bias, gain, *, eps, limit, steps, axis, taps):
        lib.calls.append((bias, eps, limit, steps, axis, taps))
        return x * gain + (0 if bias is None else bias), x

    @ow.kernel(lib.Spectrum)
    def _(x, *, rng, shift, window):
        return (x + shift) * (1 if window is None else window), rng.random()

    return lib


def test_the_signatures(lib):
    assert parameters(lib.Affine.create) == (
        "x, bias=None, gain=0.1, *, eps=1e-300, limit=None, steps=None, axis=-1, "
        "taps=(0.1234567890123, -inf)"
    )
    assert parameters(lib.Spectrum.create) == "x, rng=None, *, shift=0.1j, window=None"


def test_the_kernel_gets_none_and_every_bit(lib):
    ops = lib.Ops(ow.Scope())
    y = ops.affine(np.float64(1))
    assert y.numpy() == 0.1 and not hasattr(y, "table")
    assert lib.calls[-1] == (None, 1e-300, None, None, -1, (0.1234567890123, -np.inf))
    assert ops.affine(np.float64(1), 2, 3, limit=0.1, axis=[1], taps=()).numpy() == 5
    assert lib.calls[-1] == (2, 1e-300, 0.1, None, (1,), ())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_complex_output_follows_the_input_and_a_seed_repeats(dtype, lib):
    first, second = (lib.Spectrum(ow.Scope(), dtype(1), 7, window=0.1) for _ in "12")
    expected = np.result_type(dtype, np.complex64).type((1 + 0.1j) * 0.1)
    assert first.z.dtype == expected.dtype and first.z.numpy() == pytest.approx(
        expected
    )
    assert first.peak.numpy() == second.peak.numpy()


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ([takes("a"), takes("b", OPTIONAL), attr("k", "int")], "a, k, b=None"),
        ([takes("a", OPTIONAL), takes("b")], "a, b"),
        (
            [
                takes("a", 'type_attr: "T" optional: true'),
                gives("y", 'type_attr: "T"'),
                attr("T", "type"),
            ],
            "a=None, *, T=None",
        ),
    ],
)
def test_where_an_optional_input_stands(fields, expected):
    assert parameters(make(op("A", *fields)).A.create) == expected


def test_an_overlay_keeps_the_bits_of_a_double():
    change = overlay("Affine", 'attr { name: "eps" default_value { f: 1e-200; } }')
    changed = library_of(TEXT, change).by_name["Affine"].definition
    assert changed.attr("eps").default.data == 1e-200


def test_a_definition_prints_back_as_it_was_read():
    for each in library_of(TEXT).ops:
        (again,) = library_of(op_text(op_def(each.definition))).ops
        assert again.definition == each.definition


def test_the_page_says_what_may_be_left_out():
    files = files_of(TEXT)
    page = files["docs/core/Affine.md"]
    assert "| `bias` | `T`; optional |" in page and "`table`" not in page
    assert "| `axis` | `int`, `list(int)`, `None` | any | `-1` |" in page
    assert "with the precision of `x`" in files["docs/core/Spectrum.md"]


COMPLEX = allowing("type: DT_COMPLEX64")


@pytest.mark.parametrize(
    ("fields", "rule", "words"),
    [
        (attr("a", "float", "f: 1e-300"), "BAD_DEFAULT", 'use the type "double"'),
        (attr("a", "list(float)", "list { f: [1, 1e39] }"), "BAD_DEFAULT", "1e+39"),
        (attr("a", "float", None, allowing("f: 1e-50")), "BAD_ALLOWED_VALUES", "range"),
        (attr("a", "double", "i: 1"), "BAD_DEFAULT", "write { f: ... }"),
        (takes("a", "type: DT_FLOAT saved: true"), "BAD_ARG_FLAG", "for an output"),
        (gives("a", OPTIONAL), "BAD_ARG_FLAG", "for an input"),
        (gives("a", "type: DT_FLOAT saved: true"), "BAD_ARG_FLAG", "no output"),
        (takes("a", f"{OPTIONAL} default_value {{ i: 1 }}"), "BAD_ARG_FLAG", "both"),
        (takes("a", 'type: DT_FLOAT default_value { s: "" }'), "BAD_DEFAULT", "number"),
        (takes("rng", "rng: true") + takes("b"), "BAD_ARG_FLAG", "the last input"),
        (takes("a", f'{OPTIONAL} number_attr: "N"') + length("N"), "BAD_ARG_FLAG", "0"),
        (takes("a", OPTIONAL) + attr("N_a", "int"), "DUPLICATE_NAME", "'N_a'"),
        (attr("a", "int", None, "allows_scalar: true"), "BAD_ATTR_TYPE", "list(int)"),
        (attr("C", "type", None, f'complex_of: "T" {COMPLEX}'), "BAD_ATTR_TYPE", "'T'"),
        (
            attr("T", "type") + attr("R", "type", None, f'real_of: "T" {COMPLEX}'),
            "BAD_ATTR_TYPE",
            "floating",
        ),
        (
            gives("y", 'type_attr: "T"') + attr("T", "type", None, "optional: true"),
            "BAD_ATTR_TYPE",
            "an output depends on it",
        ),
    ],
)
def test_what_is_refused(fields, rule, words):
    (finding,) = errors_of(op("A", fields))
    assert finding.rule.name == rule and words in finding.message


def test_json_has_them_as_they_are(opwright):
    affine, _ = json.loads(opwright("export", EXTENDED, "--format=json").out)["ops"]
    assert [(a["is_optional"], a["default"]) for a in affine["inputs"][1:]] == [
        (True, None),
        (False, 0.1),
    ]
    assert affine["outputs"][1]["is_saved"] and affine["attrs"][1]["default"] == 1e-300


def saved_graph(lib):
    graph = ow.Graph()
    ops = lib.Ops(ow.Scope(graph))
    ops.affine(1.0, axis=None)
    ops.affine(1.0, 2.0, limit=0.5, steps=2, axis=(0, 1))
    ops.spectrum(1.0, 7, window=[0.1])
    graph.save("graph.pb")
    return Path("graph.pb").read_bytes()


def test_a_saved_graph_has_the_attrs_that_export_declares(lib, opwright):
    opwright("export", EXTENDED, "--out", "ops.pb")
    declared = {o.name: o for o in OpList.FromString(Path("ops.pb").read_bytes()).op}
    assert declared["Affine"].input_arg[1].number_attr == "N_bias"
    assert declared["Affine"].attr[1].default_value.tensor.double_val == [1e-300]
    for node in GraphDef.FromString(saved_graph(lib)).node:
        for each in declared[node.op].attr if node.op in declared else ():
            held = node.attr.pop(each.name).WhichOneof("value")
            assert (held == "list") == each.type.startswith("list")
        assert node.op not in declared or not node.attr


def test_a_list_counts_even_if_its_flags_were_left_at_their_defaults(lib):
    graph = GraphDef.FromString(saved_graph(lib))
    node = next(each for each in graph.node if each.op == "Affine")
    node.attr["axis"].list.i.extend([0, 1])
    node.attr["axis_is_scalar"].b = True
    Path("graph.pb").write_bytes(graph.SerializeToString())
    ow.Session(ow.Graph.load("graph.pb", [lib])).run(f"{node.name}:0")
    assert node.attr["axis_is_none"].b and lib.calls[-1][4] == (0, 1)


@pytest.mark.slow
def test_tensorflow_reads_the_export_with_no_field_left_over(opwright):
    theirs = pytest.importorskip("tensorflow.core.framework.op_def_pb2").OpList
    ops = text_format.Parse(opwright("export", EXTENDED).out, theirs()).op
    kinds = {each.type for op_def in ops for each in op_def.attr}
    assert kinds == {"type", "tensor", "int", "bool", "list(int)", "list(tensor)"}


def test_an_export_differs_from_its_source_only_where_that_changed(opwright):
    opwright("export", EXTENDED, "--out", "ops.pb")
    for sides in ((EXTENDED, "ops.pb"), ("ops.pb", EXTENDED)):
        assert "no changes" in opwright("diff", *sides).out
    Path("new.pbtxt").write_text(TEXT.replace("1e-300", "1e-200"))
    status, out, _ = opwright("diff", "ops.pb", "new.pbtxt")
    assert status == 1 and "DEFAULT_CHANGED: attr 'eps'" in out and "1 breaking" in out
