"""Sparse tensors in COO form: a matrix of indices and a vector of values."""

import math
from typing import Any, NamedTuple

import numpy as np

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array, Shape
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim, Dims


class Extent(NamedTuple):
    """How many entries a sparse tensor has, and how many axes."""

    entries: Dim
    rank: Dim


def extent(indices: Spec, values: Spec | None, shape: Spec) -> Extent:
    """Checks that the three parts of a sparse tensor agree."""
    count, rank = indices.with_rank(2)
    if values is not None:
        (count,) = values.with_shape((count,))
    (rank,) = shape.with_shape((rank,))
    if rank == 0:
        shape.refuse("hold at least one size")
    return Extent(count, rank)


def sparse_shapes(count: Dim, rank: Dim) -> tuple[Shape, Shape, Shape]:
    """The shapes of the three parts of a sparse tensor."""
    return (count, rank), (count,), (rank,)


def dense_shape(shape: Spec, rank: Dim) -> Dims:
    """The sizes that `shape` holds, of which there are `rank` if that is known."""
    if shape.size is None and rank is not None:
        return (None,) * rank
    return shape.as_shape()


def same_dense_shape(first: Array, second: Array, what: str) -> None:
    """Refuses two vectors of sizes that differ; `what` names them."""
    if not np.array_equal(first, second):
        raise InvalidArgumentError(
            f"{what} must be equal, got {first.tolist()} and {second.tolist()}"
        )


def require_inside(indices: Array, shape: Array, name: str = "indices") -> None:
    """Refuses a negative size, and the first index that lies outside `shape`."""
    sizes = tuple(shape.tolist())
    require(
        min(sizes, default=0) >= 0,
        f"the shape that goes with {name} must hold no negative size, got {sizes}",
    )
    # Column by column, since NumPy is slow over rows as short as these.
    columns = zip(indices.T, sizes, strict=True)
    if indices.size and (indices.min() < 0 or any(x.max() >= n for x, n in columns)):
        entry = ((indices < 0) | (indices >= shape)).any(axis=1).argmax()
        raise InvalidArgumentError(
            f"{name}[{entry}] must be inside the shape {shapes.show(sizes)}, "
            f"got {indices[entry].tolist()}"
        )


def require_ordered(indices: Array, name: str) -> None:
    """Refuses indices that repeat or are out of row-major order."""
    ranks = keys(indices)
    if (falls := np.flatnonzero(ranks[1:] <= ranks[:-1])).size:
        before, after = indices[falls[0] : falls[0] + 2].tolist()
        raise InvalidArgumentError(
            f"{name} must be in row-major order with no repeats, got {after} after "
            f"{before}; SparseReorder sorts them"
        )


def keys(indices: Array) -> Array:
    """An integer for each index, such that they compare as the indices do."""
    spans = [int(column.max(initial=0)) + 1 for column in indices.T]
    if indices.min(initial=0) < 0 or math.prod(spans) >= 2**63:
        return np.unique(indices, axis=0, return_inverse=True)[1].ravel()
    flat = np.zeros(len(indices), np.int64)
    for column, span in zip(indices.T, spans, strict=True):
        flat *= span
        flat += column
    return flat


def row_major_order(indices: Array) -> Array:
    """The permutation that sorts entries, keeping repeated ones in their order."""
    return np.argsort(keys(indices), kind="stable")


class Groups(NamedTuple):
    """Entries that share an index, group after group in row-major order."""

    indices: Array
    order: Array
    starts: Array

    @property
    def sizes(self) -> Array:
        """How many entries each group has."""
        return np.diff(self.starts, append=len(self.order))

    def reduce(self, operation: np.ufunc, values: Array) -> Array:
        """Combines the values of each group."""
        return operation.reduceat(values[self.order], self.starts, dtype=values.dtype)


def grouped(indices: Array) -> Groups:
    """Groups the entries whose indices are equal."""
    ranks = keys(indices)
    order = np.argsort(ranks, kind="stable")
    starts = np.flatnonzero(np.diff(ranks[order], prepend=-1))
    return Groups(indices[order[starts]], order, starts)


def looked_up(wanted: Array, indices: Array, values: Array) -> Array:
    """The value at each of the `wanted` indices, or 0 where there is no entry."""
    if not len(indices):
        return np.zeros(len(wanted), values.dtype)
    sought, held = np.split(keys(np.concatenate([wanted, indices])), [len(wanted)])
    order = np.argsort(held, kind="stable")
    found = order.take(np.searchsorted(held[order], sought), mode="clip")
    return np.where(held[found] == sought, values[found], values.dtype.type(0))


def scattered(indices: Array, values: Array, shape: Array, default: Any) -> Array:
    """The dense tensor that has these entries, and `default` everywhere else."""
    dense = np.full(shape, default, values.dtype)
    # The added axis lets a scalar be indexed like any other shape.
    dense[np.newaxis][np.zeros(len(indices), int), *indices.T] = values
    return dense
