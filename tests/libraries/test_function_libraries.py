"""Python modules among a library's definitions."""

import importlib
from pathlib import Path

import numpy as np
import pytest

import opwright as ow
from opwright.codegen.mounting import forget_modules
from opwright.testing import check_op
from tests.libraries.files import CELL, commit, edit, python, write

X = np.array([0.1, -0.7, 9.0])
MODULE = Path("src/mine/ops/nn/clipping.py")
DOCS = '''"""Squeezes `x`.

    Args:
        x: Numbers.
        limit: The bound.

    Returns:
        Smaller numbers.

    Examples:
        >>> float(soft_clip(scope, 50.0).numpy() + SoftClip(scope, 50.0).numpy())
        2.0
    """'''
VARIABLE = 'F = TypeVar("F", np.float32, np.float64)'


@pytest.fixture(autouse=True)
def library(project):
    text = CELL.replace('"""Squeezes `x`."""', DOCS)
    write(MODULE, text.replace(VARIABLE, "from mine.kinds import F"))
    write("src/mine/kinds.py", f"from typing import *\nimport numpy as np\n{VARIABLE}")
    write("src/mine/ops/script.py", "raise SystemExit('no op is here')")
    edit("pyproject.toml", '["opdefs"]', '["opdefs", "src/mine/ops"]')


def test_the_function_is_the_kernel_of_the_generated_class(opwright, monkeypatch):
    assert "Generated 2 ops" in opwright("generate").out
    assert opwright("generate", "--check").status == 0
    page = Path("src/mine/generated/docs/nn/SoftClip.md").read_text()
    assert "The bound." in page and "from mine.ops.nn.clipping import soft_clip" in page
    monkeypatch.syspath_prepend("src")
    generated = importlib.import_module("mine.generated")
    (y,) = check_op(generated.SoftClip, X, wrt=["x"])
    np.testing.assert_allclose(y, np.tanh(X))

    # Both classes are one op to a saved graph.
    graph = ow.Graph()
    inner = importlib.import_module("mine.ops.nn.clipping").soft_clip(
        ow.Scope(graph), 9.0
    )
    generated.Ops(ow.Scope(graph)).withName("y").nn.soft_clip(inner)
    graph.save("g.pb")
    program = (
        "import opwright as ow; graph = ow.Graph.load('g.pb', ['mine.generated']);"
        "print(f\"{ow.Session(graph).run('y:0'):.3f}\")"
    )
    assert python("-c", program, path=["src"]) == "0.762\n"


@pytest.mark.parametrize("named", ["mine.ops.nn.clipping", str(MODULE), "mine.ops"])
def test_a_module_is_named_by_path_or_by_name(named, opwright):
    edit("pyproject.toml", '"opdefs", "src/mine/ops"', repr(named))
    edit("pyproject.toml", "kernels =", "# kernels =")
    assert opwright("check").out == "Checked 1 op and 1 example: 0 findings\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("limit: float", "limit: dict", "11:1: BAD_FUNCTION: in soft_clip, parameter"),
        ("import numpy as np", "import absent", "4:1: BAD_MODULE: importing mine.ops"),
        ("def _(x):", "def _(x:", "BAD_MODULE"),
        ("        x: Numbers.\n", "", "11:1: MISSING_DOCS: input 'x'"),
        ("2.0", "3.0", "22:9: FAILED_EXAMPLE"),
        ("def _(x):", "def _(x, y):", "KERNEL_MISMATCH: the shape rule"),
        ("gradient(soft_clip)", "gradient('SoftClips')", "did you mean SoftClip?"),
        ("@ow.op", "@ow.op(name='ScaledSquare')", "DUPLICATE_OP"),
    ],
)
def test_check_finds_a_fault_at_its_line(old, new, expected, opwright):
    edit(MODULE, old, new)
    status, out, _ = opwright("check")
    assert status == 1 and f"{MODULE}:" in out and expected in out


def test_a_module_that_is_named_must_have_an_op(opwright):
    assert "BAD_MODULE: no function" in opwright("generate", "src/mine/kinds.py").err


def test_diff_imports_each_side_with_its_own_package(opwright):
    commit()
    assert opwright("diff", "--against=HEAD").out == "Compared 2 ops: no changes\n"
    edit("src/mine/kinds.py", "float64", "float16")
    edit(MODULE, "= 1.0", "= 2.0")
    status, out, _ = opwright("diff", "--against=HEAD")
    assert status == 1 and "no longer allows float64" in out and "had 1.0" in out
    write("old/ops.py", CELL), write("new/ops.py", CELL.replace("= 1.0", "= 2.0"))
    assert "DEFAULT_CHANGED" in opwright("diff", "old/ops.py", "new").out


def test_load_ops_takes_modules_from_anywhere(tmp_path, monkeypatch):
    folder = Path("src/mine/ops").resolve()
    monkeypatch.chdir(tmp_path.parent)
    first = ow.load_ops(folder)
    edit(folder / "nn/clipping.py", "return limit *", "return -limit *")
    results = [
        x.SoftClip(ow.Scope(), 50.0).numpy() for x in (first, ow.load_ops(folder))
    ]
    assert results == [1, -1]


