"""Decoding connectionist temporal classification by a beam search over prefixes."""

from __future__ import annotations

import heapq
import inspect
import itertools
from typing import Any

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, no_gradient
from opwright.runtime.compute.compiled import compiled
from opwright.runtime.kernels.common import ragged
from opwright.runtime.kernels.nn._sequences import running_steps, sequence_dims
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Dims

no_gradient("CTCBeamSearchDecoder")

COMPILED_FROM = 2000  # steps times beam width times classes


@compiled()
def _search(scores: Array, width: int) -> tuple[Array, Array, Array, Array]:
    """The prefixes in the last beam, best first, and the tree of all prefixes.

    The tree is each prefix's parent, label and log probability. Prefix 0 is empty.
    """
    steps, blank = scores.shape[0], scores.shape[1] - 1
    size = steps * width + 1
    parents, labels = np.full(size, -1), np.full(size, -1)
    first_child, next_sibling = np.full(size, -1), np.full(size, -1)
    totals, by_blanks = np.zeros(size), np.zeros(size)
    by_labels = np.full(size, -np.inf)
    is_active, abandoned_at = np.zeros(size, np.bool_), np.full(size, -1)
    children, count = np.full(blank, -1), 1
    beam: Array = np.zeros(1, np.int64)
    is_active[0] = True

    def either(first: float, second: float) -> float:
        # The log of a sum of probabilities. The smaller one's share is computed in
        # float32, so that close paths rank as in TensorFlow.
        if first == -np.inf or second == -np.inf:
            return max(first, second)
        added = np.logaddexp(np.float32(0), np.float32(-abs(first - second)))
        return max(first, second) + np.float64(added)

    def before(prefix: int, label: int) -> Any:
        # The paths of `prefix` after which `label` counts as a new one.
        return by_blanks[prefix] if label == labels[prefix] else totals[prefix]

    for step in range(steps):
        # A heap of: the total, minus the order of arrival, the prefix (or -1 if it is
        # new), its parent and label, and the paths that end in a blank and in a label.
        kept: list[Any] = [(0.0, 0, 0, 0, 0, 0.0, 0.0)][:0]
        row, arrival = scores[step], 0
        for prefix in beam:
            parent, label = parents[prefix], labels[prefix]
            by_label, by_blank = by_labels[prefix], totals[prefix] + row[blank]
            if parent >= 0 and is_active[parent]:
                by_label = either(by_label, before(parent, label))
            by_label += row[label]
            total, arrival = either(by_blank, by_label), arrival - 1
            entry = total, arrival, prefix, parent, label, by_blank, by_label
            heapq.heappush(kept, entry)
        cutoff = kept[0][0] if len(kept) == width else -np.inf
        for prefix in beam:
            if abandoned_at[prefix] == step or not totals[prefix] > cutoff:
                continue
            children[:] = -1
            child = first_child[prefix]
            while child >= 0:
                children[labels[child]] = child
                child = next_sibling[child]
            for label in range(blank):
                child = children[label]
                if child >= 0 and is_active[child]:
                    continue
                total = before(prefix, label) + row[label]
                if not total > cutoff:
                    if child >= 0:
                        abandoned_at[child] = step
                    continue
                if len(kept) == width:
                    worst = heapq.heappop(kept)[2]
                    if worst >= 0:
                        is_active[worst] = False
                if child >= 0:
                    is_active[child] = True
                arrival -= 1
                entry = total, arrival, child, prefix, label, -np.inf, total
                heapq.heappush(kept, entry)
                cutoff = kept[0][0] if len(kept) == width else -np.inf
        beam = np.empty(len(kept), np.int64)
        while kept:
            total, _, prefix, parent, label, by_blank, by_label = heapq.heappop(kept)
            if prefix < 0:
                prefix, count = count, count + 1
                parents[prefix], labels[prefix], is_active[prefix] = parent, label, True
                next_sibling[prefix], first_child[parent] = first_child[parent], prefix
            totals[prefix], by_blanks[prefix] = total, by_blank
            by_labels[prefix], beam[len(kept)] = by_label, prefix
    return beam, parents, labels, totals


def _best_paths(
    scores: Array, width: int, count: int, merge_repeated: bool
) -> list[tuple[list[int], float]]:
    """The labels and log probability of one sequence's best paths, `count` at most."""
    steps, classes = scores.shape
    width = min(width, classes ** min(steps, 64))  # there are no more prefixes
    require_fits((steps * width + 1, 9), np.float64)
    is_large = scores.size * width >= COMPILED_FROM
    search = _search if is_large else inspect.unwrap(_search)
    beam, parents, labels, totals = search(np.ascontiguousarray(scores), width)
    paths = []
    for last in beam[:count]:
        found, prefix = [], last
        while prefix:
            if not (merge_repeated and labels[prefix] == labels[parents[prefix]]):
                found.append(labels[prefix])
            prefix = parents[prefix]
        paths.append((found[::-1], totals[last]))
    return paths


@shape_rule("CTCBeamSearchDecoder")
def _shape(
    inputs: Spec, sequence_length: Spec, *, beam_width: int, top_paths: int
) -> tuple[list[Dims], list[Dims], list[Dims], Dims]:
    require(
        top_paths <= beam_width,
        f"top_paths must be at most beam_width, {beam_width}, got {top_paths}",
    )
    batch = sequence_dims(inputs, sequence_length)[1]
    return (
        [(None, 2)] * top_paths,
        [(None,)] * top_paths,
        [(2,)] * top_paths,
        (batch, top_paths),
    )


@kernel("CTCBeamSearchDecoder")
def _decode(
    inputs: Array,
    sequence_length: Array,
    *,
    beam_width: int,
    top_paths: int,
    merge_repeated: bool,
) -> tuple[list[Array], list[Array], list[Array], Array]:
    running, logits = running_steps(inputs, sequence_length), inputs.astype(np.float64)
    scores = logits - np.logaddexp.reduce(logits, -1, keepdims=True)
    best = []
    for sequence in range(inputs.shape[1]):
        own = scores[running[:, sequence], sequence]
        beam = _best_paths(own, beam_width, top_paths, merge_repeated)
        require(
            top_paths <= len(beam),
            f"top_paths must be at most the {len(beam)} paths that sequence "
            f"{sequence} has, got {top_paths}",
        )
        best.append(beam)
    indices, values, sizes = [], [], []
    for paths in zip(*best, strict=True):
        rows = [labels for labels, _ in paths]
        splits = ragged.splits_of(list(map(len, rows)))
        indices.append(np.stack([ragged.row_ids(splits), ragged.positions(splits)], 1))
        values.append(np.fromiter(itertools.chain(*rows), np.int64))
        sizes.append(np.array([len(rows), max(map(len, rows))]))
    totals = np.array([[total for _, total in paths] for paths in best])
    return indices, values, sizes, totals
