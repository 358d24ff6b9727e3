"""How users' libraries behave beside the built-in one, and beside each other."""

import importlib
import inspect
import sys
from pathlib import Path

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from opwright.testing import check_op
from tests.libraries.files import DEFINITION, KERNEL, edit, write

UNARY = """input_arg { name: "x" type_attr: "T" }
output_arg { name: "y" type_attr: "T" } attr { name: "T" type: "type" }"""
SCALE = f'op {{ name: "Scale" {UNARY} }}'


@pytest.fixture
def notebook():
    return {"__name__": "__main__", "ow": ow, "SCALE": SCALE, "scope": ow.Scope()}


@pytest.fixture
def twins(opwright):
    """Two installed libraries with a ScaledSquare each; the second one's is negated."""
    for name in ("one", "two"):
        opwright("init", name)
        sys.path.insert(0, str(Path(name, "src").resolve()))
        info = f"{name}/src/{name}-1.dist-info"
        write(f"{info}/METADATA", f"Name: {name}\nVersion: 1\n")
        write(
            f"{info}/entry_points.txt", f"[opwright.libraries]\n{name}={name}.generated"
        )
    kernel = "two" / Path(str(KERNEL).replace("mine", "two"))
    edit(kernel, "return factor", "return -factor")
    edit(kernel, "[grad", "[-grad")
    return lambda name: importlib.import_module(f"{name}.generated")


def test_two_libraries_and_the_built_in_one_share_a_graph(twins, ops, graph):
    x = ops.withName("x").array.placeholder(np.float32, shape=[])
    first = twins("one").ScaledSquare(ops.scope, x, factor=10)
    y = ops.withName("y").math.add(first, twins("two").ScaledSquare(ops.scope, x))
    assert ow.Session(graph).run([y, *ow.gradients([y], [x])], {x: 2}) == [36, 36]
    graph.save("both.pb")
    assert ow.Session(ow.Graph.load("both.pb")).run("y:0", {"x:0": 2}) == 36


def test_a_kernel_module_imported_first_does_not_reach_the_other_library(twins, scope):
    assert float(twins("one").ScaledSquare(scope, 2.0)) == 4
    importlib.import_module("two.kernels.math.scaled_square")
    assert float(twins("one").ScaledSquare(scope, 2.0)) == 4
    assert float(twins("two").ScaledSquare(scope, 2.0)) == -4


def test_a_script_replaces_a_kernel_that_is_not_imported_yet(twins, notebook, scope):
    one = twins("one")
    exec('ow.kernel("ScaledSquare")(lambda x: x + 100)', notebook)
    assert float(one.ScaledSquare(scope, 2.0)) == 102
    assert float(twins("two").ScaledSquare(scope, 2.0)) == -4
    with pytest.raises(ow.InvalidArgumentError, match=r"each have an op.*library="):
        exec('ow.kernel("ScaledSquare")', notebook)


def test_an_op_with_a_built_in_name_leaves_the_built_in_op_alone(scope):
    mine = ow.load_ops(f'op {{ name: "Neg" {UNARY} }}')
    assert int(mine.Neg(scope, 2)) == -2
    ow.kernel("Neg")(lambda x: x * 10)
    assert (int(mine.Neg(scope, 2)), int(generated.Neg(scope, 2))) == (20, -2)
    assert int(-scope.constant(2)) == -2


def test_a_borrowed_gradient_gets_built_in_ops_and_the_attrs_it_reads():
    """This MatMul lacks the transpose attrs, and takes the method that they use."""
    old = ow.load_ops("""op {
      name: "MatMul" endpoint: "math.mat_mul"
      input_arg { name: "a" type_attr: "T" } input_arg { name: "b" type_attr: "T" }
      output_arg { name: "product" type_attr: "T" } attr { name: "T" type: "type" }
    }""")
    a, b = np.arange(6.0).reshape(2, 3), np.arange(12.0).reshape(3, 4)
    np.testing.assert_allclose(check_op(old.MatMul, a, b)[0], a @ b)


