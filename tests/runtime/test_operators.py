"""Python's operators on operands, eagerly and in a graph."""

import operator

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Identity, Placeholder
from opwright.runtime.testing.modes import Mode, run
from opwright.runtime.values.literals import to_array

FLOATS = np.float32([[1.5, 2.0, 7.0]]), np.float32([[2.0], [-0.5]])
INTEGERS = np.int16([[-7, 2, 12]]), np.int16([[2], [3]])
TRUTHS = np.array([[False, True]]), np.array([[False], [True]])

ARITHMETIC = {
    "add": "AddV2",
    "sub": "Sub",
    "mul": "Mul",
    "floordiv": "FloorDiv",
    "mod": "FloorMod",
    "pow": "Pow",
}
ORDERING = {"lt": "Less", "le": "LessEqual", "gt": "Greater", "ge": "GreaterEqual"}
BITWISE = {
    "and_": "BitwiseAnd",
    "or_": "BitwiseOr",
    "xor": "BitwiseXor",
    "lshift": "LeftShift",
    "rshift": "RightShift",
}
LOGICAL = {"and_": "LogicalAnd", "or_": "LogicalOr", "xor": "NotEqual"}

every_binary = pytest.mark.parametrize(
    "function, op, x, y",
    [
        pytest.param(getattr(operator, name), op, x, y, id=f"{op}-{x.dtype}")
        for table, (x, y) in [
            (ARITHMETIC | ORDERING | {"truediv": "RealDiv"}, FLOATS),
            (ARITHMETIC | ORDERING | BITWISE, INTEGERS),
            (LOGICAL, TRUTHS),
        ]
        for name, op in table.items()
    ],
)


@pytest.fixture(params=[Mode.EAGER, Mode.STATIC, Mode.UNKNOWN_SIZES])
def applied(request):
    """Applies a function to operands that hold `arrays`, and checks its value."""

    def apply(function, *arrays, expect):
        tensors = list(map(to_array, arrays))
        ((output, value),) = run(lambda _, *xs: function(*xs), tensors, request.param)
        expect = np.asarray(expect)
        assert isinstance(output, ow.Output)
        assert (value.dtype, value.shape) == (expect.dtype, expect.shape)
        assert value.tolist() == expect.tolist()
        return output.op().type

    return apply


@every_binary
def test_two_operands(applied, function, op, x, y):
    assert applied(function, x, y, expect=function(x, y)) == op


@every_binary
def test_an_array_on_either_side(applied, function, op, x, y):
    applied(lambda left: function(left, y), x, expect=function(x, y))
    applied(lambda right: function(x, right), y, expect=function(x, y))


@every_binary
def test_a_scalar_on_either_side(applied, function, op, x, y):
    typed = x.flat[1]
    for scalar in (typed, typed.item()):
        applied(lambda a, b=scalar: function(a, b), y, expect=function(y, typed))
        applied(lambda b, a=scalar: function(a, b), y, expect=function(typed, y))


@pytest.mark.parametrize(
    "function, x, op",
    [
        (operator.neg, FLOATS[1], "Neg"),
        (abs, INTEGERS[0], "Abs"),
        (abs, np.complex64([3 - 4j]), "ComplexAbs"),
        (abs, np.complex128([3 - 4j]), "ComplexAbs"),
        (operator.invert, INTEGERS[0], "Invert"),
        (operator.invert, TRUTHS[0], "LogicalNot"),
    ],
)
def test_unary(applied, function, x, op):
    assert applied(function, x, expect=function(x)) == op


@pytest.mark.parametrize("left", [(3,), (2, 3), (4, 2, 3)])
@pytest.mark.parametrize("right", [(3,), (3, 5), (1, 3, 5)])
def test_matmul_treats_ranks_as_numpy_does(applied, left, right):
    x, y = (np.arange(float(np.prod(dims))).reshape(dims) for dims in (left, right))
    applied(operator.matmul, x, y, expect=x @ y)
    applied(lambda operand: x @ operand, y, expect=x @ y)
    applied(lambda operand: operand @ y.tolist(), x, expect=x @ y)


def test_plus_joins_strings(applied):
    expect = np.array([b"<a>", b"<b>"], object)
    applied(lambda text: "<" + text + b">", ["a", "b"], expect=expect)


def test_a_wrapper_is_an_operand():
    x = Identity.create(ow.Scope(), [1.0, 2.0])
    assert (np.float32([3, 4]) * x - x).numpy().tolist() == [2, 6]


def test_augmented_assignment_leaves_the_array_alone():
    array = np.ones(2)
    x = ow.Scope().constant(array)
    x += 1
    assert (x.numpy().tolist(), array.tolist()) == ([2, 2], [1, 1])


def test_an_eager_operand_joins_the_graph_of_the_other():
    graph = ow.Graph()
    x = Placeholder.create(ow.Scope(graph).withSubScope("layer"), np.float32)
    y = ow.Scope().constant(5.0) - x
    assert y.name == "layer/Sub:0"
    assert ow.Session(graph).run(y, {x: 2.0}) == 3


@pytest.mark.parametrize("in_graph", [False, True])
@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda x: x / 2, "use //"),
        (lambda x: x * 2.5, "int32 cannot hold"),
        (lambda x: x + np.int64([1, 2]), "Cast"),
        (lambda x: np.float32([1, 2]) * x, "Cast"),
        (lambda x: x - [1, 2, 3], "must broadcast"),
        (lambda x: x @ [1, 2, 3], "inner sizes"),
        (lambda x: x @ 2, "rank 2 or more"),
        (lambda x: x == 1, "Equal"),
        (lambda x: x + None, "got None"),
    ],
)
def test_mistakes_are_explained(in_graph, mistake, message):
    scope = ow.Scope(ow.Graph()) if in_graph else ow.Scope()
    with pytest.raises(ow.InvalidArgumentError, match=message):
        mistake(scope.constant([1, 2]))


def test_operands_of_two_graphs_do_not_mix():
    x, y = (ow.Scope(ow.Graph()).constant(1) for _ in range(2))
    with pytest.raises(ow.InvalidArgumentError, match="graph"):
        x + y
