"""Adding a border to a tensor: a constant one, or its mirror image."""

from collections.abc import Iterator

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, DType, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import shape_of
from opwright.runtime.jit.tensors import Lazy
from opwright.runtime.kernels.array._borders import margins_of, padded
from opwright.runtime.kernels.array._filling import falses_like, sum_where, zeros
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.values import shapes
from opwright.runtime.values.shapes import Dim, Unknown

# How many elements at the edge a mirror leaves out.
_SKIPPED = {"REFLECT": 1, "SYMMETRIC": 0}


def _sides(input: Spec, paddings: Spec) -> Iterator[tuple[Dim, Dim, Dim]]:
    """For each axis its size, and the padding before and after it."""
    rank, _ = paddings.with_shape((None if input.shape is None else input.rank, 2))
    if rank is None:
        raise Unknown
    pairs = zip(input.with_rank(rank), margins_of(paddings, rank), strict=True)
    return ((size, before, after) for size, (before, after) in pairs)


@shape_rule("Pad", "PadV2")
def _padded_shape(input: Spec, paddings: Spec, *constant_values: Spec) -> Shape:
    for each in constant_values:
        each.with_rank(0)
    return tuple(map(shapes.total, _sides(input, paddings)))


@kernel("PadV2")
def _pad(input: Array, paddings: Array, constant_values: Array) -> Array:
    return padded(input, paddings.tolist(), constant_values)


@kernel("Pad")
def _pad_with_zeros(input: Array, paddings: Array, *, T: DType) -> Array:
    return padded(input, paddings.tolist(), zeros((), T))


@lowering("Pad")
def _lowered(input: Lazy, paddings: Array) -> Lazy:
    return input.pad(tuple(map(tuple, paddings.tolist())))


@register_gradient("Pad", "PadV2")
def _pad_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, paddings = op.inputs[:2]

    def of_input() -> Tensor:
        return ops.array.slice(grad, paddings[:, 0], shape_of(ops, x, paddings.dtype))

    def of_constant() -> Tensor:
        return sum_where(ops, ops.array.pad(falses_like(ops, x), paddings, True), grad)

    return (of_input, None, of_constant)[: len(op.inputs)]


def _require_mirror(axis: int, size: Dim, before: Dim, after: Dim, mode: str) -> None:
    if size is not None and max(before or 0, after or 0) > size - _SKIPPED[mode]:
        raise InvalidArgumentError(
            f"paddings of axis {axis} must be at most {size - _SKIPPED[mode]} to "
            f"mirror a size of {size} in mode {mode}, got {[before, after]}"
        )


@shape_rule("MirrorPad")
def _mirrored_shape(input: Spec, paddings: Spec, *, mode: str) -> Shape:
    for axis, side in enumerate(_sides(input, paddings)):
        _require_mirror(axis, *side, mode)
    return _padded_shape(input, paddings)


@kernel("MirrorPad")
def _mirror_pad(input: Array, paddings: Array, *, mode: str) -> Array:
    if not paddings.any():
        return input.copy()
    return np.pad(input, paddings, "reflect" if mode == "REFLECT" else "symmetric")


@shape_rule("MirrorPadGrad")
def _unpadded_shape(input: Spec, paddings: Spec, *, mode: str) -> Shape:
    dims = []
    for axis, (size, before, after) in enumerate(_sides(input, paddings)):
        border = shapes.total((before, after))
        dims.append(None if size is None or border is None else size - border)
        _require_mirror(axis, dims[-1], before, after, mode)
    return tuple(dims)


@kernel("MirrorPadGrad")
def _mirror_pad_grad(input: Array, paddings: Array, *, mode: str) -> Array:
    skipped, summed = _SKIPPED[mode], input.copy()
    for axis, (before, after) in enumerate(paddings.tolist()):
        whole = summed.swapaxes(0, axis)
        end = len(whole) - after
        inner = whole[before:end]
        inner[skipped:][:before] += whole[:before][::-1]
        inner[::-1][skipped:][:after] += whole[end:]
        summed = inner.swapaxes(0, axis)
    return summed.copy()


@register_gradient("MirrorPad", "MirrorPadGrad")
def _mirror_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    is_padding = op.type == "MirrorPad"
    adjoint = ops.array.mirror_pad_grad if is_padding else ops.array.mirror_pad
    return adjoint(grad, op.inputs[1], op.attrs["mode"]), None
