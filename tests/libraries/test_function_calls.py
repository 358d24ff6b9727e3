"""An `@ow.op` stays a function, with the parameters that people write."""

import enum
import gc
import inspect
import pickle
import sys
import weakref
from typing import NamedTuple, TypeVar

import numpy as np
import pytest
from numpy.typing import NDArray
from typing_extensions import deprecated

import opwright as ow
from opwright.testing import check_op
from tests.libraries.files import python, write

F = TypeVar("F", np.float32, np.float64)
X = np.array([0.1, -0.7, 9.0])

MODULE = """
from typing import TypeVar
import numpy as np
import opwright as ow
from numpy.typing import NDArray

F = TypeVar("F", np.float32, np.float64)

@ow.op
def scale(x: NDArray[F], by: float = {by}) -> NDArray[F]:
    '''Multiplies `x`.'''
    return x * by
"""
GRADIENT = "ow.register_gradient('Scale')(lambda ops, op, grad: grad * op.attrs['by'])"


class Mode(enum.Enum):
    ADD = "add"
    SUBTRACT = 2


class Ends(NamedTuple):
    low: NDArray[F]
    high: NDArray[F]


@ow.op
def ends(x: NDArray[F]) -> Ends:
    return Ends(x.min(), x.max())


@ow.op
def affine(
    x: NDArray[F],
    by: float = 2.0,
    /,
    bias: NDArray[F] | None = None,
    *,
    w: NDArray[F] = 1,
) -> NDArray[F]:
    """Scales and shifts."""
    return x * by * w + (0 if bias is None else bias)


@ow.shape_rule(affine)
def _(x, bias, w):
    return x.shape if bias is None else bias.with_shape(x.dims)


@ow.register_gradient(affine)
def _(ops, op, grad):
    x, bias, w = op.inputs
    scaled = grad * op.attrs["by"]
    return scaled * w, None if bias is None else grad, ops.math.sum(scaled * x, 0)


@ow.op
def echo(
    x: NDArray[F],
    mode: Mode = Mode.ADD,
    axis: int | tuple[int, ...] | None = None,
    eps: float | None = 1e-300,
    pole: complex = 1j,
    taps: tuple[float, ...] = (),
    table: NDArray[np.float64] | None = None,
    level: np.float32 = 0.5,
) -> NDArray[ow.string]:
    return repr((mode, axis, eps, pole, taps, type(level))).encode()


@ow.op
def dither(x: NDArray[F], rng: np.random.Generator, by: float = 1.0) -> NDArray[F]:
    return x * rng.normal(size=x.shape) * by


@ow.vjp(dither)
def _(grad, *, rng, by):
    return grad * rng.normal(size=grad.shape) * by


def reloaded(y, op):
    y.op().graph.save("graph.pb")
    return ow.Session(ow.Graph.load("graph.pb", [op])).run(y.name)


def test_it_gives_what_it_is_given(scope, graph):
    assert type(affine(X)) is np.ndarray and affine(X, 3).tolist() == (X * 3).tolist()
    assert affine(scope.constant(X)).numpy().tolist() == (X * 2).tolist()
    y = affine(X, bias=ow.Scope(graph).constant(X))
    np.testing.assert_allclose(ow.Session(graph).run(y), X * 3)
    assert affine(scope, X).op().type == affine.create(scope, X).op().type == "Affine"


def test_python_numbers_are_as_wide_as_in_numpy(scope):
    assert affine([0.1], 1).tolist() == [0.1] and affine(1).dtype == np.float64
    assert affine(np.float32([1]), bias=[0.5]).dtype == np.float32


def test_it_looks_as_it_was_written():
    assert inspect.isfunction(affine) and affine.__doc__ == "Scales and shifts."
    assert inspect.signature(affine) == inspect.signature(affine.__wrapped__)
    assert list(inspect.signature(affine.create).parameters)[:3] == ["scope", "x", "by"]


def test_a_named_tuple_stays_one(scope):
    assert ends(X) == Ends(-0.7, 9.0) and type(ends(X)) is Ends
    assert float(ends(scope.constant(X)).high) == float(ends.create(scope, X).high) == 9


