"""The target `java`."""

import shutil
import subprocess
from pathlib import Path

import pytest

from checks.java import compile_java
from opwright.codegen import pipeline
from opwright.codegen.settings import Settings
from tests.codegen.making import (
    HERE,
    SCALE,
    allowing,
    attr,
    gives,
    length,
    library_of,
    op,
    overlay,
    put,
    quoted,
    takes,
)

FORMS = (HERE / "forms.pbtxt").read_text()
CLASHING = """
    Boolean Class Collections CoreOps Deprecated If IfOp Iterable Iterator List Long Op
    OpSupport Operand Operands Options Output Scope Shape String U TInt32 TType Tensor
    Create Wait
"""
MEMBERS = "scope options builder each index operation op size class java Operands com"
PROSE = (
    "*/ `*/` \\u000a `\\u0` `{` @x `@y` <p> & é\n\n# A\n\n-\n\n| a |\n|-|\n| b |\n```"
)


def classes(text, *overlays, **options):
    settings = Settings(targets=("java",), package="acme", options=options)
    return pipeline.files_of(library_of(text, *overlays), settings)


def test_a_class_reads_as_its_golden_file():
    text = classes(FORMS)["java/acme/ops/core/Single.java"]
    assert text == (HERE / "Single.java.txt").read_text()


def test_endpoints_name_the_classes_and_packages():
    change = 'endpoint { name: "linalg.int.Times" } endpoint { name: "Scale" }'
    files = classes(SCALE, overlay("Scale", change), package="com.acme")
    assert {path.removeprefix("java/com/acme/") for path in files} == {
        *("core/Scale.java", "linalg/int_/Times.java", "Ops.java", "OpSupport.java"),
        *("CoreOps.java", "LinalgOps.java", "LinalgIntOps.java"),
    }


def test_a_bad_package_is_a_finding(opwright):
    put("a.pbtxt", SCALE)
    outcome = opwright("generate", "a.pbtxt", "--target=java", "--option=package=a b")
    assert "is no Java package" in outcome.err


def test_what_tensorflow_lacks_is_spelled_in_its_terms():
    optional = takes("bias", "type: DT_FLOAT optional: true")
    text = classes(op("A", optional, attr("eps", "double")))[
        "java/acme/ops/core/A.java"
    ]
    assert "Iterable<? extends Operand<TFloat32>> bias, Tensor eps)" in text


def awkward_ops():
    typed = 'type_attr: "T"'
    for name in CLASHING.split():
        yield op(
            name,
            *(takes(each, typed) for each in MEMBERS.split()[:-1]),
            gives("shape", f'{typed} number_attr: "n"' if len(name) % 2 else typed),
            *(attr("T", "type"), length("n", default="i: 1")),
            attr("shapes", "list(shape)", "list { shape {} }"),
            attr(
                "out", "type", "type: DT_QINT8", allowing("type: [DT_QINT8, DT_HALF]")
            ),
            f"description: {quoted(PROSE)} raises {{ when: {quoted(PROSE)} }}",
        )
    yield op("Outputs", *map(gives, MEMBERS.split()))
    yield op("Attrs", *(attr(each, "int", "i: 1") for each in MEMBERS.split()))
    around = gives("list", 'type: DT_BOOL number_attr: "n"')
    yield op("Around", gives("first"), around, gives("last"), length("n", 1, "i: 2"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_every_class_compiles_without_a_warning_and_builds_its_op(opwright):
    put("clashing.pbtxt", "".join(awkward_ops()))
    java = ["generate", "--target", "java", "--keep-last", "--option"]
    own = [HERE / f"{name}.pbtxt" for name in ("awkward", "forms")]
    assert (
        opwright(*java, "package=x", *own, "clashing.pbtxt", "--out", "o/x").err == ""
    )
    put("around.pbtxt", list(awkward_ops())[-1])
    library = [HERE.parents[1] / "opdefs", HERE / "values.pbtxt", "around.pbtxt"]
    assert opwright(*java, "package=com.acme.ops", *library, "--out", "o/a").err == ""
    sources = [*Path("o").rglob("*.java"), HERE / "Program.java"]
    assert compile_java(sources, Path()) == ""

    printed = subprocess.check_output(["java", "-cp", "classes", "Program"], text=True)
    for lines in (
        "MatMul\n[transpose_a, true]\n[transpose_b, false]\n",
        "TopKV2\n[index_type, DataType[name=TInt32]]\n[sorted, true]\n",
        "TopKV2\n[index_type, DataType[name=TInt64]]\n",
        "IdentityN\n0\n1\nAround\n[n, 2]\n3\n",
        "[floats, [0.1, -Infinity, 1.0E20]]\n[flags, [true]]\n[sizes, [1, 2]]\n",
    ):
        assert lines in printed

    put("Bad.java", "/** <b>Never closed. */ class Bad {}")
    assert "not closed" in compile_java([Path("Bad.java")], Path())
