"""Moving blocks of the spatial axes into the batch or the channels, and back."""

import math
from collections.abc import Callable
from functools import partial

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
from opwright.runtime.compute.copying import copied
from opwright.runtime.kernels.array._borders import margins_of, padded
from opwright.runtime.kernels.array._filling import zeros
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim, Dims


def _divided(size: Dim, parts: Dim, what: str) -> Dim:
    if size is None or parts is None:
        return None
    require(size % parts == 0, f"{what} must be a multiple of {parts}, got {size}")
    return size // parts


def _blocks_of(block_shape: Spec) -> Dims:
    block_shape.with_rank(1)
    blocks = block_shape.as_ints()
    require(
        all(block is None or block > 0 for block in blocks),
        f"block_shape must hold positive sizes, got {list(blocks)}",
    )
    return blocks


def _batched_shape(dims: Dims, blocks: Dims, paddings: Spec) -> Dims:
    grid = [
        _divided(shapes.total((size, *pair)), block, f"the padded size of axis {axis}")
        for axis, size, block, pair in _spatial(dims, blocks, paddings)
    ]
    return shapes.product((dims[0], *blocks)), *grid, *dims[len(blocks) + 1 :]


def _unbatched_shape(dims: Dims, blocks: Dims, crops: Spec) -> Dims:
    batch = _divided(dims[0], shapes.product(blocks), "the batch size")
    space = []
    for axis, size, block, pair in _spatial(dims, blocks, crops):
        whole, cut = shapes.product((size, block)), shapes.total(pair)
        space.append(None if whole is None or cut is None else whole - cut)
        if (space[-1] or 0) < 0:
            raise InvalidArgumentError(
                f"crops of axis {axis} must add up to at most {whole}, got {pair}"
            )
    return batch, *space, *dims[len(blocks) + 1 :]


def _spatial(
    dims: Dims, blocks: Dims, margins: Spec
) -> list[tuple[int, Dim, Dim, list[Dim]]]:
    """Each spatial axis with its size, its block's size and its margins."""
    pairs = margins_of(margins, len(blocks))
    return list(zip(range(1, len(dims)), dims[1:], blocks, pairs, strict=False))