@pytest.mark.parametrize(
    ("arguments", "keywords", "words"),
    [
        ((), {}, "missing required argument 'x'"),
        ((X, 1, X, X), {}, "at most 3 positional"),
        ((X, 1, X), {"bias": X}, "multiple values for argument 'bias'"),
        ((X,), {"bais": X}, "unexpected keyword argument 'bais'"),
    ],
)
def test_a_wrong_call_is_a_type_error(arguments, keywords, words):
    with pytest.raises(TypeError, match=rf"affine\(\) .*{words}"):
        affine(*arguments, **keywords)


@pytest.mark.parametrize("bias", [None, X])
def test_an_optional_input_works_in_every_mode(bias, graph):
    expected = X * 3 + (0 if bias is None else X)
    np.testing.assert_allclose(
        check_op(affine, X, 3, bias, gradient_order=2)[0], expected
    )
    y = affine.create(ow.Scope(graph), X, 3, bias)
    np.testing.assert_allclose(reloaded(y, affine), expected)


@pytest.mark.parametrize(
    "attrs",
    [
        {},
        {"mode": Mode.SUBTRACT, "axis": 1, "eps": None, "pole": 0.1 + 1e-300j},
        {"axis": (1,), "eps": 1 - 1e-9, "taps": (0.1, 0.2)},
        {"axis": (), "taps": (0.1,), "table": [0.1]},
    ],
)
def test_attrs_arrive_as_they_were_given(attrs, graph):
    expected = echo.__wrapped__(X, level=np.float32(0), **attrs)
    assert echo(X, **attrs).item() == expected
    assert reloaded(echo.create(ow.Scope(graph), X, **attrs), echo).item() == expected


def test_an_enum_is_given_by_member_name_or_value(scope):
    for mode in (Mode.SUBTRACT, "SUBTRACT", 2):
        assert echo.create(scope, X, mode).op().attrs["mode"] is Mode.SUBTRACT
    with pytest.raises(ow.InvalidArgumentError, match="one of 'ADD', 'SUBTRACT'"):
        echo(X, "multiply")


def test_a_default_input_keeps_its_bits_and_a_scalar_result_is_an_attr():
    @ow.op
    def weigh(x: NDArray[F], w: NDArray[np.floating] = 0.1) -> NDArray[F]:
        return x * w

    assert weigh(1.0) == 0.1 and affine(1.0, weigh(1.0)) == 0.1


def test_a_tensor_attr_keeps_its_bits():
    @ow.op
    def first(
        *, typed: NDArray[np.float64], untyped: np.ndarray
    ) -> tuple[float, float]:
        return typed[0], untyped[0]

    assert first(typed=[0.1], untyped=[0.1]) == (0.1, 0.1)


@pytest.mark.parametrize("value", [1e-300, -1e-46, 1e39])
def test_a_float32_attr_refuses_what_it_cannot_hold(value, scope):
    with pytest.raises(ow.InvalidArgumentError, match="range of float32"):
        ow.generated.LeakyRelu(scope, X, alpha=value)


def test_a_result_follows_the_precision_of_an_input():
    @ow.op
    def spectrum(x: NDArray[F]) -> NDArray[np.complexfloating]:
        return np.fft.fft(x)

    assert spectrum(X).dtype == np.complex128
    assert spectrum(np.float32(X)).dtype == np.complex64


def test_a_graph_loads_after_changes_that_diff_calls_compatible(graph):
    old = ow.load_ops("""op { name: "Grown"
      input_arg { name: "xs" type_attr: "F" number_attr: "N" }
      input_arg { name: "bias" type_attr: "F" } output_arg { name: "y" type_attr: "F" }
      attr { name: "F" type: "type" } attr { name: "N" type: "int" has_minimum: true }
      attr { name: "axis" type: "int" } attr { name: "times" type: "int" }
      attr { name: "by" type: "float" } }""")

    class Grown(NamedTuple):
        y: NDArray[F]
        table: ow.Saved[NDArray[F]]

    @ow.op
    def grown(
        xs: list[NDArray[F]],
        mask: NDArray[np.integer] | None = None,
        bias: NDArray[F] | None = None,
        axis: int | tuple[int, ...] = 0,
        times: int | None = None,
        by: float = 1.0,
    ) -> Grown:
        assert (mask, axis) == (None, 1)
        return Grown(sum(xs) * times * by + bias, bias)

    y = old.Grown(ow.Scope(graph), [X, X], X, 1, 3, 0.5)
    np.testing.assert_allclose(reloaded(y, grown), X * 4)


