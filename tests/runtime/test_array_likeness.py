"""What an operand shares with an array, and a variable's handle with its value."""

from collections import namedtuple

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.testing import check_gradient

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
METHODS = {
    "T": lambda x: x.T,
    "T of a vector": lambda x: x[0, 0].T,
    "T of a scalar": lambda x: x[0, 0, 0].T,
    "sizes": lambda x: x.reshape(4, -1),
    "one size": lambda x: x.reshape(-1),
    "a NumPy size": lambda x: x.reshape(np.int64(24)),
    "a tuple": lambda x: x.reshape((6, 4)),
    "an array": lambda x: x.reshape(np.array([6, 4])),
    "no size": lambda x: x[:1, 0, 0].reshape(()),
    "astype": lambda x: x.astype(np.int8),
    "astype a name": lambda x: x.astype("float64"),
    "astype the same": lambda x: x.astype(np.dtype("float32")),
}
ARITHMETIC = {
    "right": lambda x, v: x @ v,
    "left": lambda x, v: v @ x,
    "array": lambda x, v: X[0, :2, :2] - v,
    "number": lambda x, v: 2.0 * v / 4,
    "itself": lambda x, v: v * v,
    "unary": lambda x, v: abs(-v),
    "ordering": lambda x, v: v > x,
    "subscript": lambda x, v: v[1, ::-1],
    "methods": lambda x, v: v.T.reshape(-1) + v.reshape(-1),
    "astype": lambda x, v: v.astype(np.int32),
}


@pytest.mark.parametrize("use", METHODS.values(), ids=METHODS)
def test_methods_agree_with_numpy(use, scope, graph, ops):
    known, unknown = ops.placeholder(np.float32, shape=X.shape), ops.placeholder(
        "float32"
    )
    expected = np.asarray(use(X))
    found = ow.Session(graph).run([use(known), use(unknown)], {known: X, unknown: X})
    for each in (*found, use(Ops(scope).array.identity(X)).numpy()):
        np.testing.assert_array_equal(each, expected, strict=True)
    assert use(known).shape == expected.shape


def test_sizes_may_be_operands(graph, ops, scope):
    x = ops.placeholder(np.float32)
    sizes = ops.array.shape(x)
    ys = [
        x.reshape(sizes[1], -1),
        x.reshape(sizes[::-1]),
        scope.constant(X).reshape(sizes),
    ]
    shapes = [y.shape for y in ow.Session(graph).run(ys, {x: X})]
    assert shapes == [(3, 8), (4, 3, 2), (2, 3, 4)]


def test_methods_have_gradients():
    check_gradient(
        lambda _, x: x.T.reshape(6, 4).astype("float64") ** 2, X.astype(float)
    )


def test_len_and_ndim(scope, ops):
    y = scope.constant(X)
    assert (len(y), y.ndim, y[0, 0, 0].ndim) == (2, 3, 0)
    assert [row.shape for row in reversed(y)] == [(3, 4)] * 2
    partly, unknown = (ops.placeholder("float32", shape=s) for s in ([None, 2], None))
    assert (partly.ndim, unknown.ndim) == (2, None)
    for each in (partly, unknown, y[0, 0, 0]):
        with pytest.raises(TypeError, match=r"len\(\) of .* needs its first size"):
            len(each)


def test_truth_is_that_of_the_one_element(scope, ops):
    assert not scope.constant([0.0]) and scope.constant(1.0)
    for each in (scope.constant(X), scope.constant(X[:0]), ops.constant([1])):
        with pytest.raises(ow.OperandUsageError):
            bool(each)


def test_a_list_of_eager_operands_converts_to_an_array(scope):
    y = scope.constant(X)
    for use in (
        lambda x: np.array([x[0], x[1]]),
        lambda x: np.array([x[0, 0, 0], x[0, 0, 1]]),
    ):
        assert type(use(y)) is np.ndarray
        np.testing.assert_array_equal(use(y), use(X), strict=True)


def test_format(scope):
    loss = Ops(scope).math.mean([1.0, 2.0], 0)
    assert f"{loss:.3f} {loss.astype(ow.bfloat16):g}" == "1.500 1.5"
    assert f"{scope.constant([7]):03d} {Ops(scope).variable(0.5):.0%}" == "007 50%"
    assert f"{loss}" == repr(loss)
    with pytest.raises(TypeError, match="needs one element"):
        f"{scope.constant(X):.3f}"