def _to_batch(x: Array, blocks: list[int], paddings: Array, dtype: DType) -> Array:
    count, rest = len(blocks), x.shape[len(blocks) + 1 :]
    margins = [(0, 0), *paddings.tolist(), *[(0, 0)] * len(rest)]
    x = padded(x, margins, zeros((), dtype)) if paddings.any() else x
    grid = [size // block for size, block in zip(x.shape[1:], blocks, strict=False)]
    pairs = [size for pair in zip(grid, blocks, strict=True) for size in pair]
    split = x.reshape(len(x), *pairs, math.prod(rest))
    moved = np.moveaxis(split, range(2, 2 * count + 1, 2), range(count))
    return copied(moved).reshape(len(x) * math.prod(blocks), *grid, *rest)


def _to_space(x: Array, blocks: list[int], crops: Array, dtype: DType) -> Array:
    count, batch = len(blocks), len(x) // math.prod(blocks)
    grid, rest = x.shape[1 : count + 1], x.shape[count + 1 :]
    split = x.reshape(*blocks, batch, *grid, math.prod(rest))
    moved = np.moveaxis(split, range(count), range(2, 2 * count + 1, 2))
    space = [size * block for size, block in zip(grid, blocks, strict=True)]
    whole = copied(moved).reshape(batch, *space, *rest)
    sides = zip(space, crops.tolist(), strict=True)
    kept = [slice(before, size - after) for size, (before, after) in sides]
    return np.ascontiguousarray(whole[(slice(None), *kept)])


def _register_batch_ops(
    op: str,
    shape: Callable[[Dims, Dims, Spec], Dims],
    move: Callable[[Array, list[int], Array, DType], Array],
) -> None:
    """`op` takes square blocks of images, and the op with "ND" added takes any."""

    @shape_rule(op)
    def square_shape(input: Spec, margins: Spec, *, block_size: int) -> Shape:
        return shape(input.with_rank(4), (block_size, block_size), margins)

    @kernel(op)
    def square(input: Array, margins: Array, *, block_size: int, T: DType) -> Array:
        return move(input, [block_size, block_size], margins, T)

    @shape_rule(f"{op}ND")
    def any_shape(input: Spec, block_shape: Spec, margins: Spec) -> Shape:
        blocks = _blocks_of(block_shape)
        return shape(input.with_rank_at_least(len(blocks) + 1), blocks, margins)

    @kernel(f"{op}ND")
    def any_(input: Array, block_shape: Array, margins: Array, *, T: DType) -> Array:
        return move(input, block_shape.tolist(), margins, T)


_register_batch_ops("SpaceToBatch", _batched_shape, _to_batch)
_register_batch_ops("BatchToSpace", _unbatched_shape, _to_space)


def _as_nhwc(input: Spec, data_format: str) -> Dims:
    if data_format == "NHWC":
        return input.with_rank(4)
    lanes = (4,) if data_format == "NCHW_VECT_C" else ()
    batch, depth, height, width = input.with_shape((None,) * 4 + lanes)[:4]
    return batch, height, width, shapes.product((depth, *lanes))


def _from_nhwc(dims: Dims, data_format: str) -> Dims:
    batch, height, width, depth = dims
    if data_format == "NCHW_VECT_C":
        return batch, _divided(depth, 4, "the output's depth"), height, width, 4
    return dims if data_format == "NHWC" else (batch, depth, height, width)


@shape_rule("SpaceToDepth")
def _deepened_shape(input: Spec, *, block_size: int, data_format: str) -> Shape:
    batch, height, width, depth = _as_nhwc(input, data_format)
    rows = _divided(height, block_size, "the height")
    columns = _divided(width, block_size, "the width")
    return _from_nhwc(
        (batch, rows, columns, depth and depth * block_size**2), data_format
    )


@shape_rule("DepthToSpace")
def _widened_shape(input: Spec, *, block_size: int, data_format: str) -> Shape:
    batch, rows, columns, depth = _as_nhwc(input, data_format)
    height, width = (size and size * block_size for size in (rows, columns))
    channels = _divided(depth, block_size**2, "the depth")
    return _from_nhwc((batch, height, width, channels), data_format)


def _space_to_depth(x: Array, block: int) -> Array:
    batch, height, width, depth = x.shape
    rows, columns = height // block, width // block
    split = x.reshape(batch, rows, block, columns, block * depth).swapaxes(2, 3)
    return copied(split).reshape(batch, rows, columns, block * block * depth)


def _depth_to_space(x: Array, block: int) -> Array:
    batch, rows, columns, depth = x.shape
    split = x.reshape(batch, rows, columns, block, depth // block).swapaxes(2, 3)
    return copied(split).reshape(
        batch, rows * block, columns * block, depth // block**2
    )


def _in_layout(
    move: Callable[[Array, int], Array],
    /,
    x: Array,
    *,
    block_size: int,
    data_format: str,
) -> Array:
    """Applies `move`, which takes NHWC, to images in any layout."""
    if data_format == "NHWC":
        return move(x, block_size)
    last = np.moveaxis(x, 1, 3)
    y = move(last.reshape(*last.shape[:3], math.prod(last.shape[3:])), block_size)
    if data_format == "NCHW_VECT_C":
        y = y.reshape(*y.shape[:3], y.shape[3] // 4, 4)
    return copied(np.moveaxis(y, 3, 1))


kernel("SpaceToDepth")(partial(_in_layout, _space_to_depth))
kernel("DepthToSpace")(partial(_in_layout, _depth_to_space))

_OPPOSITES = {
    "SpaceToBatch": "batch_to_space",
    "SpaceToBatchND": "batch_to_space_nd",
    "BatchToSpace": "space_to_batch",
    "BatchToSpaceND": "space_to_batch_nd",
    "SpaceToDepth": "depth_to_space",
    "DepthToSpace": "space_to_depth",
}


@register_gradient(*_OPPOSITES)
def _move_back(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, *others = op.inputs
    attrs = {n: op.attrs[n] for n in ("block_size", "data_format") if n in op.attrs}
    opposite = getattr(ops.array, _OPPOSITES[op.type])
    return opposite(grad, *others, **attrs), *[None] * len(others)
