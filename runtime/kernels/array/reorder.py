"""Ops that put the same elements, or the same axes, in another order."""

from typing import Any

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import cast_to, rank_of
from opwright.runtime.compute.copying import copied
from opwright.runtime.jit.tensors import Lazy
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require

_SHORTEST_ROW = 8  # of the result; NumPy writes shorter ones faster than compiled code


def _distinct_axes(axes: Spec, rank: int) -> list[int | None]:
    given = axes.as_ints()
    found = [n if n is None else shapes.axis_index(n, rank, axes.name) for n in given]
    known = [axis for axis in found if axis is not None]
    if len(set(known)) < len(known):
        raise InvalidArgumentError(
            f"{axes.name} must name no axis twice, got {list(given)}"
        )
    return found


@shape_rule("Transpose", "ConjugateTranspose")
def _transposed(x: Spec, perm: Spec) -> Shape:
    (rank,) = perm.with_shape((None if x.shape is None else x.rank,))
    if rank is None:
        return None
    dims = x.with_rank(rank)
    order = [None] * rank if perm.size is None else _distinct_axes(perm, rank)
    unsure = dims[0] if len(set(dims)) == 1 else None
    return tuple(unsure if axis is None else dims[axis] for axis in order)


@kernel("Transpose")
def _transpose(x: Array, perm: Array) -> Array:
    return copied(x.transpose(perm.tolist()))


def _in_long_rows(x: Array, perm: Array) -> int:
    return x.size if x.ndim and x.shape[perm[-1]] >= _SHORTEST_ROW else 0


@lowering("Transpose", "ConjugateTranspose", work=_in_long_rows)
def _lowered_transpose(x: Lazy, perm: Array) -> Lazy:
    return x.transpose(perm.tolist())


@kernel("ConjugateTranspose")
def _conjugate_transpose(x: Array, perm: Array) -> Array:
    y = _transpose(x, perm)
    return np.conjugate(y, out=y) if y.dtype.kind == "c" else y


@register_gradient("Transpose", "ConjugateTranspose")
def _transpose_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, perm = op.inputs
    inverse = ops.array.invert_permutation(
        cast_to(ops, perm, np.int32) % rank_of(ops, x)
    )
    if op.type == "Transpose":
        return ops.array.transpose(grad, inverse), None
    return ops.array.conjugate_transpose(grad, inverse), None


no_gradient("InvertPermutation")
shape_rule("InvertPermutation")(lambda x: x.with_rank(1))


@kernel("InvertPermutation")
def _invert_permutation(x: Array) -> Array:
    require_in_range(x, len(x), "x")
    y = np.full(len(x), -1, x.dtype)
    y[x] = np.arange(len(x))
    if y.min(initial=0) < 0:
        repeated = np.bincount(x).argmax()
        raise InvalidArgumentError(f"x must hold each value once, got {repeated} again")
    return y


@shape_rule("ReverseV2")
def _reversed_shape(tensor: Spec, axis: Spec) -> Shape:
    axis.with_rank(1)
    if axis.size is not None:
        _distinct_axes(axis, tensor.rank)
    return tensor.shape


@kernel("ReverseV2")
def _reverse(tensor: Array, axis: Array) -> Array:
    return copied(np.flip(tensor, axis.tolist()) if axis.size else tensor)


lowering("ReverseV2", threshold=ONLY_FUSED)(lambda x, axis: x.flipped(axis.tolist()))


@register_gradient("ReverseV2")
def _reverse_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return ops.array.reverse(grad, op.inputs[1]), None


@shape_rule("Reverse")
def _reversed_v1_shape(tensor: Spec, dims: Spec) -> Shape:
    dims.with_shape((tensor.rank,))
    return tensor.shape


kernel("Reverse")(lambda tensor, dims: _reverse(tensor, np.flatnonzero(dims)))


@register_gradient("Reverse")
def _reverse_v1_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return ops.array.reverse_v1(grad, op.inputs[1]), None


@shape_rule("ReverseSequence")
def _sequence_shape(
    input: Spec, seq_lengths: Spec, *, seq_dim: int, batch_dim: int
) -> Shape:
    seq_lengths.with_rank(1)
    require(
        seq_dim != batch_dim and min(seq_dim, batch_dim) >= 0,
        "seq_dim and batch_dim must differ and not be negative, "
        f"got {seq_dim} and {batch_dim}",
    )
    dims = list(input.with_rank_at_least(max(seq_dim, batch_dim) + 1))
    (dims[batch_dim],) = seq_lengths.with_shape((dims[batch_dim],))
    return tuple(dims)


@kernel("ReverseSequence")
def _reverse_sequence(
    input: Array, seq_lengths: Array, *, seq_dim: int, batch_dim: int
) -> Array:
    require_in_range(seq_lengths, input.shape[seq_dim] + 1, "seq_lengths")
    steps, lengths = np.arange(input.shape[seq_dim]), seq_lengths[:, None]
    sources = np.where(steps < lengths, lengths - 1 - steps, steps)
    axes = batch_dim, seq_dim
    moved = np.moveaxis(input, axes, (0, 1))[np.arange(len(lengths))[:, None], sources]
    return np.ascontiguousarray(np.moveaxis(moved, (0, 1), axes))


@register_gradient("ReverseSequence")
def _sequence_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    axes: dict[str, Any] = {name: op.attrs[name] for name in ("seq_dim", "batch_dim")}
    return ops.array.reverse_sequence(grad, op.inputs[1], **axes), None


@shape_rule("Roll")
def _rolled_shape(input: Spec, shift: Spec, axis: Spec) -> Shape:
    shift.with_rank_at_most(1)
    axis.with_rank_at_most(1)
    shapes.same_shape(shift, axis)
    return input.with_rank_at_least(1)


@kernel("Roll")
def _roll(input: Array, shift: Array, axis: Array) -> Array:
    totals = [0] * input.ndim
    for step, along in zip(shift.flat, axis.flat, strict=True):
        totals[shapes.axis_index(int(along), input.ndim)] += int(step)
    steps = [n % (size or 1) for n, size in zip(totals, input.shape, strict=True)]
    return np.roll(input, steps, range(input.ndim))


@register_gradient("Roll")
def _roll_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, shift, axis = op.inputs
    return ops.array.roll(grad, -cast_to(ops, shift, np.int64), axis), None, None