def test_nothing_is_borrowed_if_the_signatures_differ(scope, graph):
    mine = ow.load_ops(f'op {{ name: "Neg" {UNARY} attr {{ name: "k" type: "int" }} }}')
    assert mine.Neg(ow.Scope(graph), 2, 1).op().type == "Neg"
    with pytest.raises(ow.UnimplementedError, match=r'@ow.kernel\("Neg"\)'):
        mine.Neg(scope, 2, 1)


def test_a_cell_run_again_replaces_the_kernel_everywhere(notebook, graph, ops):
    exec("lib = ow.load_ops(SCALE)", notebook)
    wrapper, session = notebook["lib"].Scale, ow.Session(graph)
    x = ops.array.placeholder(np.int32)
    fetches = [wrapper(ops.scope, x), wrapper(ops.scope, 1) + 0]
    for factor in (2, 3):
        exec(f'@ow.kernel("Scale")\ndef scale(x): return x * {factor}', notebook)
        for _ in range(3):  # a repeated call takes a faster path
            assert int(wrapper(notebook["scope"], np.int32(1))) == factor
            assert session.run(fetches, {x: 1}) == [factor, factor]


def test_a_notebook_can_be_run_twice(notebook):
    for factor in (2, 3):
        exec("_ = lib = ow.load_ops(SCALE)", notebook)
        exec(f'_{factor} = lib; ow.kernel("Scale")(lambda x: x * {factor})', notebook)
        assert eval("int(lib.Scale(scope, 1))", notebook) == factor
    assert eval("int(_2.Scale(scope, 1))", notebook) == 2


def test_a_graph_from_a_notebook_loads_with_a_later_library(graph):
    text = f'op {{ name: "Neg" {UNARY} }}'
    for factor in (2, 3):
        lib = ow.load_ops(text)
        ow.kernel("Neg", library=lib)(lambda x, factor=factor: x * factor)
        if not graph.operations:
            lib.Neg(ow.Scope(graph).withName("y"), 1)
            graph.save("saved.pb")
    assert ow.Session(ow.Graph.load("saved.pb", [lib])).run("y:0") == 3


def test_the_latest_library_counts_unless_another_is_named(scope):
    first, second, third = (ow.load_ops(SCALE) for _ in range(3))
    ow.kernel("Scale", library=first)(lambda x: x * 2)
    ow.kernel(second.Scale)(lambda x: x * 3)
    ow.kernel("Scale")(lambda x: x * 4)
    assert [int(each.Scale(scope, 1)) for each in (first, second, third)] == [2, 3, 4]


def test_load_ops_leaves_no_finder(scope):
    finders = sys.meta_path[:]
    lib = ow.load_ops(SCALE)
    assert sys.meta_path == finders
    ow.kernel("Scale")(np.negative)
    assert int(lib.Ops(scope).scale(1)) == -1


def test_a_typo_in_a_kernels_op_is_an_error(notebook):
    with pytest.raises(ow.InvalidArgumentError, match="did you mean 'Scale'"):
        exec('ow.load_ops(SCALE); ow.kernel("Scael")', notebook)


def test_a_composite_uses_its_library_and_the_built_in_ops(graph):
    lib = ow.load_ops(f'{SCALE} op {{ name: "Twice" {UNARY} composite: true }}')
    ow.kernel("Scale")(lambda x: 2 * x)
    ow.register_gradient("Scale")(lambda ops, op, grad: ops.scale(grad))
    ow.composite("Twice")(lambda ops, x: ops.withName("last").math.sin(ops.scale(x)))
    np.testing.assert_allclose(check_op(lib.Twice, np.float64(0.5))[0], np.sin(1))
    assert lib.Twice(ow.Scope(graph), 1.0).op().name == "Twice/last"


