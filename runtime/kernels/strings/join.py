"""Joining strings, splitting them, and sliding windows over their tokens."""

import itertools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.common import ragged
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.strings._each import as_bytes, each
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Dims

no_gradient("StringJoin", "ReduceJoin", "UnsortedSegmentJoin")
no_gradient("StringSplit", "StringSplitV2", "StringNGrams")


@shape_rule("StringJoin")
def _joined_shape(inputs: list[Spec]) -> Shape:
    tensors = [spec for spec in inputs if spec.shape != ()]
    return shapes.same_shape(*tensors) if tensors else ()


@kernel("StringJoin")
def _join(inputs: list[Array], *, separator: str) -> Array:
    if not inputs:
        return np.array(b"", object)
    join = as_bytes(separator).join
    return each(lambda *parts: join(parts), *np.broadcast_arrays(*inputs))


def _axes(given: Array, rank: int) -> list[int]:
    axes = [
        shapes.axis_index(a, rank, "reduction_indices") for a in given.ravel().tolist()
    ]
    require(
        len(set(axes)) == len(axes),
        f"reduction_indices must not repeat an axis, got {given.tolist()}",
    )
    return axes


def _without(sizes: Dims, axes: list[int], keep_dims: bool) -> tuple[Any, ...]:
    if keep_dims:
        return tuple(1 if axis in axes else size for axis, size in enumerate(sizes))
    return tuple(size for axis, size in enumerate(sizes) if axis not in axes)


@shape_rule("ReduceJoin")
def _reduced_shape(inputs: Spec, reduction_indices: Spec, *, keep_dims: bool) -> Shape:
    if keep_dims and reduction_indices.value is None:
        return (None,) * inputs.rank
    return _without(
        inputs.dims, _axes(reduction_indices.constant, inputs.rank), keep_dims
    )


@kernel("ReduceJoin")
def _reduce(inputs: Array, indices: Array, *, keep_dims: bool, separator: str) -> Array:
    axes = _axes(indices, inputs.ndim)
    shape = _without(inputs.shape, axes, keep_dims)
    # The first axis listed is joined first, so it varies fastest.
    moved = np.moveaxis(inputs, axes, range(-1, -len(axes) - 1, -1))
    rows = moved.reshape(math.prod(shape), math.prod(inputs.shape[a] for a in axes))
    return object_array(map(as_bytes(separator).join, rows.tolist()), shape)


@shape_rule("UnsortedSegmentJoin")
def _segments_shape(inputs: Spec, segment_ids: Spec, num_segments: Spec) -> Shape:
    count, outer = num_segments.as_size(), segment_ids.with_rank_at_least(1)
    if not shapes.compatible(inputs.dims[: len(outer)], outer):
        inputs.refuse(f"start with the shape of segment_ids, {shapes.show(outer)}")
    return count, *inputs.dims[len(outer) :]


@kernel("UnsortedSegmentJoin")
def _join_segments(inputs: Array, ids: Array, count: Array, *, separator: str) -> Array:
    require_in_range(ids, int(count), "segment_ids")
    inner, between = inputs.shape[ids.ndim :], as_bytes(separator)
    rows = inputs.reshape(ids.size, math.prod(inner))
    order = np.argsort(ids, axis=None, kind="stable")
    segments, starts = np.unique(ids.ravel()[order], return_index=True)
    joined = np.full((int(count), rows.shape[1]), b"", object)
    for segment, members in zip(
        segments, np.split(rows[order], starts)[1:], strict=True
    ):
        # Empty strings before a segment's first other one get no separator.
        columns = (
            itertools.dropwhile(b"".__eq__, column) for column in members.T.tolist()
        )
        joined[segment] = object_array(map(between.join, columns), (-1,))
    return joined.reshape(int(count), *inner)


@shape_rule("StringSplit", "StringSplitV2")
def _tokens_shape(input: Spec, separator: Spec) -> tuple[Shape, Shape, Shape]:
    input.with_rank(1)
    separator.with_rank(0)
    return (None, 2), (None,), (2,)


def _as_sparse(rows: list[list[bytes]]) -> tuple[Array, Array, Array]:
    lengths = list(map(len, rows))
    splits = ragged.splits_of(lengths)
    indices = np.column_stack([ragged.row_ids(splits), ragged.positions(splits)])
    tokens = object_array(itertools.chain.from_iterable(rows), (-1,))
    return indices, tokens, np.array([len(rows), max(lengths, default=0)])


@kernel("StringSplit")
def _split_at_any(
    input: Array, delimiter: Array, *, skip_empty: bool
) -> tuple[Array, ...]:
    marks = re.escape(delimiter.item())
    split: Callable[[bytes], list[bytes]]
    if not marks:
        split = re.compile(b".", re.DOTALL).findall
    elif skip_empty:
        split = re.compile(b"[^%s]+" % marks).findall
    else:
        split = re.compile(b"[%s]" % marks).split
    return _as_sparse([split(text) if text else [] for text in input.tolist()])


@kernel("StringSplitV2")
def _split(input: Array, sep: Array, *, maxsplit: int) -> tuple[Array, ...]:
    separator, texts = sep.item() or None, input.tolist()
    rows = [text.split(separator, maxsplit) if maxsplit else [text] for text in texts]
    if not separator and maxsplit > 0:
        # Unlike in Python, the last split counts even if nothing follows it.
        rows = [[*row, b""] if len(row) == maxsplit else row for row in rows]
    return _as_sparse(rows)


@shape_rule("StringNGrams")
def _ngrams_shape(
    data: Spec,
    splits: Spec,
    *,
    ngram_widths: Sequence[int],
    pad_width: int,
    preserve_short_sequences: bool,
) -> tuple[Shape, Shape]:
    data.with_rank(1)
    ragged.row_count(splits)
    require(
        min(ngram_widths, default=1) > 0,
        f"ngram_widths must be positive, got {list(ngram_widths)}",
    )
    require(
        ngram_widths or pad_width >= 0 or not preserve_short_sequences,
        "pad_width must not be negative where there are no ngram_widths to pad to",
    )
    return (None,), splits.with_rank(1)


@kernel("StringNGrams")
def _ngrams(
    data: Array,
    splits: Array,
    *,
    separator: str,
    ngram_widths: Sequence[int],
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> tuple[Array, Array]:
    ragged.require_splits(splits, len(data), "data_splits")
    if not data.size:
        return data, splits
    between, left, right = map(as_bytes, (separator, left_pad, right_pad))

    def windows(tokens: list[bytes], width: int) -> list[bytes]:
        padding = width - 1 if pad_width < 0 else min(pad_width, width - 1)
        count = len(tokens) + 2 * padding - width + 1
        if count <= 0:
            return []
        require_fits((count, width), object)
        padded = [left] * padding + tokens + [right] * padding
        return [between.join(padded[start : start + width]) for start in range(count)]

    rows = []
    for start, stop in itertools.pairwise(splits.tolist()):
        tokens = data[start:stop].tolist()
        row = [ngram for width in ngram_widths for ngram in windows(tokens, width)]
        if preserve_short_sequences and tokens and not row:
            row = windows(tokens, len(tokens) + 2 * pad_width)
        rows.append(row)
    ngrams = object_array(itertools.chain.from_iterable(rows), (-1,))
    return ngrams, ragged.splits_of(list(map(len, rows)))
