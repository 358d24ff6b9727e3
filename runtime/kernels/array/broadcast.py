"""Repeating a tensor, and the arithmetic of broadcast shapes."""

from typing import cast

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import (
    Array,
    Gradients,
    Ops,
    Shape,
    Tensor,
    no_gradient,
    unbroadcast,
)
from opwright.runtime.authoring.symbolic import cast_to, rank_of, reshape_like, shape_of
from opwright.runtime.compute.copying import copy_into
from opwright.runtime.jit.tensors import Lazy
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.values import shapes
from opwright.runtime.values.shapes import Dims

no_gradient("BroadcastArgs", "BroadcastGradientArgs")


@shape_rule("BroadcastArgs")
def _broadcast_args_shape(s0: Spec, s1: Spec) -> Shape:
    lengths = s0.with_rank(1) + s1.with_rank(1)
    return (None if None in lengths else max(cast(tuple[int, ...], lengths)),)


@kernel("BroadcastArgs")
def _broadcast_args(s0: Array, s1: Array) -> Array:
    dims = shapes.broadcast_dims(tuple(s0.tolist()), tuple(s1.tolist()), "s0 and s1")
    return np.array(dims, s0.dtype)


@shape_rule("BroadcastGradientArgs")
def _gradient_args_shapes(s0: Spec, s1: Spec) -> tuple[Shape, Shape]:
    s0.with_rank(1)
    s1.with_rank(1)
    return (None,), (None,)


@kernel("BroadcastGradientArgs")
def _gradient_args(s0: Array, s1: Array) -> tuple[Array, ...]:
    if s0.tolist() == s1.tolist():
        return np.zeros(0, s0.dtype), np.zeros(0, s0.dtype)
    rank = len(_broadcast_args(s0, s1))
    padded = ([1] * (rank - len(shape)) + shape.tolist() for shape in (s0, s1))
    return tuple(np.flatnonzero(np.equal(sizes, 1)) for sizes in padded)


@shape_rule("BroadcastTo")
def _broadcast_to_shape(input: Spec, shape: Spec) -> Shape:
    shape.with_rank(1)
    target = shape.as_shape()
    own = input.with_rank_at_most(len(target)) or ()
    padded: Dims = (1,) * (len(target) - len(own)) + own
    demanded = tuple(None if size == 1 else size for size in padded)
    if not shapes.compatible(demanded, target):
        input.refuse(f"broadcast to shape {shapes.show(target)}")
    return shapes.merge(demanded, target)


@kernel("BroadcastTo")
def _broadcast_to(input: Array, shape: Array) -> Array:
    return copy_into(np.empty(shape.tolist(), input.dtype), input)


lowering("BroadcastTo", threshold=ONLY_FUSED)(
    lambda x, shape: x.broadcast(tuple(shape.tolist()))
)


@register_gradient("BroadcastTo")
def _broadcast_to_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return unbroadcast(ops, grad, op.inputs[0]), None


@shape_rule("Tile")
def _tiled(input: Spec, multiples: Spec) -> Shape:
    (rank,) = multiples.with_shape((None if input.shape is None else input.rank,))
    if rank is None:
        return None
    counts = multiples.as_shape() if multiples.size is not None else (None,) * rank
    return tuple(map(shapes.product, zip(input.with_rank(rank), counts, strict=True)))


@kernel("Tile")
def _tile(input: Array, multiples: Array) -> Array:
    pairs = list(zip(multiples.tolist(), input.shape, strict=True))
    output = np.empty([count * size for count, size in pairs], input.dtype)
    if output.size:
        # With an axis for the copies before each of its own, `input` broadcasts.
        axes = [axis for n, size in pairs for axis in ((n, 1), (size, size))]
        needed = [axis for axis in axes if axis[0] > 1]
        copies = output.reshape([size for size, _ in needed])
        copy_into(copies, input.reshape([size for _, size in needed]))
    return output


@register_gradient("Tile")
def _tile_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, multiples = op.inputs
    counts = cast_to(ops, multiples, np.int64)
    pairs = ops.array.pack([counts, shape_of(ops, x, np.int64)], axis=1)
    copies = ops.array.reshape(grad, ops.array.reshape(pairs, [-1]))
    total = ops.math.sum(copies, ops.math.range(0, 2 * rank_of(ops, x), 2))
    return reshape_like(ops, total, x), None


@lowering("Tile", threshold=ONLY_FUSED)
def _lowered_tile(input: Lazy, multiples: Array) -> Lazy:
    pairs = list(zip(multiples.tolist(), input.shape, strict=True))
    spaced = input.reshape([n for _, size in pairs for n in (1, size)])
    copies = spaced.broadcast(tuple(n for pair in pairs for n in pair))
    return copies.reshape([count * size for count, size in pairs])