@pytest.mark.slow
def test_a_compiled_function_is_a_kernel():
    import numba

    lib = ow.load_ops(f'op {{ name: "Add1" {UNARY} attr {{ name: "k" type: "int" }} }}')
    ow.kernel("Add1")(numba.njit(lambda x, k: x + k))
    assert check_op(lib.Add1, np.arange(2.0), k=3)[0].tolist() == [3, 4]


def test_loaded_wrappers_are_those_that_generate_writes(project):
    sys.path.insert(0, "src")
    lib = ow.load_ops(Path("opdefs"), kernels="mine.kernels")
    assert float(lib.Ops(ow.Scope()).math.scaled_square(3.0)) == 9
    written = Path("src/mine/generated/math/scaled_square.py").read_text()
    assert inspect.getsource(lib.ScaledSquare) in written


@pytest.mark.parametrize(
    "given",
    [
        str(DEFINITION),
        DEFINITION,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n    " + text.replace("\n", "\n    "),
    ],
    ids=["str", "path", "windows", "indented"],
)
def test_text_and_paths_load_alike(given, project):
    text = DEFINITION.read_text()
    lib = ow.load_ops(given(text) if callable(given) else given)
    assert lib.ScaledSquare.__doc__ == ow.load_ops(text).ScaledSquare.__doc__


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("absent.pbtxt", "absent.pbtxt: UNREADABLE"),
        ('op { name: "a" }\nop { nme: "B" }', "(?s)<text>:1:6: BAD_NAME.*<text>:2:6"),
        (b"op {}", "takes text or a path"),
    ],
)
def test_bad_definitions_raise_with_every_finding(given, message):
    with pytest.raises(ow.InvalidArgumentError, match=message):
        ow.load_ops(given)


def test_a_wrapper_class_beats_the_latest_library_for_every_role(scope):
    text = f'{SCALE} op {{ name: "Twice" {UNARY} composite: true }}'
    first, latest = ow.load_ops(text), ow.load_ops(text)
    ow.kernel(first.Scale)(lambda x: x * 2)
    ow.shape_rule(first.Scale)(lambda x: x)
    ow.register_gradient(first.Scale)(lambda ops, op, grad: ops.scale(grad))
    ow.composite(first.Twice)(lambda ops, x: ops.scale(ops.scale(x)))
    assert check_op(first.Twice, np.float64(1), gradient_order=2) == [4]
    assert first.Scale(ow.Scope(ow.Graph()), [1]).shape == (1,)
    assert latest.Scale(ow.Scope(ow.Graph()), [1]).shape is None
    for wrapper in (latest.Scale, latest.Twice):
        with pytest.raises(ow.UnimplementedError):
            wrapper(scope, 1.0)


def test_a_library_is_named_by_its_package_or_its_name(twins, scope):
    one, two = twins("one"), twins("two")
    ow.kernel("ScaledSquare", library="one.generated")(lambda x: x + 1)
    assert [float(each.ScaledSquare(scope, 2.0)) for each in (one, two)] == [3, -4]
    ow.kernel("Neg", library=generated)(lambda x: x + 1)
    assert int(-scope.constant(2)) == 3
    with pytest.raises(
        ow.InvalidArgumentError, match=r"two\.generated has no op 'Neg'"
    ):
        ow.kernel("Neg", library=two)


@pytest.mark.parametrize("module_first", [True, False])
def test_a_plain_module_serves_the_one_library_with_the_op(module_first, scope):
    write("plain.py", 'import opwright as ow\now.kernel("Scale")(lambda x: x * 7)')
    sys.path.insert(0, str(Path.cwd()))
    steps = [lambda: importlib.import_module("plain"), lambda: ow.load_ops(SCALE)]
    found = [step() for step in (steps if module_first else steps[::-1])]
    assert int(found[module_first].Scale(scope, 1)) == 7


