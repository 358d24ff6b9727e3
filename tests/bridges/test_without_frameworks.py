"""What must hold where no framework is installed."""

import subprocess
import sys

import numpy as np
import pytest

import opwright as ow
from opwright import generated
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
