import re
import shutil

import pytest

from opwright.codegen.findings import Rule
from opwright.testing import check_op
from tests.libraries.files import DEFINITION, KERNEL, ROOT, edit, python, write

SIGNATURE = "x: NDArray[Any], *, factor: float"
SPARE = 'attr { name: "spare" type: "int" default_value { i: 1 } description: "d" }'
REPLACED = 'deprecated { replacement: "ScaledSquare" }'


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        (DEFINITION, "DT_DOUBLE", "DT_DOUBEL", r"pbtxt:7: BAD_VALUE: .* DT_DOUBLE\?"),
        (DEFINITION, "  summary:", "  # summary:", "pbtxt:2: MISSING_DOCS: .* summary"),
        (DEFINITION, '"Numbers, of any shape."', '" "', "pbtxt:5: MISSING_DOCS: input"),
        (DEFINITION, "  example:", f"{SPARE} example:", "UNUSED_ATTR: attr 'spare'"),
        (DEFINITION, "4.5]", "5.5]", r"(?s)pbtxt:13: FAILED_EXAMPLE: .*5\.5.*4\.5"),
        (DEFINITION, ">>> Sc", ">>>Sc", "FAILED_EXAMPLE: .* not valid doctest"),
        (KERNEL, "factor * x * x", "1 / 0", "FAILED_EXAMPLE: .* division by zero"),
        (KERNEL, '@ow.kernel("ScaledSquare")', "", "NO_KERNEL: .* mine.kernels.math"),
        (KERNEL, 'rule("ScaledSquare', 'rule("ScaledSqare', r"py:9: KERNEL_W.*quare\?"),
        (
            KERNEL,
            'ent("ScaledSquare',
            'ent("ScaledSquares',
            r"py:19: KERNEL_W.*quare\?",
        ),
        (
            DEFINITION,
            "  example:",
            'superseded_by: "Scaled" example:',
            "12: UNKNOWN_OP",
        ),
        (
            DEFINITION,
            "  example:",
            f"{REPLACED} example:",
            "UNKNOWN_OP: the replacement",
        ),
        (DEFINITION, "[1.0,", "[ops.math.abs(1.0),", "FAILED_EXAMPLE: .* built-in ops"),
        (DEFINITION, "[1.0,", "[Abs(scope, 1.0),", "FAILED_EXAMPLE: .* import Abs`"),
        (KERNEL, "factor: float", "facter: float", r"py:14: KERNEL_MISM.* factor\?"),
        (KERNEL, SIGNATURE, "*, factor", r"MISMATCH: .* takes \(\) by position"),
        (KERNEL, SIGNATURE, "x, y, *, factor", "MISMATCH: .* takes 'y'"),
        (KERNEL, SIGNATURE, "factor, y=0", "takes 'factor' where it is given 'x'"),
        (KERNEL, SIGNATURE, "y, factor, /", "takes 'factor' only by position"),
        (KERNEL, "(x: ow.Spec)", "(x, context)", "MISMATCH: the shape rule"),
        (KERNEL, "ops: Any, ", "", "MISMATCH: the gradient"),
        (KERNEL, "import opwright as ow", "import absent", "py:5: BAD_KERNELS"),
        (KERNEL, "import opwright as ow", "raise SystemExit", "py:5: BAD_KERNELS"),
        (KERNEL, "return x\n", "return (x\n", "py:11: BAD_KERNELS: .*SyntaxError"),
    ],
)
def test_one_fault_gives_one_finding(file, old, new, expected, check):
    edit(file, old, new)
    (finding,) = check()
    assert re.search(expected, finding)


@pytest.mark.parametrize(
    "signature",
    ["anything, factor", "x, *, factor, T, context", "*xs, **attrs", "x, factor, k=1"],
)
def test_every_way_to_take_the_arguments_is_accepted(signature, check):
    edit(KERNEL, SIGNATURE, signature)
    assert check("--ignore", "FAILED_EXAMPLE") == []


def test_a_composite_needs_a_body_and_no_kernel(check):
    edit(DEFINITION, "  example:", "composite: true example:")
    missing, stray = check()
    assert "NO_KERNEL: ScaledSquare has no body" in missing
    assert "KERNEL_WITHOUT_OP: the kernel of ScaledSquare never runs" in stray


@pytest.mark.parametrize(
    ("importer", "line", "misplaced"),
    [
        (KERNEL, "", 3),
        (KERNEL, "from . import other", 0),
        (KERNEL, "from .other import scaled_square", 0),
        (KERNEL.with_name("__init__.py"), "from . import other", 0),
    ],
)
def test_a_kernel_must_be_where_its_wrapper_looks(importer, line, misplaced, check):
    KERNEL.rename(KERNEL.with_name("other.py"))
    write(importer, line)
    assert ["MISPLACED_KERNEL" in each for each in check()] == [True] * misplaced