def test_an_elementwise_op_needs_no_shape_rule(ops):
    @ow.op(elementwise=True)
    def add(x: NDArray[F], y: NDArray[F], z: NDArray[F] | None = None) -> Ends:
        return Ends(x + y, x - y)

    assert add(ops.constant(X), X[:, None]).high.shape == (3, 3)


def test_a_generated_class_takes_an_enums_value(scope):
    text = MODULE.format(by="By.ONE").replace("by: float", "by: By")
    header = "import enum\nBy = enum.Enum('By', 'ONE TWO')"
    write("modes.py", header + text.replace("x * by", "x * by.value"))
    assert float(ow.load_ops("modes.py").Scale(scope, 3.0, 2)) == 6


def test_the_generator_may_have_any_name():
    @ow.op
    def mask(x: NDArray[F], generator: np.random.Generator | None = None) -> NDArray[F]:
        return x * generator.random()

    ow.vjp(mask)(lambda grad, *, generator: grad * generator.random())
    assert check_op(mask, np.ones(()), 5) == [np.random.default_rng(5).random()]


@pytest.mark.parametrize("seed", [0, 7, 2**80 + 1, [1, 2]])
def test_rng_draws_what_the_plain_function_would(seed):
    plain, ours = np.random.default_rng(seed), np.random.default_rng(seed)
    draws = [dither.__wrapped__(X, plain).tolist() for _ in range(2)]
    assert [dither(X, ours).tolist() for _ in range(2)] == draws
    assert [dither(X, seed).tolist() for _ in range(2)] == [draws[0]] * 2


@pytest.mark.parametrize(
    "make", [lambda: None, np.random.default_rng, np.random.MT19937]
)
def test_each_run_draws_afresh_and_the_gradient_sees_those_draws(make, scope, graph):
    x, rng = scope.constant(np.ones(3)), make()
    with ow.GradientTape() as tape:
        first, second = dither(x, rng), dither(x, rng)
    assert first.numpy().tolist() != second.numpy().tolist()
    assert tape.gradient(first, x).numpy().tolist() == first.numpy().tolist()
    x = ow.Scope(graph).constant(np.ones(3))
    y, session = dither(x, rng), ow.Session(graph)
    fetches = [y, *ow.gradients([y], [x])]
    runs = np.array([session.run(fetches) for _ in range(3)])
    assert np.all(runs[:, 0] == runs[:, 1]) and len(set(runs[:, 0, 0])) == 3


def test_a_random_op_is_checked_and_refuses_a_bad_seed():
    assert check_op(dither, X, rng=3, wrt=["x"])[0].tolist() == dither(X, 3).tolist()
    for bad in (-1, 0.5, "a", np.random.RandomState(0)):
        with pytest.raises(ow.InvalidArgumentError, match="Dither: input rng"):
            dither(X, bad)


def test_a_bare_name_means_the_op_of_its_own_module(tmp_path, monkeypatch, scope):
    write("steep.py", MODULE.format(by=100.0))
    write("gentle.py", MODULE.format(by=2.0) + GRADIENT)
    write("late.py", MODULE.format(by=3.0))
    monkeypatch.syspath_prepend(tmp_path)
    steep, gentle, late = map(__import__, ("steep", "gentle", "late"))
    x = scope.constant(1.0)
    with ow.GradientTape() as tape:
        ys = [module.scale(x) for module in (gentle, steep, late)]
    assert float(tape.gradient(ys[0], x)) == 2
    for y in ys[1:]:
        with pytest.raises(ow.UnimplementedError, match="Scale has no gradient"):
            tape.gradient(y, x)
    exec(GRADIENT, vars(steep))
    assert float(tape.gradient(ys[1], x)) == 100
    with pytest.raises(
        ow.InvalidArgumentError, match=r"steep\.scale and gentle\.scale"
    ):
        ow.shape_rule("Scale")


def test_a_cell_that_runs_again_frees_its_old_op(scope):
    notebook = {"__name__": "__main__"}
    cell = MODULE.format(by=2.0) + "ow.vjp(scale)(lambda grad, *, by: grad * by)"

    def run():
        exec(cell, notebook)
        check_op(notebook["scale"], X)
        assert notebook["scale"](X)[0] == 0.2
        return weakref.ref(notebook["scale"].__wrapped__)

    first, modules = run(), set(sys.modules)
    run()
    gc.collect()
    assert first() is None and set(sys.modules) == modules