def test_coverage_knows_the_function_and_its_gradient(opwright):
    edit("pyproject.toml", "out =", "coverage = true\nout =")
    opwright("generate")
    index = Path("src/mine/generated/docs/nn/index.md")
    with_gradient = index.read_text()
    edit(MODULE, "@ow.register_gradient(soft_clip)", "")
    opwright("generate")
    assert index.read_text().count("yes") == with_gradient.count("yes") - 1 == 1


def test_tex_without_a_raw_string_is_recovered_and_reported(opwright):
    formula = r"$\frac{x}{2} \times \beta \nu$"
    edit(MODULE, "Squeezes `x`.", f"Gives {formula}.")
    assert "GARBLED_DOCSTRING" in opwright("generate").err
    page = Path("src/mine/generated/docs/nn/SoftClip.md").read_text()
    assert formula in page and "| The bound. |" in page
    assert f"{MODULE}:11:1: warning: GARBLED_DOCSTRING" in opwright("check").out
    edit(MODULE, '"""Gives', 'r"""Gives')
    assert "0 findings" in opwright("check").out


EXTRA = "src/mine/ops/extra.py"
MARKS = "import pathlib; pathlib.Path('ran').touch()\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({EXTRA: CELL.replace("soft_", "") + MARKS}, {}),
        ({EXTRA: CELL.replace("soft_", "") + MARKS}, {EXTRA: "# a script"}),
        (
            {
                "src/mine/helper.py": MARKS,
                "src/mine/__init__.py": "from . import helper",
            },
            {"src/mine/__init__.py": ""},
        ),
    ],
)
def test_diff_runs_a_module_that_only_the_commit_has_if_asked(old, new, opwright):
    files = [write(path, text) for path, text in old.items()]
    commit()
    for file in files:
        file.unlink()
    for path, text in new.items():
        write(path, text)
    status, _, error = opwright("diff", "--against=HEAD")
    assert status == 1 and "--run-old-modules" in error and not Path("ran").exists()
    assert "Compared 2" in opwright("diff", "--against=HEAD", "--run-old-modules").out
    assert Path("ran").exists()


def test_diff_does_not_run_a_package_file_that_only_the_commit_has(opwright):
    file = write("src/mine/ops/__init__.py", MARKS)
    commit()
    file.unlink()
    assert opwright("diff", "--against=HEAD").status == 0 and not Path("ran").exists()


def test_new_starts_a_backward_pass_on_arrays(opwright):
    edit(MODULE, "@ow.register_gradient(soft_clip)", "")
    specs = ["x: T", "b: T | None", "rng: Generator"]
    inputs = [part for spec in specs for part in ("--input", spec)]
    outputs = ["--output", "y: T", "--output", "t: Saved(T)"]
    attrs = ["--attr", "T: {float, double}", "--attr", "eps: float = 1e-300"]
    assert opwright("new", "Mix", *inputs, *outputs, *attrs).status == 0
    assert (
        '"double" default_value { f: 1e-300 }' in Path("opdefs/mix.pbtxt").read_text()
    )
    assert "2 gradients" in opwright("new", "--missing").out
    assert "@ow.vjp(soft_clip)" in MODULE.read_text()
    forget_modules("mine.kernels")  # as a new process would
    forget_modules("mine.ops")
    assert "0 gradients" in opwright("new", "--missing").out
    *findings, _ = opwright("check").out.splitlines()
    assert {line.split(": ")[1] for line in findings} == {"MISSING_DOCS"}


NOISE = """
import enum
import numpy as np
import opwright as ow
from numpy.typing import NDArray
from typing_extensions import deprecated

Floats = NDArray[np.float64]

class Noise(enum.Enum):
    NORMAL = 1

@ow.op
def noise(gen: np.random.Generator, x: Floats, by: float, kind: Noise = 1) -> Floats:
    return x + by * gen.normal()

@deprecated("Use noise.")
@ow.op
def old(x: Floats) -> Floats:
    return x
"""


def test_a_generated_class_takes_what_its_function_does(opwright, monkeypatch, scope):
    write("src/mine/ops/nn/noisy.py", NOISE)
    opwright("generate")
    monkeypatch.syspath_prepend("src")
    generated = importlib.import_module("mine.generated")
    seeded = generated.Noise(scope, 3, 0.0, 2.0)
    assert float(seeded) == 2 * np.random.default_rng(3).normal()
    assert float(generated.Ops(scope).nn.noise(x=1.0, by=0.0)) == 1
    with pytest.raises(TypeError, match="missing required argument 'x'"):
        generated.Noise(scope, by=1.0)
    with pytest.raises(ow.InvalidArgumentError, match="attr by: is required"):
        generated.Noise(scope, x=1.0)
    text = Path("src/mine/generated/nn/noise.py").read_text()
    assert "    from mine.ops.nn.noisy import Noise as Noise_" in text
    assert 'kind: Literal["NORMAL"] | Noise_ =' in text
    assert "Use noise." in Path("src/mine/generated/docs/nn/Old.md").read_text()
