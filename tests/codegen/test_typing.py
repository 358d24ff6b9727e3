"""Both type checkers, over a user's program and over awkward generated code."""

import importlib.util
import json
import os
import re
import subprocess
import sys

import pytest

from opwright.codegen.output import write
from tests.codegen.making import HERE, files_of

ROOT = HERE.parents[1]

PROGRAM = """\
from typing import Any, NamedTuple, TypeVar, assert_type

import numpy as np
from numpy.typing import NDArray

import opwright as ow
from opwright.generated import AddN, IdentityN, InplaceSub, Ops, Shape, Split, Zeros
from opwright.generated.array import Unique
from opwright.generated.math import AddV2, UnsortedSegmentProd
import awkward

scope = ow.Scope()
ops = Ops(scope)
f32: NDArray[np.float32] = np.ones(1, np.float32)
f64: NDArray[np.float64] = np.ones(1, np.float64)
i64: NDArray[np.int64] = np.zeros(1, np.int64)
flags: NDArray[np.bool] = np.ones(1, np.bool)

assert_type(InplaceSub.create(scope, f32, [0], f32).numpy(), NDArray[np.float32])
assert_type(InplaceSub(scope, f32, [0], [2.0]).y, ow.Output[np.float32])
assert_type(ops.array.inplace_sub(f64, [0], f64).numpy(), NDArray[np.float64])
assert_type(Zeros.create(scope, [2], np.int64).numpy(), NDArray[np.int64])
assert_type(UnsortedSegmentProd(scope, f64, i64, 1).asOutput(), ow.Output[np.float64])
assert_type(AddV2(scope, AddV2(scope, f32, 2.0), f32).numpy(), NDArray[np.float32])
assert_type(Shape.create(scope, f32).numpy(), NDArray[np.int32])
assert_type(ops.array.shape(f32, out_type=np.int64).numpy(), NDArray[np.int64])
assert_type(Unique.create(scope, f32).idx, ow.Output[np.int32])
assert_type(Split.create(scope, 0, f32, 1)[0], ow.Output[np.float32])
values, indices = ops.nn.top_k(f32, 2)
assert_type((values, indices), tuple[ow.Output[np.float32], ow.Output[np.int32]])
found, places, counts = ops.array.unique_with_counts(f32, [0], out_idx=np.int64)
assert_type(counts, ow.Output[np.int64])
assert_type(Unique(scope, f32).idx, ow.Output[np.int32])
distinct, places = Unique(scope, f64)
assert_type(distinct, ow.Output[np.float64])
one, two, three = ops.nn.top_k(f32, 2)  # wrong
AddV2.create(scope, 1, 2.0)
AddN.create(scope, [f32, AddV2(scope, f32, f32)])
IdentityN.create(scope, [f32, i64, "text"])

x, v = ops.constant(f32), ops.variable(f32)
assert_type(x.T.reshape(1, -1).reshape([1]), ow.Output[np.float32])
assert_type(x.astype(np.int64), ow.Output[np.int64])
assert_type(awkward.GivesNdim(scope).ndim, ow.Output[np.float32])
assert_type(x @ v + 1.0, ow.Output[np.float32])
assert_type(2.0 * x, ow.Output[np.float32])
ops.math.sin(v * 2.0 + f32)
with ow.GradientTape() as tape:
    assert_type(tape.gradient(x, {"v": v}), dict[str, Any])
assert_type(ow.gradients(x, {"v": v}), dict[str, Any])
assert_type(ow.gradients(x, [v]), list[ow.Output[Any] | None])
ow.kernel("Scale", T=[np.float32, np.float64])
x * ops.constant(f64)  # wrong


@ow.op
def scale(x: NDArray[np.float32], *, by: float = 1.0) -> NDArray[np.float32]:
    return x


scale.create(scope, scale(scope, [1.0], by=2.0) + 1).numpy()
scale.create(scope, f32, by="twice")  # wrong
scale.create(scope, f32, bye=2.0)  # wrong
scale(scope)  # wrong


class Warped(NamedTuple):
    distance: NDArray[np.float32]
    table: ow.Saved[NDArray[np.float32]]


class Ends(NamedTuple):
    low: NDArray[np.float32]
    high: ow.NonDifferentiable[NDArray[np.float32]]


Floats = TypeVar("Floats", np.float32, np.float64)


@ow.op(stateful=True)
def warp(x: NDArray[np.float32], gamma: float = 1.0) -> Warped:
    return Warped(x, x)


@ow.op
def ends(x: NDArray[np.float32], y: NDArray[np.float32] | None = None) -> Ends:
    return Ends(x, x)


@ow.op
def shift(x: NDArray[Floats], by: float = 1.0) -> NDArray[Floats]:
    return x


@ow.op
def rank(
    x: NDArray[np.float32],
) -> tuple[NDArray[np.float32], int, ow.Saved[NDArray[np.float32]]]:
    return x, 1, x


array = np.ones(1, np.float32)
ranked, count = rank(array)
assert_type((ranked, count), tuple[NDArray[np.float32], int])
assert_type(scale(array, by=2.0), NDArray[np.float32])
assert_type(shift(array, 2.0), NDArray[np.float32])
assert_type(warp(array, 0.5), NDArray[np.float32])
assert_type(ends(array), Ends)
ends(scope.constant(array), scope.constant(array))
ends(array, scope.constant(array))
ends.create(scope, [1.0], [2.0])
warp.create(scope, scope.constant(array), 0.5).distance.numpy()
shift.create(scope, scope.constant(array), by=0.5)
scale(i64)  # wrong
scale(array, by="twice")  # wrong
scale(scope.constant(array), bye=2.0)  # wrong
InplaceSub.create(scope, f32, [0], f64)  # wrong
InplaceSub(scope, f32, [0], f64)  # wrong
ops.array.inplace_sub(f32, [0], f64)  # wrong
InplaceSub.create(scope, f32, f32, f32)  # wrong
ops.array.inplace_sub(f32, f32, f32)  # wrong
UnsortedSegmentProd.create(scope, f32, f32, 1)  # wrong
ops.math.unsorted_segment_prod(f32, f32, 1)  # wrong
UnsortedSegmentProd.create(scope, flags, i64, 1)  # wrong
ops.math.unsorted_segment_prod(flags, i64, 1)  # wrong
AddV2.create(scope, AddV2(scope, f32, f32), f64)  # wrong
Shape.create(scope, f32, out_type=np.float32)  # wrong
ops.nn.conv2d(f32, f32, [1], "same")  # wrong
ops.math.no_such_op  # wrong
assert_type(awkward.Affine(scope, f32).numpy(), NDArray[np.float32])
assert_type(awkward.Ops(scope).affine(f64, None, 2.0).y, ow.Output[np.float64])
awkward.Affine.create(scope, f32, f32, limit=None, steps=2, axis=(0, 1))
awkward.Spectrum.create(scope, f32, np.random.default_rng(), shift=2.0).z.numpy()
awkward.Ops(scope).spectrum(f32, rng=7)
assert_type(awkward.Spectrum.create(scope, f32).z, ow.Output[np.complex64])
assert_type(awkward.Spectrum.create(scope, x).peak, ow.Output[np.float32])
assert_type(awkward.Ops(scope).spectrum(f64).z, ow.Output[np.complex128])
assert_type(awkward.Spectrum.create(scope, [1.0]).z, ow.Output[Any])
awkward.Affine.create(scope, f32, f64)  # wrong
awkward.Affine.create(scope, f32, eps=None)  # wrong
awkward.Affine.create(scope, f32, axis=0.5)  # wrong
awkward.Affine.create(scope, f32).table  # wrong
assert_type(awkward.Spectrum(scope, f32).z, ow.Output[np.complex64])
awkward.Spectrum.create(scope, f32, f32)  # wrong
awkward.Effect.create(scope)  # wrong
awkward.Effect(scope)  # wrong
awkward.Ops(scope).effect()  # wrong
"""

