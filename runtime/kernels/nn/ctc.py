"""Connectionist temporal classification: the loss, and the simplest decoder."""

from typing import Any

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    UnimplementedError,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, Gradients, Ops, Tensor, no_gradient
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.nn._gradients import is_used
from opwright.runtime.kernels.nn._sequences import running_steps, sequence_dims
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims


@shape_rule("CTCLoss")
def _loss_shape(
    inputs: Spec, labels_indices: Spec, labels_values: Spec, sequence_length: Spec
) -> tuple[Dims, Dims]:
    labels_indices.with_shape((*labels_values.with_rank(1), 2))
    dims = sequence_dims(inputs, sequence_length)
    return dims[1:2], dims


@kernel("CTCLoss")
def _loss(
    inputs: Array,
    labels_indices: Array,
    labels_values: Array,
    sequence_length: Array,
    *,
    preprocess_collapse_repeated: bool,
    ctc_merge_repeated: bool,
    ignore_longer_outputs_than_inputs: bool,
) -> tuple[Array, Array]:
    running, (_, batch, classes) = running_steps(inputs, sequence_length), inputs.shape
    owners = _owners(labels_indices, batch)
    fits = np.bincount(owners, minlength=batch) <= sequence_length
    require(
        ignore_longer_outputs_than_inputs or fits.all(),
        f"sequence {fits.argmin()} has more labels than steps; "
        "ignore_longer_outputs_than_inputs would skip it",
    )
    states, last = _states(
        owners, labels_values, batch, classes - 1, preprocess_collapse_repeated
    )
    running &= fits

    shifted = inputs.astype(np.float64) - inputs.max(-1, keepdims=True)
    logs = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    emitted = np.take_along_axis(logs, states[None], -1)
    lattice = _Lattice(states, last, classes - 1, ctc_merge_repeated)
    paths = lattice.forward(emitted) + lattice.backward(emitted, sequence_length)
    likelihood = np.logaddexp.reduce(paths[0], -1)

    # How likely each state is at each step, given the labels; nothing if no path is.
    visits = np.where(np.isneginf(paths), 0, np.exp(paths - likelihood[:, None]))
    places = np.arange(running.size).reshape(*running.shape, 1) * classes + states
    expected = np.bincount(places.ravel(), visits.ravel(), inputs.size)
    gradient = np.exp(logs) - expected.reshape(inputs.shape)
    return np.where(fits, -likelihood, 0), np.where(running[..., None], gradient, 0)


def _owners(labels_indices: Array, batch: int) -> Array:
    """The sequence that each label belongs to."""
    owners, places = labels_indices.T
    require_in_range(owners, batch, "the sequences in labels_indices")
    require_in_range(places, 2**63, "the positions in labels_indices")
    moves = np.diff(owners)
    require(
        np.where(moves == 0, np.diff(places) > 0, moves > 0).all(),
        "labels_indices must be in row-major order, with no index twice",
    )
    counts = np.bincount(owners, minlength=batch)
    require(counts.all(), f"sequence {counts.argmin()} must have a label or more")
    result: Array = owners
    return result


def _states(
    owners: Array, labels: Array, batch: int, blank: int, collapse: bool
) -> tuple[Array, Array]:
    """Each sequence's labels with blanks around them, and where its last blank is."""
    require_in_range(labels, 2**31, "labels_values")
    kept, continues = labels < blank, owners[1:] == owners[:-1]
    if (misplaced := continues & kept[1:] & ~kept[:-1]).any():
        raise InvalidArgumentError(
            f"labels_values must be less than the blank, {blank}, except at the end "
            f"of a sequence, got {labels[misplaced.argmax()]}"
        )
    if collapse:
        kept[1:] &= ~(continues & (labels[1:] == labels[:-1]))
    counts = np.bincount(owners[kept], minlength=batch)
    states = np.full((batch, 2 * counts.max() + 1), blank)
    states[:, 1::2][np.arange(counts.max()) < counts[:, None]] = labels[kept]
    return states, 2 * counts


class _Lattice:
    """Sums the paths through a batch's states, in logarithms.

    At each step a path stays in its state, moves to the next, or skips a blank.
    """

    def __init__(self, states: Array, last: Array, blank: int, merge: bool) -> None:
        places, is_label = np.arange(states.shape[1]), states != blank
        repeats = (states[:, 2:] == states[:, :-2]) & merge
        self._stay = _log(~is_label | merge)
        self._skip = _log(is_label[:, 2:] & ~repeats)
        self._start = _log(places < 2)
        self._end = _log((places == last[:, None]) | (places == last[:, None] - 1))

    def forward(self, emitted: Array) -> Array:
        """The paths that reach each state at each step, that step included."""
        sums, reached = np.empty_like(emitted), self._start
        for step in range(len(emitted)):
            sums[step] = reached + emitted[step]
            reached = self._advance(sums[step], 1)
        return sums

    def backward(self, emitted: Array, lengths: Array) -> Array:
        """The paths that lead on from each state at each step to the end."""
        sums, ahead = np.empty_like(emitted), self._end
        for step in reversed(range(len(emitted))):
            sums[step] = np.where(step >= lengths[:, None] - 1, self._end, ahead)
            ahead = self._advance(sums[step] + emitted[step], -1)
        return sums

    def _advance(self, sums: Array, direction: int) -> Array:
        result: Array = sums + self._stay
        old, new, skip = (a[:, ::direction] for a in (sums, result, self._skip))
        np.logaddexp(new[:, 1:], old[:, :-1], out=new[:, 1:])
        np.logaddexp(new[:, 2:], old[:, :-2] + skip, out=new[:, 2:])
        return result


def _log(is_allowed: Any) -> Array:
    return np.where(is_allowed, 0, -np.inf)


@register_gradient("CTCLoss")
def _loss_gradient(
    ops: Ops, op: Operation, of_loss: Tensor, of_gradient: Tensor
) -> Gradients:
    if is_used(of_gradient):
        raise UnimplementedError(
            "only the loss has a gradient, so there is no second derivative"
        )
    return ops.array.expand_dims(of_loss, -1) * op.outputs[1], None, None, None


@shape_rule("CTCGreedyDecoder")
def _decoder_shape(
    inputs: Spec, sequence_length: Spec, *, blank_index: int
) -> tuple[Dims, ...]:
    _, batch, classes = sequence_dims(inputs, sequence_length)
    require(
        classes is None or -classes <= blank_index < classes,
        f"blank_index must be in [-{classes}, {classes}), got {blank_index}",
    )
    return (None, 2), (None,), (2,), (batch, 1)


@kernel("CTCGreedyDecoder")
def _decode(
    inputs: Array, sequence_length: Array, *, merge_repeated: bool, blank_index: int
) -> tuple[Array, ...]:
    running, best = running_steps(inputs, sequence_length).T, inputs.argmax(-1).T
    kept = running & (best != blank_index % inputs.shape[2])
    if merge_repeated:
        kept[:, 1:] &= best[:, 1:] != best[:, :-1]
    counts = kept.sum(1)
    indices = np.argwhere(np.arange(counts.max()) < counts[:, None])
    scores = np.where(running, -inputs.max(-1).T, 0).sum(1, keepdims=True)
    return indices, best[kept], np.array([len(kept), counts.max()]), scores


no_gradient("CTCGreedyDecoder")
