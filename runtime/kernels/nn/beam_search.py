"""Decoding connectionist temporal classification by a beam search over prefixes."""

from __future__ import annotations

import heapq
import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, no_gradient
from opwright.runtime.kernels.common import ragged
from opwright.runtime.kernels.nn._sequences import running_steps, sequence_dims
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims

no_gradient("CTCBeamSearchDecoder")


@dataclass(eq=False, slots=True)
class _Prefix:
    """Labels so far, and the log probabilities of the paths that spell them."""

    parent: _Prefix | None = None
    label: int = -1
    ends_in_blank: float = -math.inf
    ends_in_label: float = -math.inf
    total: float = -math.inf
    children: dict[int, _Prefix] = field(default_factory=dict)

    def leading_to(self, label: int) -> float:
        """The paths after which `label` counts as a new one."""
        return self.ends_in_blank if label == self.label else self.total

    def labels(self, merge_repeated: bool) -> list[int]:
        found, prefix = [], self
        while prefix.parent:
            if not (merge_repeated and prefix.label == prefix.parent.label):
                found.append(prefix.label)
            prefix = prefix.parent
        return found[::-1]


def _either(first: float, second: float) -> float:
    """The log of a sum of probabilities.

    What the smaller adds is a float32, so that close paths rank as in TensorFlow.
    """
    if first == -math.inf or second == -math.inf:
        return max(first, second)
    # Unlike NumPy's exp and log1p, this rounds alike with any vector instructions.
    added = np.logaddexp(0, -abs(first - second), dtype=np.float32)
    return max(first, second) + float(added)


def _advance(beam: list[_Prefix], scores: Array, width: int) -> list[_Prefix]:
    """The best prefixes after one more step. Both lists have the best first."""
    arrivals = itertools.count(0, -1)
    # For each kept prefix: its total, its arrival, itself, and the total's two parts.
    kept: list[tuple[float, int, _Prefix, float, float]] = []
    active, abandoned = set(beam), set()
    for prefix in beam:
        by_label, by_blank = prefix.ends_in_label, prefix.total + scores[-1]
        if prefix.parent in active:
            by_label = _either(by_label, prefix.parent.leading_to(prefix.label))
        by_label += scores[prefix.label]
        total = _either(by_blank, by_label)
        heapq.heappush(kept, (total, next(arrivals), prefix, by_blank, by_label))

    def cutoff() -> float:
        return kept[0][0] if len(kept) == width else -math.inf

    for prefix in beam:
        if prefix in abandoned or not prefix.total > cutoff():
            continue
        promising = np.flatnonzero(prefix.total + scores[:-1] > cutoff()).tolist()
        for label in sorted({*promising, *prefix.children}):
            child = prefix.children.get(label) or _Prefix(prefix, label)
            if child in active:
                continue
            total = prefix.leading_to(label) + scores[label]
            if not total > cutoff():
                abandoned.add(child)
                continue
            if len(kept) == width:
                active.remove(heapq.heappop(kept)[2])
            prefix.children[label] = child
            active.add(child)
            heapq.heappush(kept, (total, next(arrivals), child, -math.inf, total))
    for total, _, prefix, by_blank, by_label in kept:
        prefix.total = total
        prefix.ends_in_blank, prefix.ends_in_label = by_blank, by_label
    return [entry[2] for entry in sorted(kept, reverse=True)]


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
        beam = [_Prefix(ends_in_blank=0, total=0)]
        for step in scores[running[:, sequence], sequence]:
            beam = _advance(beam, step, beam_width)
        require(
            top_paths <= len(beam),
            f"top_paths must be at most the {len(beam)} paths that sequence "
            f"{sequence} has, got {top_paths}",
        )
        best.append(beam[:top_paths])
    indices, values, sizes = [], [], []
    for paths in zip(*best, strict=True):
        rows = [path.labels(merge_repeated) for path in paths]
        splits = ragged.splits_of(list(map(len, rows)))
        indices.append(np.stack([ragged.row_ids(splits), ragged.positions(splits)], 1))
        values.append(np.fromiter(itertools.chain(*rows), np.int64))
        sizes.append(np.array([len(rows), max(map(len, rows))]))
    totals = np.array([[path.total for path in paths] for paths in best])
    return indices, values, sizes, totals