def test_dlpack_shares_only_what_is_safe_to_share(scope, ops):
    y = scope.constant(X.copy())
    assert np.shares_memory(np.from_dlpack(y), y.numpy())
    held = Ops(scope).core.read_variable_op(Ops(scope).variable(X), np.float32)
    for each in (scope.constant(X[:, ::-1]), held):
        np.testing.assert_array_equal(np.from_dlpack(each), each.numpy())
        assert not np.shares_memory(np.from_dlpack(each), each.numpy())
        with pytest.raises(BufferError):
            each.__dlpack__(copy=False)
    with pytest.raises(ow.OperandUsageError, match="is in a graph"):
        np.from_dlpack(ops.constant(X))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "int32", "bool", "complex64", "bfloat16"])
def test_the_frameworks_take_operands(dtype, scope):
    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")
    whole = scope.constant(X).astype(dtype)
    for y in (whole, whole.T, whole[::-1, ::2], whole[1, 1, 1]):
        for found in (torch.from_dlpack(y), jnp.asarray(y), jnp.from_dlpack(y)):
            assert str(found.dtype).endswith(dtype)
            assert found.tolist() == y.numpy().tolist()


@pytest.mark.slow
def test_a_frameworks_tensor_times_an_operand_is_an_op(scope):
    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")
    for ones in (torch.ones(4), jnp.ones(4)):
        assert (ones * scope.constant(X)).op().type == "Mul"


@pytest.mark.parametrize("use", ARITHMETIC.values(), ids=ARITHMETIC)
def test_a_handle_stands_for_its_value(use, scope, graph, ops):
    x, value = X[0, :2, :2], X[1, :2, :2]
    eager = use(scope.constant(x), Ops(scope).variable(value)).numpy()
    planned = ow.Session(graph).run(use(ops.constant(x), ops.variable(value)))
    for each in (eager, planned):
        np.testing.assert_array_equal(each, use(x, value), strict=True)


def test_a_handle_is_read_each_time(scope, graph, ops):
    eager = Ops(scope)
    v = eager.variable(1.0)
    before = v + 0.0
    eager.core.assign_variable_op(v, 5.0)
    assert (float(before), float(v + 0.0)) == (1, 5)
    v, session = ops.variable(1.0), ow.Session(graph)
    (called,) = ops.core.stateful_partitioned_call([], [np.float32], lambda: v * 3.0)
    doubled = v * 2.0
    assert session.run([doubled, called]) == [2, 3]
    session.run(ops.core.assign_variable_op(v, 5.0))
    assert session.run([doubled, called]) == [10, 15]


def test_a_handle_of_unknown_dtype_takes_that_of_the_other_operand(ops):
    handle = ops.placeholder(ow.resource)
    assert (handle * ops.constant(np.float64(1))).dtype is np.float64
    with pytest.raises(ow.InvalidArgumentError, match="not known to be a variable"):
        handle * 2.0


@pytest.mark.parametrize(
    "use",
    [
        lambda ops, v: ops.math.sin(v),
        lambda ops, v: ops.math.mul(np.float32(1), v),
        lambda ops, v: ops.array.pack([v, np.float32(1)]),
    ],
)
def test_create_says_how_to_read_a_handle(use, ops):
    with pytest.raises(ow.InvalidArgumentError, match=r"pass handle\[\.\.\.\] or"):
        use(ops, ops.variable(1.0))


Pair = namedtuple("Pair", "first second")


def parameters_and_loss(ops):
    w, b, c = ops.variable(3.0), ops.constant(1.0), ops.constant(2.0)
    return {"w": w, "more": [{"b": b}, Pair(c, ops.constant(0.0))]}, w * w + b * c


def test_a_dict_of_parameters_gives_a_dict(scope, graph, ops):
    with ow.GradientTape() as tape:
        parameters, loss = parameters_and_loss(Ops(scope))
        tape.watch(parameters)
    eager = tape.gradient(loss, parameters)
    parameters, loss = parameters_and_loss(ops)
    built = ow.gradients(loss, parameters)
    for found, value in ((eager, float), (built, ow.Session(graph).run)):
        assert list(found) == ["w", "more"]
        inner, pair = found["more"]
        assert list(map(value, (found["w"], inner["b"], pair.first))) == [6, 2, 1]
        assert pair.second is None


def test_a_dict_whose_keys_are_operands_stands_for_those(ops):
    x = ops.constant(1.0)
    assert len(ow.gradients(x * x, {x: "its moment"})) == 1


def test_an_array_among_the_parameters_is_named(ops):
    with pytest.raises(ow.OperandUsageError, match=r"xs\['a'\]\[0\] must be operands"):
        ow.gradients(ops.constant(1.0), {"a": [X]})
