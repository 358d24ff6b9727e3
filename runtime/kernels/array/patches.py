"""Copies each window of an image or a volume into the channels."""

import math
from typing import Any

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import reshape_like, size_of
from opwright.runtime.kernels.common.windows import Sizes, Sliding, spatial
from opwright.runtime.values.shapes import Dims, product

_OPS = ("ExtractImagePatches", "ExtractVolumePatches")


def _sliding(
    ksizes: Sizes, strides: Sizes, padding: str, rates: Sizes | None = None, **_: Any
) -> Sliding:
    layout = "NDHWC" if rates is None else "NHWC"  # only images have rates
    spatial("ksizes", ksizes, layout)
    gaps = spatial("rates", rates or (1,) * 5, layout)
    return Sliding(spatial("strides", strides, layout), gaps, padding)


@shape_rule(*_OPS)
def _shape(input: Spec, **attrs: Any) -> Dims:
    sliding, window = _sliding(**attrs), attrs["ksizes"]
    *lengths, channels = sliding.output_dims(input.with_rank(len(window)), window)
    return (*lengths, product([*window, channels]))


@kernel(*_OPS)
def _extract(input: Array, **attrs: Any) -> Array:
    windows = _sliding(**attrs).over(input.shape, attrs["ksizes"])
    depth = math.prod(attrs["ksizes"]) * input.shape[-1]
    return windows.patches(input).copy().reshape(*windows.shape[:-1], depth)


@register_gradient(*_OPS)
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    # Patches of pixel numbers say where each element came from; padding gives 0.
    (x,), rank = op.inputs, len(op.attrs["ksizes"])
    batch, *sizes, channels = (size_of(ops, x, axis) for axis in range(rank))
    pixels = math.prod(sizes)
    numbers = ops.array.reshape(ops.math.range(1, pixels + 1, 1), [1, *sizes, 1])
    extract: Any = (
        ops.array.extract_image_patches
        if rank == 4
        else ops.array.extract_volume_patches
    )
    attrs = {name: value for name, value in op.attrs.items() if name != "T"}
    sources = ops.array.reshape(extract(numbers, **attrs), [-1]) - np.int32(1)
    by_image = ops.array.reshape(grad, [batch, size_of(ops, sources, 0), channels])
    by_source = ops.array.transpose(by_image, [1, 0, 2])
    sums = ops.math.unsorted_segment_sum(by_source, sources, pixels)
    return [reshape_like(ops, ops.array.transpose(sums, [1, 0, 2]), x)]
