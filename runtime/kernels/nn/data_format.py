"""Translating axes and per-axis values from one layout to another."""

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.values.errors import require

no_gradient("DataFormatDimMap", "DataFormatVecPermute")


@shape_rule("DataFormatDimMap")
def _shape(x: Spec, *, src_format: str, dst_format: str) -> Shape:
    require(
        len(src_format) in (4, 5)
        and sorted(set(src_format)) == sorted(dst_format)
        and len(src_format) == len(dst_format),
        "src_format and dst_format must be orders of the same 4 or 5 distinct letters, "
        f"got {src_format!r} and {dst_format!r}",
    )
    return x.shape


@kernel("DataFormatDimMap")
def _map_axes(x: Array, *, src_format: str, dst_format: str) -> Array:
    require_in_range(x, len(src_format), "x", -len(src_format))
    return np.asarray(np.array([dst_format.index(axis) for axis in src_format])[x])


def _spatial(layout: str) -> str:
    return "".join(axis for axis in layout if axis in "WHD"[: len(layout) - 2])


@shape_rule("DataFormatVecPermute")
def _permuted_shape(x: Spec, *, src_format: str, dst_format: str) -> Shape:
    _shape(x, src_format=src_format, dst_format=dst_format)
    sizes = [len(src_format)]
    if len(_spatial(src_format)) == len(src_format) - 2:
        sizes.insert(0, len(src_format) - 2)
    if x.rank not in (1, 2) or x.dims[0] not in (*sizes, None):
        x.refuse(f"hold {' or '.join(map(str, sizes))} numbers or pairs")
    return x.with_shape((None, 2)[: x.rank])


@kernel("DataFormatVecPermute")
def _permute(x: Array, *, src_format: str, dst_format: str) -> Array:
    if len(x) < len(src_format):
        src_format, dst_format = _spatial(src_format), _spatial(dst_format)
    return x[[src_format.index(axis) for axis in dst_format]]
