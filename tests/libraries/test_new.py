import importlib
import json
from pathlib import Path

import black
import pytest

import opwright as ow
from opwright.codegen.mounting import forget_modules
from tests.libraries.files import DEFINITION, KERNEL, ops_in, python, snapshot, write

pytestmark = pytest.mark.usefixtures("project")

AWKWARD = (
    *("--input", "from: N * T", "--input", "ops: int32"),
    *("--output", "outputs: T", "--output", "rest: Ts"),
    *("--attr", "T: {float, double}", "--attr", "N: int", "--attr", "Ts: list(type)"),
    *("--attr", "lambda: float = 0.9", "--attr", "sizes: list(int) = [1]"),
)


def ids(opwright):
    return {each["id"] for each in json.loads(opwright("check", "--format=json").out)}


@pytest.mark.parametrize("kind", [(), ("--composite",)])
def test_only_the_docs_and_the_code_are_left_to_fill_in(kind, opwright):
    place = ("--group", "image.filters", "--family", "blur")
    assert opwright("new", "Ow", *AWKWARD, *place, *kind).status == 0
    assert ids(opwright) == {"MISSING_DOCS"}
    code = Path("src/mine/kernels/image/filters/blur.py").read_text()
    mode = black.Mode(target_versions={black.TargetVersion.PY311})
    assert black.format_str(code, mode=mode) == code
    wrapper = importlib.import_module("mine.generated.image.filters").Ow
    with pytest.raises(ow.UnimplementedError, match="not written yet"):
        wrapper(ow.Scope(), [1.0], 2, [ow.int32])


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_family_that_exists_is_added_to(newline, opwright):
    for file in (DEFINITION, KERNEL):
        file.write_bytes(file.read_bytes().replace(b"\n", newline))
    before = {file: file.read_bytes() for file in (DEFINITION, KERNEL)}
    place = ("--group", "math", "--family", "scaled_square")
    assert opwright("new", "Cube", *place, "--summary", 'Says "x³".').status == 0
    for file, old in before.items():
        new = file.read_bytes()
        assert new.startswith(old) and new.count(b"\n") == new.count(newline)
    assert ops_in(DEFINITION.read_text("utf-8"))["Cube"].summary == 'Says "x³".'
    assert ids(opwright) == {"MISSING_DOCS"}


def test_a_module_gains_the_imports_and_keeps_the_names_that_it_has(opwright):
    write("src/mine/kernels/cube.py", '"""Doc."""\nimport math\ndef cube(): return 8\n')
    assert opwright("new", "Cube").status == 0
    assert ids(opwright) == {"MISSING_DOCS"}
    assert importlib.import_module("mine.kernels.cube").cube() == 8


def test_an_op_is_copied_from_a_catalog(opwright):
    text = """op { name: "Other" }
    op { name: "Acme>Blur" summary: "Blurs." description: "One\\nEND\\ntwo"
         input_arg { name: "x" type: DT_FLOAT description: "Pixels." }
         is_stateful: true deprecation { version: 3 } }"""
    write("catalog.pbtxt", text)
    assert opwright("new", "Acme>Blur", "--from", "catalog.pbtxt").status == 0
    copied = ops_in(Path("opdefs/acme_blur.pbtxt").read_text())
    assert copied == {"Acme>Blur": ops_in(text)["Acme>Blur"]}
    assert "did you mean Other?" in opwright("new", "Othr", "--from=catalog.pbtxt").err


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ScaledSquare"], 1, "scaled_square.pbtxt:2:3: DUPLICATE_OP"),
        ([], 2, "--missing"),
        (["--missing", "Absent"], 1, "UNKNOWN_OP"),
        (["../Scale"], 1, "BAD_NAME"),
        (["scale"], 1, "must be a capital letter"),
        (["_Scale"], 1, "would get no wrapper"),
        (["A", "--input", "x: flot"], 1, "did you mean float?"),
        (["A", "--input", "x: T"], 1, 'declare it as in "T: type"'),
        (["A", "--attr", "k: int >= 2 = 1"], 1, "BAD_DEFAULT"),
        (["A", "--group", "../up"], 2, "--group"),
        (["A", "--family", "a/b"], 2, "--family"),
        (["A", "--from", "absent.pb"], 1, "UNREADABLE"),
        (["A", "--from", "a.pb", "--input", "x: float"], 2, "--from"),
    ],
)
def test_a_refusal_writes_nothing(arguments, status, message, opwright):
    before = snapshot()
    outcome = opwright("new", *arguments)
    assert (outcome.status, snapshot()) == (status, before)
    assert message in outcome.err


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("opdefs/cube.pbtxt", 'name: "Bare"', "one bare op"),
        ("opdefs/cube.pbtxt", "op {", "SYNTAX"),
        ("src/mine/kernels/cube.py", "def broken(", "BAD_KERNELS"),
    ],
)
def test_a_file_that_cannot_be_added_to_is_reported(file, text, message, opwright):
    write(file, text)
    before = snapshot()
    status, _, error = opwright("new", "Cube")
    assert (status, snapshot()) == (1, before)
    assert message in error


def test_one_command_starts_all_that_imported_ops_lack(opwright):
    write(
        "points.cc",
        """
        REGISTER_OP("GatherPoint").Input("xs: N * T").Input("from: int32")
            .Output("y: T").Output("n: int32").Attr("T: {half, float}").Attr("N: int")
            .Attr("lambda: int >= 2").Attr("mode: {'a', 'b'}");
        REGISTER_OP("CountPoints").Input("x: float").Output("n: int32");
        REGISTER_OP("Neg").Input("x: T").Output("y: T").Attr("T: {float}");
        """,
    )
    opwright("import", "points.cc", "--out", "opdefs/geometry")
    kernel = KERNEL.read_bytes()
    assert opwright("new", "--missing", "CountPoints").out.endswith(
        "Started 1 kernel, 0 gradients and 1 test\n"
    )
    assert "1 kernel, 1 gradient and 2 tests" in opwright("new", "--missing").out
    forget_modules("mine.kernels")  # as a new process would
    assert ids(opwright) == {"MISSING_DOCS"} and KERNEL.read_bytes() == kernel
    before = snapshot()
    assert "0 kernels, 0 gradients and 0 tests" in opwright("new", "--missing").out
    assert snapshot() == before

    opwright("generate")
    tests = Path("tests/test_geometry_points.py")
    assert "3 skipped" in python("-m", "pytest", "-q", tests)
    stubs = {}
    exec(tests.read_text(), stubs)
    with pytest.raises(ow.UnimplementedError, match="kernel is not written yet"):
        stubs["test_gather_point"]()


def test_outside_a_library_it_points_to_init(opwright, monkeypatch):
    monkeypatch.chdir("..")
    assert "run `opwright init`" in opwright("new", "Cube").err
