"""A function's own parameters and results, in each framework and its compiler."""

import enum
import inspect
import subprocess
import sys
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow
from opwright import generated
from opwright.testing import check_op
from tests.bridges import ops
from tests.bridges.ops import F, X, assert_close, compiled

pytestmark = pytest.mark.slow


class Mode(enum.Enum):
    ADD = 1
    SUBTRACT = -1


class Shifted(NamedTuple):
    y: NDArray[F]
    count: NDArray[np.int32]


@ow.op
def shift(
    x: NDArray[F],
    gain: float = 1.0,
    bias: NDArray[F] | None = None,
    *,
    mode: Mode = Mode.ADD,
    limit: float | None = None,
    axes: int | tuple[int, ...] = 0,
    phase: complex = 1j,
) -> Shifted:
    """Has a parameter of every kind."""
    y = x * gain * phase.imag + mode.value * (0 if bias is None else bias)
    count = -1 if isinstance(axes, int) else len(axes)
    return Shifted(y if limit is None else y + limit, np.int32(count))


ow.shape_rule(shift)(lambda x, bias: (x.shape, ()))


@ow.vjp(shift)
def _(grad, _, *, bias, gain, mode, phase):
    return grad * gain * phase.imag, None if bias is None else grad * mode.value


def calls(x):
    first = shift(x)
    second = shift(x, 2.0, x, mode=Mode.SUBTRACT, limit=0.5, axes=(1,), phase=3j)
    return (
        first.y,
        first.count,
        second.y,
        second.count,
        shift(x, bias=X, axes=2),
        ops.sum_exp(x * 0).total,
    )


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_function_takes_tensors(side, is_compiled):
    compilers = {
        "torch": compiled,
        "jax": lambda f: sys.modules["jax"].jit(f),
        "tensorflow": lambda f: sys.modules["tensorflow"].function(f),
    }
    got = (compilers[side.name](calls) if is_compiled else calls)(side.tensor(X))
    assert type(got[0]) is type(side.tensor(X)) and type(got[4]) is Shifted
    for each, wanted in zip(
        [*got[:4], *got[4], got[5]], [X, -1, 5 * X + 0.5, 1, 2 * X, -1, 4], strict=True
    ):
        assert_close(each, wanted)


def test_check_op_takes_optional_inputs_and_enums(side):
    x = np.float64(X)
    check_op(shift, x, frameworks=[side.name])
    check_op(shift, x, 2.0, x, mode=Mode.SUBTRACT, frameworks=[side.name])


def test_a_float_keeps_its_bits(side):
    with side.driver.settings():
        x = side.tensor(np.ones(1))
        (y,) = side.driver.compiled(lambda x: [shift(x, 1 - 1e-12).y], [x])
        assert side.array(y) == 1 - 1e-12


def test_the_operator_has_the_functions_parameters(torch):
    operator = torch.ops.tests.shift
    assert str(operator.default._schema) == (
        'tests::shift(Tensor x, float gain=1., Tensor? bias=None, *, str mode="ADD", '
        "float? limit=None, int[]? axes=None, Scalar? phase=None, "
        "bool axes_is_scalar=False) -> (Tensor, Tensor)"
    )
    x = torch.tensor(X, requires_grad=True)
    y, count = operator(x, 3.0, bias=x, mode="SUBTRACT", axes=[0, 1])
    assert_close(y, 2 * X)
    assert count == 2
    assert_close(
        torch.func.jacfwd(torch.ops.tests.square_root)(x * 0 + 4), np.eye(4) / 4
    )
    assert set(torch.library.opcheck(operator.default, (x, 2.0)).values()) == {
        "SUCCESS"
    }


@ow.op
def square_root(x: NDArray[F]) -> NDArray[F]:
    return np.sqrt(x)


ow.shape_rule(square_root)(lambda x: x.shape)
ow.register_gradient(square_root)(lambda ops, op, g: [g / (2 * op.outputs[0])])


def test_every_built_in_op_has_a_schema(torch):
    from opwright.runtime.bridges.torch import names

    for name in generated.__library__.ops:
        function = ow.to_torch(wrapper := generated.__library__.wrapper(name))
        operator = getattr(torch.ops.opwright, names.name_of(wrapper.__op_type__).op)
        declared = {each.name for each in operator.default._schema.arguments}
        assert declared >= inspect.signature(function).parameters.keys()


def test_a_function_may_have_any_name_and_start_with_any_parameter(torch):
    @ow.op
    def _scaled(
        λ: float, mode: Mode, label: str | None, w: NDArray[F], x: NDArray[F]
    ) -> NDArray[F]:
        return λ * mode.value * w * x

    ow.shape_rule(_scaled)(lambda w, x: x.shape)

    def function(x):
        return _scaled(2, Mode.ADD, None, X, x) + _scaled(1.0, Mode.ADD, "a", 1.0, x)

    assert_close(compiled(function)(torch.tensor(X)), 2 * X * X + X)


def test_the_first_call_may_be_under_torch_compile(torch):
    program = """
import torch
from tests.bridges import ops
function = ops.compiled(lambda x: ops.sum_exp(x).total, backend="eager")
print(function(torch.zeros(3)).item())
"""
    assert float(subprocess.check_output([sys.executable, "-c", program])) == 3


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_16_bit_floats_are_widened_and_rounded_back(side, dtype):
    x = X.astype(dtype)
    y = side.array(shift(side.tensor(x), bias=0.5).y)
    assert y.dtype == dtype and (y == (np.float32(x) + 0.5).astype(dtype)).all()
    (grad,) = side.gradients(lambda x: [shift(x, 2.0).y], [x], [x])
    assert grad.dtype == dtype and (grad == x + x).all()
    mixed = side.bridge(generated.Mul)(side.tensor(x), side.tensor(X))
    assert side.array(mixed).dtype == np.float32


@pytest.mark.parametrize("is_compiled", [False, True])
def test_under_autocast_a_result_stays_float32(torch, is_compiled):
    layer = torch.nn.Linear(4, 4)

    def step(x):
        return ops.soft_clip(layer(x))

    with torch.autocast("cpu"):
        y = (compiled(step) if is_compiled else step)(torch.tensor(X))
        assert_close(y, layer(torch.tensor(X)).float().tanh().detach())
    y.sum().backward()
    assert y.dtype == torch.float32 and layer.weight.grad.any()


def test_jaxs_weak_types_hold_under_jit(jax):
    multiply, half = jax.jit(ow.to_jax(generated.Mul)), X.astype(np.float16)
    for y in (multiply(half, 0.5), multiply(2, half) / 4):
        assert y.dtype == np.float16 and (y == half / 2).all()
    assert_close(jax.jit(ops.soft_clip)(1), np.tanh(1))
    with pytest.raises(ow.InvalidArgumentError, match="Mul: input y: got float32"):
        multiply(np.int32([1]), 0.5)


def test_check_op_finds_a_kernel_that_refuses_a_dtype_it_allows(torch):
    @ow.op
    def invert(x: NDArray[np.floating]) -> NDArray[np.float32]:
        return np.linalg.inv(x)

    with pytest.raises(AssertionError, match="mixed precision, for float16"):
        check_op(invert, np.eye(2, dtype=np.float32), frameworks=["torch"])
