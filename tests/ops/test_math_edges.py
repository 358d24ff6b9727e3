"""What the op table's tolerances and finite differences cannot see in the math ops."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.testing import check_gradient

ops = Ops(ow.Scope())
math = ops.math


def derivative(function, x, order=1):
    """The gradient of the summed `function`, then that of the summed gradient."""
    graph = ow.Graph()
    in_graph = Ops(ow.Scope(graph))
    fed = in_graph.array.placeholder(x.dtype)
    y = function(in_graph.math, fed)
    for _ in range(order):
        (y,) = ow.gradients([y], [fed])
    return ow.Session(graph).run(y, {fed: x}).tolist()


@pytest.mark.parametrize(
    "name, x, order, expected",
    [
        ("prod", [0, 2, 3], 1, [6, 0, 0]),
        ("prod", [0, 2, 3], 2, [5, 3, 2]),
        ("prod", [0, 0, 3], 2, [3, 3, 0]),
        ("prod", [2.0**-100, 2.0**-100], 1, [2.0**-100, 2.0**-100]),
        ("prod", [np.inf, 3], 1, [3, np.inf]),
        ("cumprod", [2, 0, 3], 1, [1, 8, 0]),
        ("cumprod", [0, 2, 3], 2, [6, 4, 2]),
        ("cumprod", [2.0**-100, 2.0**-100], 1, [1, 2.0**-100]),
        ("cumprod", [3, np.inf, 2], 1, [np.inf, 9, np.inf]),
        ("cumulative_logsumexp", [-np.inf, 0, -np.inf], 1, [0, 2, 0]),
        ("max", [1, 3, 3], 1, [0, 0.5, 0.5]),
        ("euclidean_norm", [0, 0], 1, [0, 0]),
    ],
)
def test_exact_derivatives(name, x, order, expected):
    def along_the_row(math, x):
        return getattr(math, name)(x, 0)

    assert derivative(along_the_row, np.float32(x), order) == expected


def test_gradient_of_an_exclusive_logsumexp():
    def finite_totals(scope, x):
        return Ops(scope).math.cumulative_logsumexp(x, 0, exclusive=True)[1:]

    check_gradient(finite_totals, [0.5, -1.0, 2.0, 0.25], order=2)


def test_gradient_of_a_mean_of_more_than_float16_can_count():
    grad = derivative(lambda math, x: math.mean(x, 0), np.ones(2**16, np.float16))
    assert set(grad) == {2.0**-16}


def test_a_zero_gradient_passes_an_infinite_slope():
    assert derivative(lambda math, x: math.sqrt(x) * 0, np.zeros(1)) == [0]


@pytest.mark.parametrize("source", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("target, bits", [("bfloat16", 7), ("float16", 10)])
def test_cast_truncates_on_request(source, target, bits):
    x, dtype = np.array([2 - 2.0**-20, 2.0**-20 - 2], source), getattr(ow, target)
    below_two = 2 - 2.0**-bits
    assert math.cast(x, dtype).numpy().tolist() == [2, -2]
    assert math.cast(x, dtype, Truncate=True).numpy().tolist() == [
        below_two,
        -below_two,
    ]


def test_a_partly_known_shape_survives_cast():
    in_graph = Ops(ow.Scope(ow.Graph()))
    x = in_graph.array.placeholder(np.float32, shape=[None, 3])
    sizes = in_graph.math.cast(in_graph.array.shape(x), np.int64)
    assert in_graph.array.fill(sizes, 0).shape == (None, 3)
