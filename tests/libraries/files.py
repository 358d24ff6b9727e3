"""Short ways to set up and look at the files of a project."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from opwright.codegen.cache import NO_CACHE
from opwright.codegen.frontends.opdef.parse import parse
from opwright.codegen.frontends.sources import Source
from opwright.opdefs.schema.op_def_pb2 import OpDef, OpList

ROOT = Path(__file__).parents[2]
DEFINITION = Path("opdefs/math/scaled_square.pbtxt")
KERNEL = Path("src/mine/kernels/math/scaled_square.py")
CELL = '''
from __future__ import annotations
from typing import TypeVar
import numpy as np
import opwright as ow
from numpy.typing import NDArray

F = TypeVar("F", np.float32, np.float64)

@ow.op
def soft_clip(x: NDArray[F], *, limit: float = 1.0) -> NDArray[F]:
    """Squeezes `x`."""
    return limit * np.tanh(x / limit)

@ow.shape_rule(soft_clip)
def _(x):
    return x.shape

@ow.register_gradient(soft_clip)
def _(ops, op, grad):
    return [grad * (1 - ops.math.square(op.outputs[0] / op.attrs["limit"]))]
'''


def run(cell, namespace=None):
    """As at a prompt, there is no file with the source."""
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    exec(compile(cell, "<cell>", "exec"), namespace)
    return namespace


def commit():
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        subprocess.run(["git", *step], check=True)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(textwrap.dedent(text).encode())
    return Path(path)


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    Path(path).write_bytes(text.replace(old, new).encode())


def snapshot(folder="."):
    return {p: p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def ops_in(text):
    """The OpDefs of a definition file's text, by name."""
    findings, source = [], Source("ops.pbtxt", "ops.pbtxt", text)
    ops = {op.name: op for op, _ in parse(source, OpList, OpDef, findings, NO_CACHE)}
    assert findings == []
    return ops


def environment(*python_path):
    """For a process that runs this interpreter's commands."""
    programs = [str(Path(sys.executable).parent), os.environ["PATH"]]
    modules = [*map(str, python_path), os.environ.get("PYTHONPATH", "")]
    return {
        **os.environ,
        "PATH": os.pathsep.join(programs),
        "PYTHONPATH": os.pathsep.join(filter(None, modules)),
    }


def python(*arguments, path=(), **options):
    """The output of a new Python process, which must succeed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=environment(*path),
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
