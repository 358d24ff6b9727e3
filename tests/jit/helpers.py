"""What the compiler's tests share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from opwright.runtime.jit.scheduling import schedule
from opwright.runtime.jit.tensors import Leaf
from opwright.runtime.jit.views import View
from opwright.runtime.ops.op_type import builtin_op

ROOT = Path(__file__).parents[2]
PRELUDE = """
import sys
import numpy as np
import opwright as ow
from opwright.generated import Ops
ops = Ops(ow.Scope())
def ones(*shape): return np.ones(shape, np.float32)
"""


def python(program, *arguments, **environment):
    """What `program` prints, in a new process that has `ops` and `ones`."""
    return python_alone(PRELUDE + program, *arguments, **environment)


def python_alone(program, cwd=ROOT, **environment):
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def executable_of(function, *arrays, invariant=False):
    inputs = [Leaf(View.new(x.shape, invariant, x.dtype)) for x in arrays]
    return schedule(inputs, [function(*inputs)])


def run(function, *arrays, invariant=False):
    return executable_of(function, *arrays, invariant=invariant).run(arrays)[0]


def lowering_of(op):
    return builtin_op(op).interfaces.lowering
