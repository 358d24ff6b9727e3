"""No function of a user's changes an array that it was given."""

import numpy as np
import pytest

import opwright as ow
from opwright import authoring
from opwright.testing import check_op

OPS = """
op {
  name: "Halve"
  input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT }
  attr { name: "by" type: "tensor"
    default_value { tensor { dtype: DT_FLOAT float_val: 1 } } }
}
op {
  name: "HalveAll" attr { name: "N" type: "int" has_minimum: true }
  input_arg { name: "xs" type: DT_FLOAT number_attr: "N" }
  output_arg { name: "y" type: DT_FLOAT }
}
"""


def halve(x):
    x *= 0.5
    return x


WRITES = {
    "operator": halve,
    "item": lambda x: x.__setitem__(0, 0),
    "view": lambda x: halve(x[::2].T),
    "out": lambda x: np.negative(x, out=x),
    "fill": lambda x: x.fill(0),
    "sort": lambda x: x.sort(),
    "copyto": lambda x: np.copyto(x, 0),
    "put": lambda x: x.put(0, 0),
}


@pytest.fixture
def lib():
    return ow.load_ops(OPS)


def refusal():
    return pytest.raises(ow.InternalError, match=r"Halve.* inputs are read-only")


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_is_refused(write, lib, scope, graph, ops):
    ow.kernel("Halve")(write)
    ow.kernel("HalveAll")(lambda xs: write(xs[1]))
    x = np.float32([2, 1])
    for _ in range(2):  # a repeated call takes a faster path
        with refusal():
            lib.Halve(scope, x)
    with refusal():
        lib.HalveAll(scope, [x, x])
    with ow.GradientTape(), refusal():
        lib.Halve(scope, scope.constant(x) + 1.0)
    fed = ops.placeholder(np.float32)
    with refusal():
        ow.Session(graph).run(lib.Halve(ops.scope, fed + 1.0), {fed: x})
    assert x.tolist() == [2, 1] and x.flags.writeable


@pytest.mark.parametrize(
    "register",
    [
        lambda lib: ow.kernel("Halve")(halve),
        lambda lib: authoring.elementwise("Halve", halve),
        lambda lib: ow.kernel(ow.generated.Neg)(halve),
        lambda lib: ow.kernel(ow.generated.Neg, T=np.float32)(halve),
    ],
)
def test_however_the_kernel_came(register, lib, scope):
    ow.kernel("Halve")(lambda x: ow.generated.Neg(scope, x.copy()).numpy())
    register(lib)
    with refusal():
        lib.Halve(scope, np.float32([2]))


@pytest.mark.slow
def test_numba_is_refused_too(lib, scope):
    import numba

    @numba.njit
    def clear(x):
        x[0] = 0
        return x

    for kernel in (clear, numba.njit(halve)):
        ow.kernel("Halve")(kernel)
        x = np.float32([2])
        with refusal():
            lib.Halve(scope, x)
        assert x == 2


@pytest.mark.slow
def test_a_compiled_signature_need_not_say_read_only(lib, scope):
    import numba

    ow.kernel("Halve")(
        numba.njit("float32[:](float32[:])")(lambda x: x / np.float32(2))
    )
    assert [float(lib.Halve(scope, np.float32([x]))) for x in (2, 4)] == [1, 2]


def test_a_shape_rule_cannot_write(lib, scope):
    ow.kernel("Halve")(lambda x: x)
    ow.shape_rule("Halve")(lambda x: halve(x.value).shape)
    x = np.float32([2])
    with pytest.raises(ow.OpError, match="read-only"):
        lib.Halve(scope, x)
    assert x == 2


def test_a_tensor_attr_is_read_only(lib, scope):
    ow.kernel("Halve")(lambda x, *, by: x * halve(by))
    by = np.float32([2])
    for attrs in ({}, {"by": by}):
        with refusal():
            lib.Halve(scope, 1.0, **attrs)
    assert by == 2


def test_a_kernel_may_ask_to_write(lib, scope):
    ow.kernel("Halve")(lambda x, *, context: halve(context.writable(x)))
    x = np.float32([2])
    assert lib.Halve(scope, x).numpy() == x == 1
    with ow.GradientTape():
        assert lib.Halve(scope, x).numpy() == 0.5
    assert check_op(lib.Halve, x) == [0.5] and x == 1


def test_a_result_that_is_a_view_of_an_input_can_be_written(lib, graph, ops):
    ow.kernel("Halve")(lambda x: x[:1])
    y = lib.Halve(ops.scope, [1.0, 2.0])
    ow.Session(graph).run(y)[:] = 0
    assert ow.Session(graph).run(y) == 1


class Library:
    """Refuses read-only arrays, as Cython does, from where no search would find it."""

    def halve(self, x):
        if not x.flags.writeable:
            raise ValueError("buffer source array is read-only")
        return x / 2


def test_a_kernel_never_runs_twice(lib, scope):
    library, calls = Library(), []
    ow.kernel("Halve")(lambda x: calls.append(1) or library.halve(x))
    assert lib.Halve(scope, np.float32([2])).numpy() == 1 and calls == [1]


def test_a_numpy_kernel_gets_no_copy(lib, scope):
    x, given = np.float32([2]), []
    ow.kernel("Halve")(lambda x: given.append(x) or np.divide(x, 2))
    lib.Halve(scope, x)
    assert np.shares_memory(given[0], x)