FRAMEWORKS = """\
import jax.numpy as jnp
import numpy as np
import tensorflow as tf  # type: ignore
import torch
from tensorflow.python.framework.tensor import Tensor  # type: ignore

import opwright as ow
from opwright.generated import AddN, AddV2

scope = ow.Scope()
x = scope.constant(np.ones(1, np.float32))
AddV2.create(scope, torch.ones(1), x)
AddV2.create(scope, x, jnp.ones(1))
AddN.create(scope, [torch.ones(1), x])
y = x * torch.ones(1) + jnp.ones(1)


def from_tensorflow(a: Tensor, b: tf.Variable) -> None:
    AddV2.create(scope, a, b)


AddV2.create(scope, x, object())  # wrong
AddV2.create(scope, x, np.ones(1, np.float64))  # wrong
"""

CHECKERS = {
    "mypy": ["--strict", "--follow-imports=silent", "--enable-error-code=deprecated"],
    "pyright": ["--pythonpath", sys.executable],
}


@pytest.mark.parametrize("checker", CHECKERS)
def test_exactly_the_wrong_lines_are_flagged(checker, tmp_path):
    require_exactly_the_wrong_lines(checker, PROGRAM, tmp_path)


@pytest.mark.slow
def test_the_frameworks_tensors_are_inputs(tmp_path):
    """Only by pyright, since mypy takes minutes to read the frameworks."""
    if not all(map(importlib.util.find_spec, ("jax", "tensorflow", "torch"))):
        pytest.skip("needs all three frameworks")
    require_exactly_the_wrong_lines("pyright", FRAMEWORKS, tmp_path)


def require_exactly_the_wrong_lines(checker, program, tmp_path):
    (tmp_path / "program.py").write_text(program)
    (tmp_path / "pyrightconfig.json").write_text(
        json.dumps({"extraPaths": [str(ROOT)], "reportDeprecated": "error"})
    )
    text = "".join(
        (HERE / n).read_text()
        for n in ("awkward.pbtxt", "forms.pbtxt", "extended.pbtxt")
    )
    write.write(tmp_path / "awkward", files_of(text))
    report = subprocess.run(
        [sys.executable, "-m", checker, *CHECKERS[checker], "program.py", "awkward"],
        env=os.environ | {"MYPYPATH": str(ROOT)},
        capture_output=True,
        text=True,
    ).stdout
    flagged = re.findall(r"(\w+)\.py:(\d+):.*(?:error|warning):", report)
    lines = enumerate(program.split("\n"), 1)
    wrong = {("program", str(n)) for n, line in lines if line.endswith("# wrong")}
    assert set(flagged) == wrong, report