def test_the_definitions_count_and_not_the_generated_files(check):
    shutil.rmtree("src/mine/generated")
    edit(DEFINITION, "factor", "gain")
    edit(KERNEL, "factor", "gain")
    edit(KERNEL, "import opwright as ow", "import opwright as ow; print('noise')")
    assert check() == []


def test_a_gradient_for_an_override_may_have_any_name(check):
    edit(
        KERNEL,
        "@ow.register_g",
        '@ow.register_gradient("GuidedScaledSquare")\n@ow.register_g',
    )
    assert check() == []


def test_asking_check_op_for_a_missing_gradient_fails(project, monkeypatch):
    edit(KERNEL, 'gradient("ScaledSquare', 'gradient("ScaledSquares')
    monkeypatch.syspath_prepend("src")
    from mine.generated import ScaledSquare

    assert (
        check_op(ScaledSquare, 2.0)
        == check_op(ScaledSquare, 2.0, gradient_order=0)
        == [4]
    )
    for demand in ({"wrt": ["x"]}, {"gradient_order": 1}):
        with pytest.raises(AssertionError, match="registered as 'ScaledSquares'"):
            check_op(ScaledSquare, 2.0, **demand)


@pytest.mark.slow
@pytest.mark.parametrize("has_example", [True, False])
@pytest.mark.parametrize(
    ("decorator", "result", "refused"),
    [
        ("@numba.njit", "factor * x * x", "float16"),
        ("", "numba.njit(lambda y: y * y)(x) * factor", "float16"),
        ("@numba.njit", "np.hypot(x, 0.0) ** 2 * factor", "float16, complex64"),
        ("", "numba.njit(lambda y: y * y)(x + np.float32(0)) * factor", None),
    ],
)
def test_a_dtype_that_numba_refuses(decorator, result, refused, has_example, check):
    edit(DEFINITION, "DT_DOUBLE", "DT_HALF, DT_COMPLEX64")
    if not has_example:
        write(DEFINITION, DEFINITION.read_text().partition("  example:")[0] + "}")
    edit(KERNEL, "import opwright as ow", "import numba, numpy as np, opwright as ow")
    edit(KERNEL, "def scaled_square(", f"{decorator}\ndef scaled_square(")
    edit(KERNEL, "factor * x * x", result)
    expected = f"7: KERNEL_DTYPE: .* for {refused}, which attr 'T' allows"
    assert [bool(re.search(expected, each)) for each in check()] == [True] * bool(
        refused
    )


def test_a_borrowed_kernel_counts(check):
    write(
        "opdefs/borrowed.pbtxt",
        """op { name: "Neg" input_arg { name: "x" type_attr: "T" }
        output_arg { name: "y" type_attr: "T" } attr { name: "T" type: "type" }
        example: ">>> int(abs(Neg(scope, 2)) + ops.neg(5))\\n-3"
        superseded_by: "Sub" }""",
    )
    assert check("--ignore", "MISSING_DOCS") == []


def test_ops_files_and_ignored_findings_narrow_the_check(check):
    write("opdefs/bare.pbtxt", 'op { name: "Bare" }')
    assert len(check()) == len(check("Bare")) == len(check("opdefs/bare.pbtxt")) == 2
    assert check("ScaledSquare") == check("opdefs/math") == []
    assert "did you mean Bare?" in check("bare")[0]
    edit("pyproject.toml", "out =", 'ignore = ["NO_KERNEL:Bare"]\nout =')
    assert check("--ignore", "MISSING_DOCS") == []
    assert len(check("--ignore", "MISSING_DOCS:Other")) == 1


def test_errors_in_one_op_do_not_hide_the_findings_of_another(check):
    write("opdefs/bad.pbtxt", 'op { name: "bad" }\nop { name: "Bare" summary: "s" }')
    assert [each.split(": ")[1] for each in check()] == ["BAD_NAME", "NO_KERNEL"]


def test_files_from_elsewhere_are_checked_without_the_kernels(project, opwright):
    write("../a.pbtxt", 'op { name: "A" summary: "s" attr { name: "T" type: "type" } }')
    status, out, _ = opwright("check", "../a.pbtxt", "--ignore", "MISSING_DOCS")
    assert status == 1 and "UNUSED_ATTR" in out
    assert out.endswith("Checked 1 op, with no kernel package: 1 finding\n")


def test_a_wrong_id_is_refused(check, opwright):
    assert "NO_KERNEL?" in opwright("check", "--ignore", "NO_KERNAL").err
    edit("pyproject.toml", "out =", 'ignore = ["NO_KERNAL"]\nout =')
    assert "BAD_SETTING" in check()[0]


def test_the_page_lists_exactly_the_ids():
    page = (ROOT / "docs/findings.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `([A-Z_]+)` \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(Rule.__members__)


@pytest.mark.slow
def test_the_built_in_library_has_no_finding():
    assert python("-m", "opwright", "check", cwd=ROOT).endswith(": 0 findings\n")
