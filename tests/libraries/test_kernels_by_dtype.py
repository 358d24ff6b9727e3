"""Kernels that serve only some dtypes, beside a general one or without it."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright import authoring, generated
from opwright.runtime.ops.registry import interfaces
from tests.libraries.conftest import forget_modules_below
from tests.libraries.files import DEFINITION, KERNEL, edit

PICK = """op {
  name: "Pick"
  input_arg { name: "x" type_attr: "T" } output_arg { name: "y" type_attr: "out" }
  attr { name: "T" type: "type"
    allowed_values { list { type: [DT_HALF, DT_BFLOAT16, DT_FLOAT, DT_DOUBLE] } } }
  attr { name: "out" type: "type" default_value { type: DT_INT32 } }
}"""
DTYPES = (np.float16, ow.bfloat16, np.float32, np.float64)
FOR_FLOAT32 = '@ow.kernel("ScaledSquare", T=["float32"])'


def register(number, **dtypes):
    ow.kernel("Pick", **dtypes)(lambda x: number)


def picked(lib, **attrs):
    """Which kernel runs for each dtype: the same eagerly, again, and in a Session."""
    ops = lib.Ops(ow.Scope(ow.Graph()))
    inputs = [np.zeros((), dtype) for dtype in DTYPES]
    planned = ow.Session(ops.scope.graph).run([ops.pick(x, **attrs) for x in inputs])
    for _ in range(2):
        assert [int(lib.Pick(ow.Scope(), x, **attrs)) for x in inputs] == planned
    return planned


@pytest.mark.parametrize("general_first", [True, False])
def test_a_kernel_for_a_dtype_comes_before_the_general_one(general_first):
    lib = ow.load_ops(PICK)
    steps = [(0, {}), (1, {"T": [np.float32, "double"]}), (2, {"T": ow.bfloat16})]
    for number, dtypes in steps if general_first else steps[::-1]:
        register(number, **dtypes)
    assert picked(lib) == [0, 2, 1, 1]
    register(3, T=[np.float64])
    register(4)
    assert picked(lib) == [4, 2, 1, 3]


def test_several_attrs_must_all_fit():
    lib = ow.load_ops(PICK)
    register(0)
    register(1, T=np.float32, out=[np.int64])
    assert picked(lib) == [0, 0, 0, 0]
    assert picked(lib, out=np.int64) == [0, 0, 1, 0]


def test_a_dtype_that_no_kernel_serves(scope, graph):
    lib = ow.load_ops(PICK)
    register(1, T=[np.float32, np.float64])
    message = "has no kernel for T = float16, only for T = float32 or float64"
    with pytest.raises(ow.UnimplementedError, match=f"Pick: {message}"):
        lib.Pick(scope, np.float16(0))
    served, other = (lib.Pick(ow.Scope(graph), x) for x in (0.0, np.float16(0)))
    assert ow.Session(graph).run(served) == 1
    with pytest.raises(ow.UnimplementedError, match=f"'Pick_1' .Pick. {message}"):
        ow.Session(graph).run([served, other])


@pytest.mark.parametrize(
    ("dtypes", "message"),
    [
        ({"U": np.float32}, r"names 'U', and the type attrs are \['T', 'out'\]"),
        ({"T": [np.int8]}, "is for int8, and attr 'T' allows only float16, bfloat16"),
        ({"T": []}, "keyword T: got no dtype"),
        ({"T": [float]}, "keyword T: .* is not a dtype"),
    ],
)
def test_mistakes_are_refused_and_leave_nothing_behind(dtypes, message):
    lib = ow.load_ops(PICK)
    register(0)
    with pytest.raises(ow.InvalidArgumentError, match=message):
        register(1, **dtypes)
    assert picked(lib) == [0, 0, 0, 0]


def test_beside_a_function_that_is_an_op(scope):
    @ow.op
    def which(x: NDArray[np.floating]) -> NDArray[np.int32]:
        return np.int32(0)

    ow.kernel(which, Tx=np.float64)(lambda x: 1)
    assert [int(which(scope, dtype(0))) for dtype in DTYPES[2:]] == [0, 1]


def test_the_other_dtypes_still_borrow(scope):
    lib = ow.load_ops("""op {
      name: "Neg" attr { name: "T" type: "type" }
      input_arg { name: "x" type_attr: "T" } output_arg { name: "y" type_attr: "T" }
    }""")
    ow.kernel("Neg", T=np.int64)(lambda x: x * 10)
    assert [int(lib.Neg(scope, x)) for x in (np.int32(2), np.int64(2))] == [-2, 20]


def test_a_plan_does_not_go_around_it(graph, ops):
    x = ops.array.placeholder(np.float32, shape=[64])
    y, session = ops.math.square(x + 1.0) * 2.0, ow.Session(graph)
    ones = np.ones(64, np.float32)
    for dtype, expected in ((np.float64, 8), (np.float32, -4)):
        ow.kernel(generated.Square, T=dtype)(np.negative)
        for _ in range(3):
            assert session.run(y, {x: ones})[0] == expected


def test_nor_around_one_whose_op_has_native_code(graph, ops):
    lib = ow.load_ops(PICK.replace('type_attr: "out"', 'type_attr: "T"'))
    authoring.elementwise("Pick", lambda x: x * x)
    interfaces("Pick", lowering=lambda x: x * x)
    ow.kernel("Pick", T=np.float32)(lambda x: -x)
    x = ops.array.placeholder(np.float32, shape=[64])
    y, session = lib.Pick(ops.scope, x + 1.0) * 2.0, ow.Session(graph)
    for _ in range(3):
        assert session.run(y, {x: np.ones(64, np.float32)})[0] == -4


def test_a_script_replaces_all_of_a_librarys_kernels(project, scope):
    KERNEL.write_text(f"{KERNEL.read_text()}\n{FOR_FLOAT32}\ndef _(x): return -x\n")
    sys.path.insert(0, "src")
    lib = ow.load_ops("opdefs", kernels="mine.kernels")
    inputs = np.float32(3), np.float64(3)
    assert [float(lib.ScaledSquare(scope, x)) for x in inputs] == [-3, 9]
    ow.kernel(lib.ScaledSquare)(lambda x: x)
    assert [float(lib.ScaledSquare(scope, x)) for x in inputs] == [3, 3]


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ("", "pbtxt:7: KERNEL_DTYPE: ScaledSquare has no kernel for T = float64;"),
        ('ow.kernel("ScaledSquare", T="float64")(lambda x: x)', None),
        ('ow.kernel("ScaledSquare")(lambda x: x)', None),
        ('ow.kernel("ScaledSquare", T="float64")(lambda x, y: x)', "takes 'y'"),
        ('ow.kernel("ScaledSquare", T=["double", "int8"])(abs)', "is for int8, and"),
        ('ow.kernel("ScaledSquare", Tx="float64")(abs)', "MISMATCH: .* names 'Tx'"),
    ],
)
def test_check(added, expected, check):
    edit(KERNEL, '@ow.kernel("ScaledSquare")', f"{added}\n{FOR_FLOAT32}")
    found = check()
    assert len(found) == bool(expected)
    assert not expected or re.search(expected, found[0])


@pytest.mark.slow
def test_check_asks_numba_only_for_the_dtypes_that_it_serves(check):
    edit(DEFINITION, "DT_DOUBLE", "DT_HALF")
    compiled = "(numba.njit(lambda x, factor: factor * x * x))"
    source = f"{KERNEL.read_text()}\nimport numba\n{FOR_FLOAT32[1:]}{compiled}"
    KERNEL.write_text(source)
    assert check() == []
    forget_modules_below(Path.cwd())
    edit(KERNEL, '["float32"]', '["float32", "float16"]')
    assert "Numba cannot compile the kernel of ScaledSquare for float16" in check()[0]


def test_show_and_the_page_tell_which_dtypes_run(project, opwright):
    edit(KERNEL, '@ow.kernel("ScaledSquare")', FOR_FLOAT32)
    assert (
        "Kernel:     for T = float32: in mine.kernels.math.scaled_square\n"
        "            otherwise: none\n"
    ) in opwright("show", "ScaledSquare").out
    edit("pyproject.toml", "out =", "coverage = true\nout =")
    assert opwright("generate").status == 0
    (page,) = Path("src/mine/generated/docs").rglob("?caled*quare.md")
    assert "`float32` (a graph may hold `float64`, which no kernel" in page.read_text()