def test_a_helper_registers_for_the_kernel_module_that_calls_it(twins, scope):
    helper = "def add(op): ow.kernel(op)(lambda x: x + 1)"
    write("one/src/helpers.py", f"import opwright as ow\n{helper}")
    write(
        "one" / Path(str(KERNEL).replace("mine", "one")),
        "import helpers\nhelpers.add('ScaledSquare')",
    )
    both = twins("one"), twins("two")
    assert [float(each.ScaledSquare(scope, 2.0)) for each in both] == [3, -4]


def test_a_wrapper_imports_only_the_module_that_mirrors_it(project, scope):
    write("src/mine/kernels/other.py", "raise SystemExit")
    sys.path.insert(0, str(Path("src").resolve()))
    wrapper = importlib.import_module("mine.generated").ScaledSquare
    assert "mine.kernels.math.scaled_square" not in sys.modules
    assert float(wrapper(scope, 3.0)) == 9


def test_one_function_serves_several_ops(scope):
    lib = ow.load_ops(f'{SCALE} op {{ name: "Other" {UNARY} }}')
    ow.kernel("Scale", "Other")(lambda x: x * 2)
    assert int(lib.Other(scope, lib.Scale(scope, 1))) == 4


def test_a_notebooks_gradient_serves_the_library_that_it_was_written_for(scope):
    first = ow.load_ops(SCALE)
    ow.kernel("Scale")(lambda x: x)
    ow.register_gradient("Scale")(lambda ops, op, grad: grad * 5.0)
    second = ow.load_ops(SCALE)
    ow.kernel("Scale")(lambda x: x)
    x = scope.constant(1.0)
    with ow.GradientTape() as tape:
        ys = first.Scale(scope, x), second.Scale(scope, x)
    assert float(tape.gradient(ys[0], x)) == 5
    with pytest.raises(ow.UnimplementedError, match="Scale has no gradient"):
        tape.gradient(ys[1], x)


def test_a_library_that_is_let_go_is_still_the_latest(scope):
    wrapper = ow.load_ops(SCALE).Scale
    ow.kernel("Scale")(lambda x: x * 2)
    assert int(wrapper(scope, 1)) == 2


PLANNED = {
    "native": lambda ops, x: ops.math.square(x + 1.0) * 2.0,
    "folded": lambda ops, x: ops.math.square(np.float32([2])) * 2.0 * x,
    "settled": lambda ops, x: ops.math.square(ops.variable([2.0])[...]) * 2.0 * x,
    "inlined": lambda ops, x: ops.core.partitioned_call(
        [x], [np.float32], lambda x: PLANNED["native"](ops, x)
    )[0],
    "branch": lambda ops, x: ops.core.if_(
        x[0] > 0.0, [x], [np.float32], lambda x: PLANNED["native"](ops, x), abs
    )[0],
}


@pytest.mark.parametrize("build", PLANNED.values(), ids=PLANNED)
def test_replacing_a_built_in_kernel_drops_every_plan(build, graph, ops, scope):
    x, ones = ops.placeholder(np.float32, shape=[64]), np.ones(64, np.float32)
    y, session = build(ops, x), ow.Session(graph)
    for expected in (8, -4):
        for _ in range(3):  # a repeated call takes a faster path
            assert session.run(y, {x: ones})[0] == expected
            eager = build(generated.Ops(scope), scope.constant(ones))
            assert float(eager[0]) == expected
        ow.kernel(generated.Square)(np.negative)


def test_replacing_a_shape_rule_drops_what_it_had_passed(scope, graph):
    lib, x = ow.load_ops(SCALE), np.zeros(2)
    ow.kernel("Scale")(lambda x: x)
    y, session = lib.Scale(ow.Scope(graph), x), ow.Session(graph)
    runs = [lambda: lib.Scale(scope, x), lambda: session.run(y)]
    assert [run().shape for run in runs * 2] == [(2,)] * 4
    ow.shape_rule("Scale")(lambda x: x.with_rank(0))
    for run in runs:
        with pytest.raises(ow.InvalidArgumentError, match="x must"):
            run()
