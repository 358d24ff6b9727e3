"""What must hold where no framework is installed."""

import subprocess
import sys

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from opwright.runtime.bridges import sizes
from opwright.runtime.bridges.bridge import Bridge, Framework
from opwright.runtime.bridges.functions import FRAMEWORKS
from opwright.testing import check_op


def test_no_framework_is_imported_early():
    program = f"""
import sys, opwright as ow, opwright.testing
ow.to_torch, ow.to_jax, ow.to_tensorflow
opwright.testing.check_op(ow.generated.Tanh, [1.0])
print(*sys.modules.keys() & {FRAMEWORKS})
"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b""


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_missing_framework_is_named(framework, monkeypatch):
    monkeypatch.setitem(sys.modules, framework, None)
    op = ow.load_ops('op { name: "Fresh" }').Fresh
    with pytest.raises(ow.FailedPreconditionError, match=f"pip install {framework}"):
        getattr(ow, f"to_{framework}")(op)


@pytest.mark.parametrize("given", [np.tanh, "Tanh", generated.Tanh(ow.Scope(), 1.0)])
def test_only_a_wrapper_class_is_bridged(given):
    with pytest.raises(
        ow.OperandUsageError, match="to_jax takes an op's wrapper class"
    ):
        ow.to_jax(given)


@pytest.mark.parametrize("frameworks", ["torch", ["pytorch"]])
def test_check_op_refuses_other_frameworks(frameworks):
    with pytest.raises(ow.InvalidArgumentError, match="frameworks must be a list"):
        check_op(generated.Tanh, [1.0], frameworks=frameworks)


class Symbol:
    """A size that notes when it is fixed to its value."""

    def __init__(self, value):
        self.value, self.is_fixed = value, False

    def __int__(self):
        self.is_fixed = True
        return self.value


class Sized(ow.Spec):
    """Stands for a tensor while a framework traces."""


class Tracing(Framework):
    def tensor(self, value):
        return value if isinstance(value, Sized) else None

    def dtype_of(self, dtype):
        return dtype

    def shape_of(self, tensor):
        return tensor.shape


@pytest.mark.parametrize(
    ("op", "constants", "wanted"),
    [
        (generated.Transpose, [[1, 0]], (3, "symbol")),
        (generated.Sum, [0], (3,)),
        (generated.Tile, [[2, 1]], None),
        (generated.StridedSlice, [[0], [100], [1]], None),
        (generated.Reshape, [[15]], None),
    ],
)
def test_a_symbolic_size_is_kept_only_where_that_is_right(op, constants, wanted, scope):
    arguments = [Sized(np.float32, (None, 3)), *constants]
    (computation, _), _ = Bridge(op, Tracing(), scope).bind(arguments, {})
    symbol = Symbol(5)
    (shape,) = sizes.output_shapes(computation, [(symbol, 3)], lambda x: x.value)
    if wanted is None:
        assert tuple(shape) == op(scope, np.ones((5, 3)), *constants).shape
        assert symbol.is_fixed or computation.has_shapes
    else:
        assert tuple("symbol" if x is symbol else x for x in shape) == wanted
        assert not symbol.is_fixed
