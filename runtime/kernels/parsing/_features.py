"""One feature, or feature list, of a batch of records, in each form of tensor."""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np

from opwright import InvalidArgumentError
from opwright.authoring import Array, DType, Shape
from opwright.opdefs.schema.example_pb2 import Feature
from opwright.runtime.kernels.common.expanding import require_bounded
from opwright.runtime.values import dtypes

_DTYPES: dict[str, DType] = {
    "bytes_list": dtypes.string,
    "float_list": np.float32,
    "int64_list": np.int64,
}


class FeatureRows(NamedTuple):
    """The values of several features end to end. A row is a record or a step."""

    values: Array
    lengths: Array
    is_present: Array
    locate: Callable[[int], str]  # names a row for a message

    def refuse(self, is_wrong: Array, wanted: str) -> NoReturn:
        """Raises the error for the first row whose length is wrong."""
        row = int(is_wrong.argmax())
        raise InvalidArgumentError(
            f"{self.locate(row)} must have {wanted} values, got {self.lengths[row]}"
        )


def read_rows(
    features: Sequence[Feature | None], dtype: DType, locate: Callable[[int], str]
) -> FeatureRows:
    """The values of `features`, where None is one that is missing."""
    lists: list[Sequence[Any]] = []
    is_present = np.zeros(len(features), bool)
    for row, feature in enumerate(features):
        kind = None if feature is None else feature.WhichOneof("kind")
        if kind is None:
            lists.append(())
        elif _DTYPES[kind] is dtype:
            lists.append(getattr(feature, kind).value[:])
            is_present[row] = True
        else:
            raise InvalidArgumentError(
                f"{locate(row)} must be {dtypes.name_of(dtype)}, "
                f"got {dtypes.name_of(_DTYPES[kind])}"
            )
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    values = np.fromiter(chain.from_iterable(lists), np.dtype(dtype), lengths.sum())
    return FeatureRows(values, lengths, is_present, locate)


def splits_of(lengths: Array) -> Array:
    """Where each row starts, and where the last one ends."""
    return np.concatenate([[0], lengths.cumsum()])


def sparse(rows: FeatureRows, *outer: Array) -> tuple[Array, Array, Array]:
    """Indices, values and shape. `outer` may give the number of rows in each record."""
    levels = (*outer, rows.lengths)
    indices = np.arange(len(levels[0]))[:, None]
    for lengths in levels:
        positions = np.arange(lengths.sum()) - splits_of(lengths)[:-1].repeat(lengths)
        indices = np.column_stack([indices.repeat(lengths, 0), positions])
    shape = [len(levels[0]), *(lengths.max(initial=0) for lengths in levels)]
    return indices, rows.values, np.array(shape)


def dense(rows: FeatureRows, shape: Shape, default: Array) -> Array:
    """A tensor of `shape` for each row, or a padded one if its first size is None."""
    sizes = cast(tuple[int, ...], shape)
    if shape and shape[0] is None:
        stride = math.prod(sizes[1:])
        is_wrong = rows.lengths % stride != 0 if stride else rows.lengths != 0
        if is_wrong.any():
            rows.refuse(is_wrong, f"a multiple of {stride}")
        return padded(rows.values, rows.lengths // (stride or 1), sizes[1:], default)
    is_missing = ~rows.is_present
    if default.size == 0 and is_missing.any():
        raise InvalidArgumentError(
            f"{rows.locate(int(is_missing.argmax()))} is missing, and has no default"
        )
    is_wrong = rows.is_present & (rows.lengths != math.prod(sizes))
    if is_wrong.any():
        rows.refuse(is_wrong, str(math.prod(sizes)))
    result = np.empty((len(rows.lengths), *sizes), rows.values.dtype)
    result[rows.is_present] = rows.values.reshape(rows.is_present.sum(), *sizes)
    if is_missing.any():
        result[is_missing] = default
    return result


def padded(values: Array, counts: Array, sizes: Sequence[int], filler: Array) -> Array:
    """`counts[i]` items of shape `sizes` in row `i`, and `filler` after them."""
    shape = (len(counts), int(counts.max(initial=0)), *sizes)
    padding = math.prod(shape) - values.size
    require_bounded(padding * values.itemsize, f"padding the records to shape {shape}")
    result = np.full(shape, filler.reshape(()), values.dtype)
    result[np.arange(shape[1]) < counts[:, None]] = values.reshape(counts.sum(), *sizes)
    return result
