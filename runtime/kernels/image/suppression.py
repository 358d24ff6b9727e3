"""Non-maximum suppression: keeping the best of the boxes that overlap."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require

# How much each of some candidates (rows) overlaps each of some chosen boxes (columns).
_Overlap: TypeAlias = Callable[[Array, Array], Array]
# Candidates are compared this many at a time, so those never reached cost nothing.
_BLOCK = 128

_PLAIN = ("NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3")

no_gradient(
    *_PLAIN,
    "NonMaxSuppressionV4",
    "NonMaxSuppressionV5",
    "NonMaxSuppressionWithOverlaps",
    "CombinedNonMaxSuppression",
)


def _selection_shape(limit: Spec, thresholds: tuple[Spec, ...], pad: bool) -> Shape:
    for threshold in thresholds:
        threshold.with_rank(0)
    size = limit.as_size()
    return (size if pad else None,)


@shape_rule(*_PLAIN)
def _shape(
    boxes: Spec,
    scores: Spec,
    max_output_size: Spec,
    *thresholds: Spec,
    pad_to_max_output_size: bool = False,
) -> Shape:
    scores.with_shape(boxes.with_shape((None, 4))[:1])
    return _selection_shape(max_output_size, thresholds, pad_to_max_output_size)


@shape_rule("NonMaxSuppressionV4")
def _v4_shapes(*inputs: Spec, pad_to_max_output_size: bool) -> list[Shape]:
    return [_shape(*inputs, pad_to_max_output_size=pad_to_max_output_size), ()]


@shape_rule("NonMaxSuppressionV5")
def _v5_shapes(*inputs: Spec, pad_to_max_output_size: bool) -> list[Shape]:
    selected = _shape(*inputs, pad_to_max_output_size=pad_to_max_output_size)
    return [selected, selected, ()]


@shape_rule("NonMaxSuppressionWithOverlaps")
def _overlaps_shape(
    overlaps: Spec, scores: Spec, max_output_size: Spec, *thresholds: Spec
) -> Shape:
    rows, columns = overlaps.with_rank(2)
    overlaps.with_shape((columns, rows))
    scores.with_shape((columns if rows is None else rows,))
    return _selection_shape(max_output_size, thresholds, pad=False)


def _intersection_over_union(boxes: Array) -> _Overlap:
    first, second = boxes.T[:2], boxes.T[2:]
    low, high = np.minimum(first, second), np.maximum(first, second)
    table = np.vstack([low, high, (high - low).prod(0)])

    def overlap(candidates: Array, chosen: Array) -> Array:
        one, other = table.take(candidates[:, None], 1), table.take(chosen[None], 1)
        sides = np.minimum(one[2:4], other[2:4]) - np.maximum(one[:2], other[:2])
        height, width = np.maximum(sides, 0)
        shared = height * width
        return np.where(shared > 0, shared / (one[4] + other[4] - shared), 0)

    return overlap


def _suppress(
    overlap: _Overlap, scores: Array, limit: int, threshold: Any, least_score: Any
) -> Array:
    """The boxes that no better chosen box overlaps by more than `threshold`."""
    candidates = np.flatnonzero(scores > least_score)
    candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
    chosen = candidates[:0]
    while candidates.size and len(chosen) < limit:
        block, candidates = candidates[:_BLOCK], candidates[_BLOCK:]
        block = block[~(overlap(block, chosen) > threshold).any(1)]
        yields = np.tril(overlap(block, block) > threshold, -1)
        stays = np.ones(len(block), bool)
        for place in np.flatnonzero(yields.any(0)):
            if stays[place]:
                stays &= ~yields[:, place]
        chosen = np.concatenate([chosen, block[stays]])
    return chosen[:limit]


def _suppress_softly(
    overlap: _Overlap, scores: Array, limit: int, sigma: Array, least_score: Any
) -> tuple[Array, Array]:
    """Soft-NMS: the boxes in the order chosen, and their decayed scores."""
    candidates, left = np.flatnonzero(scores > least_score), scores.copy()
    chosen: list[int] = []
    while candidates.size and len(chosen) < limit:
        # Decay raises a negative score, but must not improve the rank of its box.
        place = np.minimum(left, scores)[candidates].argmax()
        best, candidates = candidates[place], np.delete(candidates, place)
        chosen.append(best)
        shared = overlap(candidates, best[None])[:, 0]
        left[candidates] *= np.exp(-0.5 / sigma * shared**2)
        candidates = candidates[left[candidates] > least_score]
    return np.array(chosen, np.intp), left[chosen]


def _require_share(iou_threshold: Any) -> None:
    require(
        0 <= iou_threshold <= 1, f"iou_threshold must be in [0, 1], got {iou_threshold}"
    )


@kernel("NonMaxSuppressionV5")
@in_float32
def _select(
    boxes: Array,
    scores: Array,
    max_output_size: Array,
    iou_threshold: Any,
    score_threshold: Any = -np.inf,
    soft_nms_sigma: Any = 0,
    *,
    pad_to_max_output_size: bool = False,
) -> tuple[Array, Array, int]:
    _require_share(iou_threshold)
    require(
        soft_nms_sigma >= 0,
        f"soft_nms_sigma must not be negative, got {soft_nms_sigma}",
    )
    overlap, limit = _intersection_over_union(boxes), int(max_output_size)
    if soft_nms_sigma:
        chosen, final = _suppress_softly(
            overlap, scores, limit, soft_nms_sigma, score_threshold
        )
    else:
        chosen = _suppress(overlap, scores, limit, iou_threshold, score_threshold)
        final = scores[chosen]
    padding = (0, limit - len(chosen) if pad_to_max_output_size else 0)
    return np.pad(chosen.astype(np.int32), padding), np.pad(final, padding), len(chosen)


@kernel("NonMaxSuppression")
def _v1(*inputs: Array, iou_threshold: float) -> Array:
    boxes, scores, max_output_size = inputs
    return _select(boxes, scores, max_output_size, np.float32(iou_threshold))[0]


@kernel("NonMaxSuppressionV2", "NonMaxSuppressionV3")
def _v3(*inputs: Array) -> Array:
    return _select(*inputs)[0]


@kernel("NonMaxSuppressionV4")
def _v4(*inputs: Array, pad_to_max_output_size: bool) -> tuple[Array, int]:
    chosen, _, count = _select(*inputs, pad_to_max_output_size=pad_to_max_output_size)
    return chosen, count


@kernel("NonMaxSuppressionWithOverlaps")
def _with_overlaps(
    overlaps: Array, scores: Array, max_output_size: Array, *thresholds: Array
) -> Array:
    return _suppress(
        lambda candidates, chosen: overlaps[np.ix_(candidates, chosen)],
        scores,
        int(max_output_size),
        *thresholds,
    )


@shape_rule("CombinedNonMaxSuppression")
def _combined_shapes(
    boxes: Spec,
    scores: Spec,
    per_class: Spec,
    total: Spec,
    *thresholds: Spec,
    pad_per_class: bool,
) -> list[Shape]:
    *leading, variants, _ = boxes.with_shape((None, None, None, 4))
    batch, _, classes = scores.with_shape((*leading, None))
    if classes is not None and variants not in (1, classes, None):
        boxes.refuse(f"have one box for all {classes} classes or one for each")
    for limit in (per_class, total):
        require(limit.as_size() != 0, f"{limit.name} must be positive, got 0")
    (size,) = _selection_shape(total, thresholds, pad=True) or ()
    if pad_per_class:
        most = shapes.product([per_class.as_int(), classes])
        size = None if size is None or most is None else min(size, most)
    return [(batch, size, 4), (batch, size), (batch, size), (batch,)]


@kernel("CombinedNonMaxSuppression")
def _combined(
    boxes: Array,
    scores: Array,
    per_class: Array,
    total: Array,
    iou_threshold: Array,
    score_threshold: Array,
    *,
    pad_per_class: bool,
    clip_boxes: bool,
) -> tuple[Array, ...]:
    _require_share(iou_threshold)
    batch, _, classes = scores.shape
    size = min(int(total), int(per_class) * classes) if pad_per_class else int(total)
    boxes = np.broadcast_to(boxes, (*scores.shape, 4))
    # For each detection its box, score and class.
    found, counts = np.zeros((batch, size, 6), np.float32), np.zeros(batch, np.int32)
    for image in range(batch if scores.size else 0):
        kept = [
            _suppress(
                _intersection_over_union(boxes[image, :, label]),
                scores[image, :, label],
                min(int(per_class), size),
                iou_threshold,
                score_threshold,
            )
            for label in range(classes)
        ]
        labels = np.repeat(np.arange(classes), list(map(len, kept)))
        chosen = image, np.concatenate(kept), labels
        best = np.argsort(-scores[chosen], kind="stable")[:size]
        rows = np.column_stack([boxes[chosen], scores[chosen], labels])
        found[image, : len(best)], counts[image] = rows[best], len(best)
    corners = found[..., :4].clip(0, 1) if clip_boxes else found[..., :4]
    return corners, found[..., 4], found[..., 5], counts
