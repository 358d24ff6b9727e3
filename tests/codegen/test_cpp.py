"""The target `cpp`."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import opwright as ow
from opwright.codegen import pipeline
from opwright.codegen.settings import Settings
from opwright.opdefs.schema.graph_pb2 import GraphDef
from opwright.opdefs.schema.op_def_pb2 import OpList
from tests.codegen.making import (
    HERE,
    SCALE,
    attr,
    gives,
    library_of,
    op,
    overlay,
    put,
    takes,
)

FORMS = (HERE / "forms.pbtxt").read_text()

MACROS = op(
    "EINVAL",
    *map(takes, ("M_PI", "M_PIf", "EDOM", "PRId64", "sched_priority")),
    *map(gives, ("M_E", "ERANGE", "L_tmpnam", "math_errhandling")),
    *(attr(name, "int", "i: 1") for name in ("BUFSIZ", "INT_MAX")),
) + op("SIG_ATOMIC_MAX")


def headers(text, *overlays, **settings):
    chosen = Settings(targets=("cpp",), **{"package": "acme", **settings})
    return pipeline.files_of(library_of(text, *overlays), chosen)


def test_a_class_reads_as_its_golden_file():
    assert headers(FORMS)["cpp/core/single.h"] == (HERE / "single.h.txt").read_text()


def test_composites_are_left_out_and_listed(opwright):
    outcome = opwright(
        "generate", HERE / "forms.pbtxt", "--target", "cpp", "--out", "o"
    )
    assert outcome.out.startswith("cpp leaves out 1 op: Several\n")
    assert "//   Several\n" in Path("o/cpp/ops.h").read_text()
    assert {f.stem for f in Path("o/cpp/core").iterdir()} == {
        "effect",
        "listed",
        "single",
    }


@pytest.mark.parametrize(
    ("settings", "namespace"),
    [
        ({"package": "acme.vision.generated"}, "acme::vision"),
        ({"package": None, "kernels": "acme.kernels", "out": Path("include")}, "acme"),
        ({"package": "tensorflow.new"}, "tensorflow_::new_"),
    ],
)
def test_the_namespace_is_the_librarys_own(settings, namespace):
    assert f"namespace {namespace} {{" in headers(SCALE, **settings)["cpp/core/scale.h"]


def test_a_name_that_may_be_a_macro_is_renamed_or_guarded():
    text = headers(MACROS)["cpp/core/einval.h"]
    assert "tensorflow::Output M_E_;" in text
    assert "#undef ERANGE\n" in text and '#pragma pop_macro("ERANGE")' in text


def test_an_overlay_renames_for_callers_and_not_for_tensorflow():
    change = 'attr { name: "factor" rename_to: "gain" default_value { f: 2 } }'
    text = headers(SCALE, overlay("Scale", change))["cpp/core/scale.h"]
    assert "float gain_ = 2.0f;" in text
    assert '.Attr("factor", attrs.gain_)' in text


@pytest.mark.slow
def test_every_header_compiles_and_opwright_runs_the_programs_graph(opwright):
    wheel = importlib.util.find_spec("tensorflow")
    if not (wheel and shutil.which("g++") and sys.platform == "linux"):
        pytest.skip("needs g++, and TensorFlow's wheel for Linux")
    folder = Path(wheel.origin).parent
    awkward = [HERE / f"{name}.pbtxt" for name in ("awkward", "forms", "values")]
    put("macros.pbtxt", MACROS)
    awkward += ["macros.pbtxt", HERE / "extended.pbtxt"]
    cpp = ["generate", "--target", "cpp", "--package"]
    opwright(*cpp, "opwright", HERE.parents[1] / "opdefs", "--out", "built_in")
    opwright(*cpp, "acme", *awkward, "--out", "acme")
    opwright("export", HERE / "values.pbtxt", "--out", "values.pb")
    compile_and_link = [
        *("g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", HERE / "program.cc"),
        *("-I.", "-isystem", folder / "include", f"-L{folder}", f"-Wl,-rpath,{folder}"),
        *("-l:libtensorflow_cc.so.2", "-l:libtensorflow_framework.so.2"),
        *("-Wl,--allow-shlib-undefined", "-o", "program"),
    ]
    for command in (compile_and_link, ["./program"]):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[:5000]

    x = np.float32([[1, 2], [3, 4], [5, 6]])
    with ow.Session(ow.Graph.load("built_in.pb")) as session:
        results = session.run(["all:0", "all:1", "all:2"], {"x:0": x})
    assert [each.tolist() for each in results] == [
        [[5, 12], [2, 3]],
        [0, 0, 1],
        [[2, 3]],
    ]
    assert results[1].dtype == np.int64

    node = GraphDef.FromString(Path("custom.pb").read_bytes()).node[-1]
    (definition,) = OpList.FromString(Path("values.pb").read_bytes()).op
    optional = [attr for attr in definition.attr if attr.HasField("default_value")]
    assert [node.attr[a.name] for a in optional] == [a.default_value for a in optional]
