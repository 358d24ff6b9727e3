"""Diagonals and bands of matrices: building, reading and replacing them."""

import math
from typing import Any, NamedTuple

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
from opwright.runtime.kernels.array._coordinates import as_table
from opwright.runtime.kernels.array._filling import falses_like, sum_where, zeros
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim, Dims

shape_rule("Diag")(lambda diagonal: diagonal.with_rank_at_least(1) * 2)
kernel("Diag")(lambda x: np.diag(x.reshape(-1)).reshape(x.shape * 2))
register_gradient("Diag")(lambda ops, op, grad: [ops.array.diag_part(grad)])
register_gradient("DiagPart")(lambda ops, op, grad: [ops.array.diag(grad)])


@shape_rule("DiagPart")
def _diag_part_shape(input: Spec) -> Shape:
    half = len(input.with_rank_at_least(2)) // 2
    if not shapes.compatible(input.dims[:half], input.dims[half:]):
        input.refuse("have a shape whose two halves are equal")
    return shapes.merge(input.dims[:half], input.dims[half:])


@kernel("DiagPart")
def _diag_part(input: Array) -> Array:
    shape = input.shape[: input.ndim // 2]
    return input.reshape(-1)[:: math.prod(shape) + 1].reshape(shape).copy()


@shape_rule("MatrixBandPart")
def _band_part_shape(input: Spec, num_lower: Spec, num_upper: Spec) -> Shape:
    widths = num_lower.as_int(), num_upper.as_int()
    sizes = input.with_rank_at_least(2)[-2:]
    for spec, width, size in zip((num_lower, num_upper), widths, sizes, strict=True):
        if width is not None and size is not None and width > size:
            raise InvalidArgumentError(
                f"{spec.name} must be at most {size}, got {width}"
            )
    return input.shape


@kernel("MatrixBandPart")
def _band_part(input: Array, num_lower: Array, num_upper: Array, *, T: DType) -> Array:
    if not input.size:
        return input.copy()
    rows, columns = input.shape[-2:]
    below = rows if num_lower < 0 else int(num_lower)
    above = columns if num_upper < 0 else int(num_upper)
    band = np.tri(rows, columns, above, bool) ^ np.tri(rows, columns, -below - 1, bool)
    output = zeros(input.shape, T)
    np.copyto(output, input, where=band)
    return output


@register_gradient("MatrixBandPart")
def _band_part_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, num_lower, num_upper = op.inputs
    return ops.array.matrix_band_part(grad, num_lower, num_upper), None, None


class _DiagonalBand(NamedTuple):
    """The diagonals from `low` to `high`, packed one to a row, the highest first."""

    low: int = 0
    high: int = 0

    @staticmethod
    def of(k: Array) -> "_DiagonalBand":
        band = _DiagonalBand(int(k.flat[0]), int(k.flat[-1]))
        require(band.low <= band.high, f"k must be in rising order, got {list(band)}")
        return band

    @property
    def stack(self) -> tuple[int, ...]:
        """The axis along which the diagonals are packed. A single diagonal has none."""
        return () if self.low == self.high else (self.high - self.low + 1,)

    @property
    def corner(self) -> tuple[int, int]:
        """The row and column at which the longest diagonal starts."""
        return max(-self.high, 0), max(self.low, 0)

    def packed_dims(self, rows: Any, columns: Any) -> Dims:
        if rows is None or columns is None:
            return *self.stack, None
        for offset in self:
            require(
                offset == 0 or -rows < offset < columns,
                f"k must be in ({-rows}, {columns}) for matrices of {rows} rows and "
                f"{columns} columns, got {offset}",
            )
        return *self.stack, min(rows - self.corner[0], columns - self.corner[1])

    def places(self, rows: int, columns: int, align: str) -> tuple[Any, Any]:
        """Where the band's elements are in a flat packing, and in a flat matrix."""
        longest = min(rows - self.corner[0], columns - self.corner[1])
        offsets = np.arange(self.high, self.low - 1, -1)[:, None]
        top, left = np.maximum(-offsets, 0), np.maximum(offsets, 0)
        lengths = np.minimum(rows - top, columns - left)
        above, below = (side == "RIGHT" for side in align.split("_"))
        is_right = np.where(offsets > 0, above, below)
        steps = np.arange(longest) - is_right * (longest - lengths)
        is_used = (steps >= 0) & (steps < lengths)
        cells = (top + steps) * columns + left + steps
        return np.flatnonzero(is_used), cells[is_used]


def _band_of(k: Spec | None) -> _DiagonalBand | None:
    """The band that `k` names, if that is known. An op with no `k` has the main one."""
    if k is None:
        return _DiagonalBand()
    if k.size not in (1, 2, None) or len(k.shape or ()) > 1:
        k.refuse("hold one offset or a pair")
    value = k.value
    return None if value is None else _DiagonalBand.of(value)


def _write(matrices: Array, diagonal: Array, band: _DiagonalBand, align: str) -> Array:
    """Writes into `matrices`, which must be in row-major order."""
    *batch, rows, columns = matrices.shape
    if matrices.size:
        slots, cells = band.places(rows, columns, align)
        packed = as_table(diagonal, len(batch))
        as_table(matrices, len(batch))[:, cells] = packed[:, slots]
    return matrices


# The first version of each op has no `k`, and the second no `align`.
_OLD_ALIGN = "LEFT_LEFT"
_MAIN = np.zeros((), np.int32)


def _band_arguments(op: Operation, k_input: int) -> tuple[Any, Any]:
    k = op.inputs[k_input] if len(op.inputs) > k_input else 0
    return k, op.attrs.get("align", _OLD_ALIGN)


@shape_rule("MatrixDiag")
def _square_shape(diagonal: Spec) -> Shape:
    return *diagonal.with_rank_at_least(1), diagonal.dims[-1]


@kernel("MatrixDiag")
def _square(diagonal: Array, *, T: DType) -> Array:
    matrices = zeros((*diagonal.shape, diagonal.shape[-1]), T)
    return _write(matrices, diagonal, _DiagonalBand(), _OLD_ALIGN)


@shape_rule("MatrixDiagV2", "MatrixDiagV3")
def _built_shape(
    diagonal: Spec, k: Spec, num_rows: Spec, num_cols: Spec, padding_value: Spec
) -> Shape:
    padding_value.with_rank(0)
    band, rows, columns = _band_of(k), num_rows.as_int(), num_cols.as_int()
    dims = diagonal.with_rank_at_least(1)
    if band is None:
        return None
    if band.stack and not shapes.compatible(dims[-2:-1], band.stack):
        diagonal.refuse(f"have a row for each of the {band.stack[0]} diagonals of k")
    return _built_dims(dims, band, rows, columns)


def _built_dims(dims: Dims, band: _DiagonalBand, rows: Dim, columns: Dim) -> Dims:
    batch, length = dims[: -1 - len(band.stack)], dims[-1]
    if length is None or rows is None or columns is None:
        return *batch, *(None if (n or 0) < 0 else n for n in (rows, columns))
    fewest_rows, fewest_columns = (length + start for start in band.corner)
    if rows == columns == -1:
        return *batch, *[max(fewest_rows, fewest_columns)] * 2
    height = fewest_rows if rows == -1 else rows
    width = fewest_columns if columns == -1 else columns
    require(
        min(height - fewest_rows, width - fewest_columns) == 0,
        f"num_rows and num_cols must be at least {fewest_rows} and {fewest_columns}, "
        f"and one of them no more, for diagonal to fit; got {rows} and {columns}",
    )
    return *batch, height, width


@kernel("MatrixDiagV2", "MatrixDiagV3")
def _build(
    diagonal: Array,
    k: Array,
    num_rows: Array,
    num_cols: Array,
    padding_value: Array,
    *,
    align: str = _OLD_ALIGN,
) -> Array:
    band = _DiagonalBand.of(k)
    shape: Any = _built_dims(diagonal.shape, band, int(num_rows), int(num_cols))
    return _write(np.full(shape, padding_value, diagonal.dtype), diagonal, band, align)


@register_gradient("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
def _build_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    k, align = _band_arguments(op, 1)

    def of_diagonal() -> Tensor:
        return ops.array.matrix_diag_part(grad, k, 0, align=align)

    def of_padding() -> Tensor:
        diagonal, _, rows, columns, _ = op.inputs
        blank = falses_like(ops, diagonal)
        filled = ops.array.matrix_diag(blank, k, rows, columns, True, align=align)
        return sum_where(ops, filled, grad)

    return (of_diagonal, None, None, None, of_padding)[: len(op.inputs)]


@shape_rule("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def _packed_shape(
    input: Spec, k: Spec | None = None, padding_value: Spec | None = None
) -> Shape:
    if padding_value is not None:
        padding_value.with_rank(0)
    band = _band_of(k)
    *batch, rows, columns = input.with_rank_at_least(2)
    return None if band is None else (*batch, *band.packed_dims(rows, columns))


kernel("MatrixDiagPart")(lambda input: input.diagonal(0, -2, -1).copy())


@kernel("MatrixDiagPartV2", "MatrixDiagPartV3")
def _read(
    input: Array, k: Array, padding_value: Array, *, align: str = _OLD_ALIGN
) -> Array:
    band, (*batch, rows, columns) = _DiagonalBand.of(k), input.shape
    shape: Any = (*batch, *band.packed_dims(rows, columns))
    packed = np.full(shape, padding_value, input.dtype)
    if packed.size:
        slots, cells = band.places(rows, columns, align)
        matrices = as_table(input, len(batch))
        as_table(packed, len(batch))[:, slots] = matrices[:, cells]
    return packed


@register_gradient("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def _read_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, (k, align) = op.inputs[0], _band_arguments(op, 1)

    def of_input() -> Tensor:
        return ops.array.matrix_set_diag(ops.array.zeros_like(x), grad, k, align=align)

    def of_padding() -> Tensor:
        filled = ops.array.matrix_diag_part(falses_like(ops, x), k, True, align=align)
        return sum_where(ops, filled, grad)

    return (of_input, None, of_padding)[: len(op.inputs)]


@shape_rule("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def _replaced_shape(input: Spec, diagonal: Spec, k: Spec | None = None) -> Shape:
    band = _band_of(k)
    if band is None:
        return input.with_rank_at_least(2)
    packed_rank = len(band.stack) + 1
    if input.shape is None:
        return *diagonal.with_rank_at_least(packed_rank)[:-packed_rank], None, None
    *batch, rows, columns = input.with_rank_at_least(2)
    dims = diagonal.with_shape((*batch, *band.packed_dims(rows, columns)))
    return *dims[:-packed_rank], rows, columns


@kernel("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def _replace(
    input: Array, diagonal: Array, k: Array = _MAIN, *, align: str = _OLD_ALIGN
) -> Array:
    return _write(input.copy(), diagonal, _DiagonalBand.of(k), align)


@register_gradient("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def _replace_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    k, align = _band_arguments(op, 2)

    def of_input() -> Tensor:
        blank = ops.array.zeros_like(op.inputs[1])
        return ops.array.matrix_set_diag(grad, blank, k, align=align)

    def of_diagonal() -> Tensor:
        return ops.array.matrix_diag_part(grad, k, 0, align=align)

    return (of_input, of_diagonal, None)[: len(op.inputs)]
