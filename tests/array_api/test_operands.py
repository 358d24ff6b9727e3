"""NumPy's functions take operands, and so does `opwright.array_api`."""

import inspect

import numpy as np
import pytest
from scipy import special

import opwright as ow
import opwright.array_api as xp
from opwright.generated import Ops, Placeholder
from opwright.runtime.array_api import standard

X = np.float32([[0.5, -1.0], [2.0, 0.25]])


def test_a_tape_follows_numpys_functions():
    x = ow.Scope().constant(X)
    with ow.GradientTape() as tape:
        y = np.sum(np.tanh(x) * 2) + special.expit(np.concatenate([x, X]))[0, 0]
    wanted = 2 / np.cosh(X) ** 2
    wanted[0, 0] += special.expit(0.5) * special.expit(-0.5)
    np.testing.assert_allclose(tape.gradient(y, x), wanted, 1e-6)


def test_they_build_a_graph_and_read_a_variable():
    graph = ow.Graph()
    x = Placeholder(ow.Scope(graph), np.float32, shape=[None, 2])
    y = np.where(np.equal(x, 2), 0, np.linalg.norm(x, axis=1, keepdims=True))
    assert (y.dtype, y.shape) == (np.float32, (None, 2))
    wanted = np.where(X == 2, 0, np.linalg.norm(X, axis=1, keepdims=True))
    np.testing.assert_allclose(ow.Session(graph).run(y, {x: X}), wanted, 1e-6)
    assert float(np.max(Ops(ow.Scope()).variable(X))) == 2


def test_a_gradient_and_a_composite_may_use_them():
    library = ow.load_ops("""
    op { name: "Squash" input_arg { name: "x" type: DT_FLOAT }
         output_arg { name: "y" type: DT_FLOAT } }
    op { name: "Twice" input_arg { name: "x" type: DT_FLOAT }
         output_arg { name: "y" type: DT_FLOAT } composite: true }""")
    ow.kernel(library.Squash)(lambda x: np.tanh(x))
    ow.register_gradient(library.Squash)(
        lambda ops, op, grad: [grad / np.cosh(op.inputs[0]) ** 2]
    )
    ow.composite(library.Twice)(lambda ops, x: np.tanh(ops.squash(x)))
    (y,) = ow.testing.check_op(library.Twice, X, gradient_order=2)
    np.testing.assert_allclose(y, np.tanh(np.tanh(X)), 1e-6)


def test_an_uncovered_function_reads_values_only_where_no_gradient_is_lost():
    x = ow.Scope().constant(X)
    assert np.array_equal(np.trim_zeros(x[0]), X[0])
    assert np.allclose(x, X) is True
    assert "ab"[np.argmax(x[1])] == "a"
    with ow.GradientTape(), pytest.raises(ow.UnimplementedError, match=r"x\.numpy"):
        np.trim_zeros(x)
    with pytest.raises(ow.UnimplementedError, match="trim_zeros"):
        np.trim_zeros(Placeholder(ow.Scope(ow.Graph()), np.float32))


def test_an_arrays_operator_is_still_the_operands():
    x = ow.Scope().constant(X)
    assert (X * x).op().type == "Mul"
    with pytest.raises(ow.InvalidArgumentError, match="Cast"):
        X.astype(float) * x
    with pytest.raises(ow.OpError, match="must not change"):
        np.exp(X, out=x)


def test_the_namespace_runs_ops_eagerly_and_in_a_graph():
    def softmax(x):
        xp = x.__array_namespace__()
        terms = xp.exp(x - xp.max(x, axis=-1, keepdims=True)) + xp.zeros(
            2, dtype=x.dtype
        )
        return terms / xp.sum(terms, axis=-1, keepdims=True)

    eager = softmax(xp.asarray(X))
    assert eager.asOutput().op().type == "RealDiv"
    graph = ow.Graph()
    x = Placeholder(ow.Scope(graph), np.float32, shape=[None, 2])
    y = softmax(xp.asarray(x)).asOutput()
    for got in (eager, ow.Session(graph).run(y, {x: X})):
        np.testing.assert_allclose(got, special.softmax(X, -1), 1e-6)
    assert isinstance(xp.tanh(x), ow.Operand)


_SQUARE = np.array([[0.6, 0.2], [0.2, 0.7]])
_ARGUMENTS = {
    **dict.fromkeys(("x", "x1", "x2", "obj"), _SQUARE),
    **dict.fromkeys(
        ("n", "n_rows", "num", "start", "fill_value", "shift", "repeats"), 2
    ),
    **dict.fromkeys(("axis", "source"), 0),
    **dict.fromkeys(("dtype", "from_", "to"), np.dtype(float)),
    "stop": 3,
    "destination": 1,
    "shape": (2, 2),
    "axes": (1, 0),
    "repetitions": (2,),
    "arrays": (_SQUARE, _SQUARE),
    "condition": _SQUARE > 0.5,
    "indices": np.array([[1, 0], [0, 0]]),
}
_OWN_ARGUMENTS = {
    "acosh": [_SQUARE + 1],
    "broadcast_arrays": [_SQUARE, _SQUARE[0]],
    "broadcast_shapes": [(2, 1), (3,)],
    "cross": [np.eye(3), np.ones(3)],
    "cumulative_prod": [_SQUARE[0]],
    "cumulative_sum": [_SQUARE[0]],
    "empty": [0],
    "empty_like": [_SQUARE[:0]],
    "isdtype": [np.dtype(int), "integral"],
    "meshgrid": [_SQUARE[0], _SQUARE[1]],
    "outer": [_SQUARE[0], _SQUARE[1]],
    "result_type": [_SQUARE, np.dtype(complex)],
    "searchsorted": [_SQUARE[1], _SQUARE],
    "squeeze": [_SQUARE[:1], 0],
    "unique_values": [_SQUARE[0, 0]],
}


@pytest.mark.parametrize(
    ("ours", "theirs", "name"),
    [
        *((xp, np, name) for name in standard.MAIN if not name.endswith("info")),
        *((xp.linalg, np.linalg, name) for name in standard.LINALG),
        *((xp.fft, np.fft, name) for name in standard.FFT),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_function_of_the_standard_agrees_with_numpy(ours, theirs, name):
    parameters = inspect.signature(function := getattr(ours, name)).parameters.values()
    arguments = _OWN_ARGUMENTS.get(name) or [
        np.array([1, 2]) if "bitwise" in name else _ARGUMENTS[each.name]
        for each in parameters
        if each.default is each.empty or (name, each.name) == ("expand_dims", "axis")
    ]
    got, wanted = function(*arguments), getattr(theirs, name)(*arguments)
    pairs = zip(got, wanted, strict=True) if isinstance(got, tuple) else [(got, wanted)]
    for a, b in pairs:
        assert a == b if isinstance(a, np.dtype) else np.allclose(np.asarray(a), b)
