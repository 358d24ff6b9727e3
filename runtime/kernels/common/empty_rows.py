"""Giving each empty row one value, for sparse and ragged tensors alike."""

from typing import NamedTuple

import numpy as np

from opwright import Operation, Spec
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.compute.precision import in_float32, widened
from opwright.runtime.compute.sums import total
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.common.provenance import count_of, sent_back
from opwright.runtime.values.memory import require_fits


class Filled(NamedTuple):
    """Entries in order of row, with one added to each row that had none."""

    rows: Array
    values: Array
    was_empty: Array
    places: Array  # of the original entries


def fill(rows: Array, values: Array, count: int, default: Array, name: str) -> Filled:
    """Sorts `values` by row, and puts `default` in each empty one of `count` rows."""
    require_in_range(rows, count, name)
    require_fits((count, 4), np.int64)
    lengths = np.bincount(rows, minlength=count)
    was_empty = lengths == 0
    order = np.argsort(rows, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(rows)) + np.cumsum(was_empty)[rows[order]]
    all_rows = np.repeat(np.arange(count), np.maximum(lengths, 1))
    all_values = np.full(len(all_rows), default, values.dtype)
    all_values[places] = values
    return Filled(all_rows, all_values, was_empty, places)


def unfill_shape(reverse_index_map: Spec, grad_values: Spec) -> tuple[Shape, Shape]:
    """The shape rule of the gradient ops."""
    grad_values.with_rank(1)
    return reverse_index_map.with_rank(1), ()


@in_float32
def unfill(reverse_index_map: Array, grad_values: Array) -> tuple[Array, Array]:
    """The kernel of the gradient ops."""
    require_in_range(reverse_index_map, len(grad_values), "reverse_index_map")
    added = np.delete(grad_values, reverse_index_map)
    return grad_values[reverse_index_map], total(widened(added), (0,))


def unfill_gradient(
    ops: Ops, op: Operation, of_values: Tensor, of_default: Tensor
) -> Gradients:
    """The gradient of the gradient ops, which fills the rows again."""
    places, filled = op.inputs
    uses = ops.math.unsorted_segment_sum(
        ops.array.ones_like(places), places, count_of(ops, filled)
    )
    kept = sent_back(ops, of_values, places, filled)
    return None, ops.math.select(uses > 0, kept, of_default)
