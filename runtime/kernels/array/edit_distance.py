"""The Levenshtein distance between sequences that are stored as sparse tensors."""

import math
from typing import NamedTuple

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.array._coordinates import table_rows
from opwright.runtime.kernels.array._labels import labelled
from opwright.runtime.values.errors import require

no_gradient("EditDistance")


@shape_rule("EditDistance")
def _shape(*inputs: Spec) -> Shape:
    rank = None
    for indices, values, shape in (inputs[:3], inputs[3:]):
        (rank,) = shape.with_shape((rank,))
        count, rank = indices.with_shape((None, rank))
        values.with_shape((count,))
    if rank is None:
        return None
    require(rank >= 2, f"the sparse tensors must have rank 2 or more, got {rank}")
    if inputs[2].size is None or inputs[5].size is None:
        return (None,) * (rank - 1)
    pairs = zip(inputs[2].as_shape()[:-1], inputs[5].as_shape()[:-1], strict=True)
    return tuple(None if a is None or b is None else max(a, b) for a, b in pairs)


class _Sequences(NamedTuple):
    """Sequences laid end to end."""

    symbols: Array
    starts: Array
    lengths: Array

    @staticmethod
    def of(indices: Array, symbols: Array, grid: list[int]) -> "_Sequences":
        owners, _ = table_rows(indices[:, :-1], grid, "ERROR")
        lengths = np.bincount(owners, minlength=math.prod(grid))
        order = np.lexsort((indices[:, -1], owners))
        return _Sequences(symbols[order], lengths.cumsum() - lengths, lengths)

    def padded(self, chosen: Array) -> Array:
        """The chosen sequences as rows. What follows the end of one is arbitrary."""
        steps = np.arange(self.lengths[chosen].max())
        return self.symbols.take(self.starts[chosen, None] + steps, mode="clip")


@kernel("EditDistance")
def _edit_distance(*inputs: Array, normalize: bool) -> Array:
    guess_indices, guess_values, guess_shape = inputs[:3]
    truth_indices, truth_values, truth_shape = inputs[3:]
    grid = np.maximum(guess_shape, truth_shape)[:-1].tolist()
    labels, _ = labelled(np.concatenate([guess_values, truth_values]))
    guesses = _Sequences.of(guess_indices, labels[: len(guess_values)], grid)
    truths = _Sequences.of(truth_indices, labels[len(guess_values) :], grid)

    distances = np.maximum(guesses.lengths, truths.lengths)  # right if one is empty
    pairs = np.flatnonzero(np.minimum(guesses.lengths, truths.lengths))
    # Pairs of like length go together, so that a long one does not pad all the others.
    _, scales = np.frexp(distances[pairs])
    for scale in np.unique(scales):
        chosen = pairs[scales == scale]
        distances[chosen] = _levenshtein(guesses, truths, chosen)
    if normalize:
        return np.where(distances, distances / truths.lengths, 0).reshape(grid)
    return distances.reshape(grid)


def _levenshtein(guesses: _Sequences, truths: _Sequences, chosen: Array) -> Array:
    """Fills the usual table a row at a time, for all the chosen pairs at once."""
    left, right = guesses.padded(chosen), truths.padded(chosen)
    left_lengths, right_lengths = guesses.lengths[chosen], truths.lengths[chosen]
    # The table is kept less its column number, so insertions are a running minimum.
    row = np.zeros((len(chosen), right.shape[1] + 1), np.intp)
    distances = np.empty(len(chosen), np.intp)
    for done, symbols in enumerate(left.T, start=1):
        replaced = row[:, :-1] - (right == symbols[:, None])
        row += 1
        np.minimum(row[:, 1:], replaced, out=row[:, 1:])
        np.minimum.accumulate(row, axis=1, out=row)
        ends = np.flatnonzero(left_lengths == done)
        distances[ends] = row[ends, right_lengths[ends]] + right_lengths[ends]
    return distances
