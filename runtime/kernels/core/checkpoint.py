"""Reads checkpoints."""

import os
import re
from collections.abc import Sequence

from opwright import Context, Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.formats.checkpoint.reading import Checkpoint, Region, lies_within
from opwright.runtime.values import dtypes as all_dtypes
from opwright.runtime.values.errors import require

_EXTENT = r"(?:-|\d{1,18},\d{1,18})"
_SLICE = re.compile(rf"((?:\d{{1,18}} )+)({_EXTENT}(?::{_EXTENT})*)", re.ASCII)

no_gradient("RestoreV2")


@shape_rule("RestoreV2")
def _restore_shape(
    prefix: Spec, tensor_names: Spec, shape_and_slices: Spec, *, dtypes: Sequence[DType]
) -> list[Shape]:
    require(prefix.size in (1, None), "prefix must be one string")
    tensor_names.with_shape((len(dtypes),))
    shape_and_slices.with_shape((len(dtypes),))
    if (slices := shape_and_slices.value) is None:
        return [None] * len(dtypes)
    return [tuple(map(len, _parsed(text)[1])) if text else None for text in slices]


@kernel("RestoreV2")
def _restore(
    prefix: Array,
    tensor_names: Array,
    shape_and_slices: Array,
    *,
    dtypes: Sequence[DType],
    context: Context,
) -> list[Array]:
    checkpoint = Checkpoint(os.fsdecode(prefix.item()), context.open_file)
    return [
        _read(checkpoint, *wanted)
        for wanted in zip(tensor_names, shape_and_slices, dtypes, strict=True)
    ]


def _read(checkpoint: Checkpoint, name: bytes, part: bytes, wanted: DType) -> Array:
    dtype, shape = checkpoint.describe(name)
    saved = f"{name.decode(errors='replace')!r} was saved"
    require(
        dtype is wanted,
        f"{saved} as {all_dtypes.name_of(dtype)}, not {all_dtypes.name_of(wanted)}",
    )
    if not part:
        return checkpoint.read(name)
    whole, region = _parsed(part)
    require(whole == shape, f"{saved} with the shape {shape}, not {whole}")
    return checkpoint.read(name, region)


def _parsed(part: bytes) -> tuple[tuple[int, ...], Region]:
    """The shape and the region in a string such as "4 3 1,2:-"."""
    text = part.decode(errors="replace")
    problem = (
        f'got the slice {text!r}; it must be a shape and a part of it: "4 3 1,2:-"'
    )
    found = _SLICE.fullmatch(text)
    sizes, extents = (found[1].split(), found[2].split(":")) if found else ([], [])
    require(found and len(sizes) == len(extents), problem)
    shape = tuple(map(int, sizes))
    region = tuple(map(_range, extents, shape))
    require(lies_within(region, shape), problem)
    return shape, region


def _range(extent: str, size: int) -> range:
    start, length = (0, size) if extent == "-" else map(int, extent.split(","))
    return range(start, start + length)
