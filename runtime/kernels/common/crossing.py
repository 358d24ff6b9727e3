"""Feature crosses: for each row, every way to take one value from each column."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from opwright import Spec
from opwright.authoring import Array
from opwright.runtime.kernels.common import hashing, ragged
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Dim

SEPARATOR = b"_X_"


class Column(NamedTuple):
    """One feature: int64 or string values, and the splits of their rows."""

    values: Array
    splits: Array

    def mapped(self, function: Callable[[Array], Array]) -> "Column":
        """The column with other values in the same rows."""
        return Column(function(self.values), self.splits)


def batch_size(
    indices: list[Spec],
    values: list[Spec],
    dense_shapes: list[Spec],
    dense: list[Spec],
    splits: Sequence[Spec] = (),
) -> Dim:
    """Checks the shapes of all the columns, and gives their number of rows."""
    shapes.same_size(
        "the numbers of sparse indices and values", *map(len, (indices, values))
    )
    require(bool(indices or dense or splits), "there must be an input to cross")
    sizes = [*map(ragged.row_count, splits), *(each.with_rank(2)[0] for each in dense)]
    for where, what, shape in zip(indices, values, dense_shapes, strict=True):
        where.with_shape((*what.with_rank(1), 2))
        shape.with_shape((2,))
        sizes.append(None if shape.value is None else shape.as_shape()[0])
    return shapes.same_size("the inputs' numbers of rows", *sizes)


def sparse_column(indices: Array, values: Array, shape: Array) -> Column:
    """The column of a sparse matrix."""
    rows, count = indices[:, 0], int(shape[0])
    require_in_range(rows, count, "the rows of indices")
    require_fits((count, 4), np.int64)
    splits = ragged.splits_of(np.bincount(rows, minlength=count))
    return Column(values[np.argsort(rows, kind="stable")], splits)


def dense_column(matrix: Array) -> Column:
    """The column of a dense matrix."""
    require_fits((len(matrix), 4), np.int64)
    return Column(matrix.ravel(), ragged.uniform_splits(matrix.shape)[0])


def as_hashes(values: Array) -> Array:
    """The fingerprints of strings; integers stand for themselves."""
    is_text = values.dtype == object
    return hashing.fingerprints(values) if is_text else values.astype(np.uint64)


def joined(columns: list[Column], separator: bytes = SEPARATOR) -> Column:
    """The crosses as text."""
    picks, splits = _combinations([each.mapped(_as_text) for each in columns])
    texts = map(separator.join, zip(*picks, strict=True))
    return Column(np.fromiter(texts, object, splits[-1]), splits)


def hashed(columns: list[Column], buckets: int, key: int | None = None) -> Column:
    """The crosses of columns of hashes, each as a bucket."""
    picks, splits = _combinations(columns)
    start = [] if key is None else [np.array([key % 2**64], np.uint64)]
    hashes = reduce(hashing.chained, start + picks)
    return Column((hashes % (buckets or 2**63 - 1)).astype(np.int64), splits)


def _as_text(values: Array) -> Array:
    return values if values.dtype == object else values.astype(bytes).astype(object)


def _combinations(columns: list[Column]) -> tuple[list[Array], Array]:
    """The values that each cross takes from each column, and the row splits."""
    lengths = np.array([np.diff(each.splits) for each in columns], np.int64)
    # Counted in floats first, since the product can overflow.
    total = np.nansum(lengths.prod(0, np.float64))
    require_fits((int(min(total, 2.0**63)), len(columns) + 3), np.int64)
    splits = ragged.splits_of(lengths.prod(0))
    rows, rest, picks = ragged.row_ids(splits), ragged.positions(splits), []
    for column, length in zip(columns[::-1], lengths[::-1], strict=True):
        rest, place = np.divmod(rest, length[rows])
        picks.append(column.values[column.splits[rows] + place])
    return picks[::-1], splits