def test_another_process_unpickles_it_and_loads_no_generator(tmp_path, monkeypatch):
    write("scaling.py", MODULE.format(by=2.0))
    monkeypatch.syspath_prepend(tmp_path)
    from scaling import scale

    data = pickle.dumps((scale, scale.create(ow.Scope(), X)))
    program = (
        f"import pickle, sys; f, y = pickle.loads({data!r}); print(f(y.numpy())[2], "
        "{'jinja2', 'griffe', 'opwright.codegen'} & set(sys.modules))"
    )
    assert python("-c", program) == "36.0 set()\n"


def test_a_gradient_reaches_the_op_through_ops():
    @ow.op(endpoint="math.double")
    def double(x: NDArray[F]) -> NDArray[F]:
        return x * 2

    ow.register_gradient(double)(lambda ops, op, g: ops.math.double(ops.math.neg(-g)))
    assert check_op(double, X, gradient_order=2)[0][2] == 18


def test_state_lasts_from_call_to_call_and_may_write_in_place():
    @ow.op
    def tally(x: NDArray[F], *, context: ow.Context) -> NDArray[F]:
        context.local["count"] = context.local.get("count", 0) + 1
        x = context.writable(x)
        x += context.local["count"]
        return x

    x = np.zeros(1)
    assert [tally(x).item() for _ in range(3)] == [1, 3, 6] and x == 6


@pytest.mark.slow
@pytest.mark.parametrize("stateful", [True, False])
def test_a_kernel_runs_once_although_numba_refuses_read_only_arrays(stateful):
    import numba

    halve, runs = numba.njit("float64[:](float64[:])")(lambda x: x / 2), []

    @ow.op(stateful=stateful)
    def counted(x: NDArray[np.float64]) -> NDArray[np.float64]:
        runs.append(x)
        return halve(x)

    assert counted(X)[2] == 4.5 and len(runs) == 1


def test_a_kernel_for_a_framework_leaves_the_numpy_kernel_alone():
    @ow.op
    def negate(x: NDArray[F]) -> NDArray[F]:
        return -x

    ow.kernel(negate, framework="torch", device="cuda")(abs)
    assert negate.__op_type__.framework_kernels() == {("torch", "cuda"): abs}
    assert negate(X)[2] == -9
    with pytest.raises(ow.InvalidArgumentError, match="framework must be one of"):
        ow.kernel(negate, device="cuda")


def test_a_scalar_result_has_the_type_of_its_annotation():
    @ow.op
    def summary(x: NDArray[F]) -> tuple[float, ow.Saved[F], int, bool, F, NDArray[F]]:
        return x.sum(), x.sum(), x.size, x.any(), x.max(), x.min()

    types = [float, int, bool, np.float32, np.ndarray]
    assert list(map(type, summary(np.float32(X)))) == types


@pytest.mark.parametrize("composite", [False, True])
def test_a_deprecated_function_warns_once(composite):
    @ow.op(composite=composite)
    @deprecated("Use affine.")
    def double(x: NDArray[F]) -> NDArray[F]:
        return x * 2

    with pytest.deprecated_call(match="Use affine") as caught:
        double(X)
    assert [each.filename for each in caught] == [__file__]


def test_an_attr_that_is_annotated_as_a_list_arrives_as_one(scope):
    @ow.op
    def rows(x: NDArray[F], wanted: list[int]) -> NDArray[F]:
        wanted.append(0)  # a later call must not see this
        return x[wanted]

    x = np.arange(4.0).reshape(2, 2)
    assert rows(x, (1,)).tolist() == rows(x, [1]).tolist() == [[2, 3], [0, 1]]


def test_floating_inputs_with_no_type_variable_share_the_results_precision():
    @ow.op
    def add(
        a: NDArray[np.floating], b: NDArray[np.floating] | None = None
    ) -> NDArray[np.floating]:
        return a if b is None else a + b

    single = np.float32(X)
    assert add(single).dtype == add(single, single).dtype == np.float32
    assert add(single, np.sqrt(2)).dtype == np.float32 and add(np.sqrt(2)) == 2**0.5
    with pytest.raises(ow.InvalidArgumentError, match="must be float32 like a"):
        add(single, X)
