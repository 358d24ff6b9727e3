"""Ragged tensors packed into the elements of a variant tensor, and unpacked again."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    RaggedValue,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, DType, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import reshape_like, shape_of
from opwright.runtime.kernels.common import ragged
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require


@shape_rule("RaggedTensorToVariant")
def _encoded_shape(splits: list[Spec], values: Spec, *, batched_input: bool) -> Shape:
    counts = [ragged.row_count(level) for level in splits]
    if values.shape is not None and (splits or batched_input):
        counts.append(values.with_rank_at_least(1)[0])
    return (counts[0] if counts else None,) if batched_input else ()


@kernel("RaggedTensorToVariant")
def _encode(splits: list[Array], values: Array, *, batched_input: bool) -> Array:
    ragged.require_nested_splits(splits, values, "rt_nested_splits")
    if not batched_input:
        return object_array([RaggedValue(values, tuple(splits))], ())
    if not splits:
        rows = (RaggedValue(values[row, ...]) for row in range(len(values)))
        return object_array(rows, (-1,))
    return object_array(_rows(splits, values), (-1,))


def _rows(splits: list[Array], values: Array) -> Iterator[RaggedValue]:
    for start, stop in itertools.pairwise(splits[0].tolist()):
        inner = []
        for level in splits[1:]:
            inner.append(level[start : stop + 1] - level[start])
            start, stop = level[start], level[stop]
        yield RaggedValue(values[start:stop], tuple(inner))


@register_gradient("RaggedTensorToVariant")
def _encode_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    *splits, values = op.inputs
    if not splits:
        _, stacked = ops.ragged.ragged_tensor_from_variant(grad, 0, 0, values.dtype)
        return [reshape_like(ops, stacked, values)]
    # The op needs each element's bounds in the values, not in the next level.
    bounds: Tensor = splits[0]
    if not op.attrs["batched_input"]:
        bounds = ops.array.pack([bounds[0], bounds[-1]])
    for level in splits[1:]:
        bounds = ops.array.gather(level, bounds, 0)
    of_values = ops.ragged.ragged_tensor_to_variant_gradient(
        grad, bounds, shape_of(ops, values), values.dtype
    )
    return [*[None] * len(splits), of_values]


@shape_rule("RaggedTensorFromVariant")
def _decoded_shape(
    encoded: Spec, *, input_ragged_rank: int, output_ragged_rank: int
) -> tuple[list[Shape], Shape]:
    if output_ragged_rank == 0 and input_ragged_rank <= 0:
        return [], None
    require(
        input_ragged_rank <= output_ragged_rank,
        f"input_ragged_rank must be at most output_ragged_rank, {output_ragged_rank}, "
        f"got {input_ragged_rank}",
    )
    if input_ragged_rank == -1:
        encoded.with_rank_at_most(output_ragged_rank)
    elif encoded.shape is not None:
        needed = input_ragged_rank + encoded.rank
        require(
            output_ragged_rank == needed,
            "output_ragged_rank must be input_ragged_rank plus the rank of "
            f"encoded_ragged, {needed}, got {output_ragged_rank}",
        )
    return [(None,)] * output_ragged_rank, None


@kernel("RaggedTensorFromVariant")
def _decode(
    encoded: Array, *, output_ragged_rank: int, Tvalues: DType, Tsplits: DType
) -> tuple[Sequence[Array], Array]:
    elements = _elements(encoded, Tvalues, "encoded_ragged")
    ragged_rank = max(output_ragged_rank - encoded.ndim, 0)
    for element in elements:
        _require_levels(element, ragged_rank, Tsplits)
    if encoded.ndim == 0:
        return elements[0].splits, elements[0].values
    parts = [element.values for element in elements]
    if output_ragged_rank == 0:
        return [], _concatenated([part[np.newaxis] for part in parts], Tvalues)
    values = _concatenated(parts, Tvalues)
    return _stacked_splits(elements, encoded.shape, ragged_rank), values


def _elements(encoded: Array, dtype: DType, name: str) -> list[RaggedValue]:
    """The ragged values in a variant tensor, which must all be of `dtype`."""
    elements: list[RaggedValue] = encoded.ravel().tolist()
    for element in elements:
        if not isinstance(element, RaggedValue):
            got = type(element).__name__
            raise InvalidArgumentError(f"{name} must hold ragged values, got a {got}")
        _require_dtype(element.values, dtype, "Tvalues")
    return elements


def _require_dtype(array: Array, dtype: DType, attr: str) -> None:
    if array.dtype != np.dtype(dtype):
        found = dtypes.name_of(dtypes.of_storage(array.dtype))
        raise InvalidArgumentError(
            f"{attr} must be the dtype that was encoded, {found}, "
            f"got {dtypes.name_of(dtype)}"
        )


def _require_levels(element: RaggedValue, ragged_rank: int, dtype: DType) -> None:
    require(
        len(element.splits) == ragged_rank,
        f"the elements must have ragged rank {ragged_rank}, got {len(element.splits)}",
    )
    for splits in element.splits:
        _require_dtype(splits, dtype, "Tsplits")
        require(
            splits.ndim == 1 and splits.size and element.values.ndim,
            "an element's splits must be non-empty vectors, and its values no scalar",
        )
    ragged.require_nested_splits(element.splits, element.values, "an element's splits")


def _concatenated(parts: list[Array], dtype: DType) -> Array:
    if not parts:
        return np.zeros(0, dtype)
    for part in parts:
        require(
            part.ndim, "the elements' values must have rank 1 or more, got a scalar"
        )
        if part.shape[1:] != parts[0].shape[1:]:
            raise InvalidArgumentError(
                "the elements' rows must all have one shape, "
                f"got {parts[0].shape[1:]} and {part.shape[1:]}"
            )
    return np.concatenate(parts)


def _stacked_splits(
    elements: list[RaggedValue], shape: tuple[int, ...], ragged_rank: int
) -> list[Array]:
    """Splits for the later axes of `shape`, then the elements, then their levels."""
    counts = [len(e.splits[0]) - 1 if e.splits else len(e.values) for e in elements]
    lengths = [
        _concatenated([np.diff(e.splits[level]) for e in elements], np.int64)
        for level in range(ragged_rank)
    ]
    inner = map(ragged.splits_of, lengths)
    return [*ragged.uniform_splits(shape), ragged.splits_of(counts), *inner]


@register_gradient("RaggedTensorFromVariant")
def _decode_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    (encoded,), splits, grad = op.inputs, op.outputs[:-1], grads[-1]

    def encode(rank: int) -> Tensor:
        """The gradient as a vector, if `encoded` has this rank."""
        levels = splits[max(rank - 1, 0) :]
        again = ops.ragged.ragged_tensor_to_variant(list(levels), grad, rank > 0)
        return ops.array.reshape(again, [-1])

    if encoded.shape is not None:
        flat = encode(len(encoded.shape))
    elif not splits:
        # Only a stack has an axis for its elements, so a lone one is given that too.
        inner = shape_of(ops, grad)[ops.math.minimum(ops.array.rank(encoded), 1) :]
        stack = ops.array.concat([[ops.array.size(encoded)], inner], 0)
        flat = ops.ragged.ragged_tensor_to_variant(
            [], ops.array.reshape(grad, stack), True
        )
    elif op.attrs["input_ragged_rank"] >= 0:
        flat = encode(len(splits) - op.attrs["input_ragged_rank"])
    else:
        # Only the run will tell the rank, so it picks among all that are possible.
        options = [encode(rank) for rank in range(len(splits) + 1)]
        sizes = ops.array.pack([ops.array.size(option) for option in options])
        start = ops.math.sum(sizes[: ops.array.rank(encoded)], 0)
        places = ops.math.range(start, start + ops.array.size(encoded), 1)
        flat = ops.array.gather(ops.array.concat(options, 0), places, 0)
    return [reshape_like(ops, flat, encoded)]


@shape_rule("RaggedTensorToVariantGradient")
def _joined_shape(encoded: Spec, row_splits: Spec, dense_values_shape: Spec) -> Shape:
    return dense_values_shape.as_shape()


@kernel("RaggedTensorToVariantGradient")
def _join(encoded: Array, row_splits: Array, sizes: Array, *, Tvalues: DType) -> Array:
    shape = tuple(sizes.ravel().tolist())
    parts = [e.values for e in _elements(encoded, Tvalues, "encoded_ragged_grad")]
    if parts and sum(part.size for part in parts) == math.prod(shape):
        return np.concatenate([part.ravel() for part in parts]).reshape(shape)
    require(
        shape and row_splits.shape == (len(parts) + 1,),
        f"the elements must fill dense_values_shape, {shape}, or row_splits must give "
        f"their {len(parts) + 1} bounds in it, got shape {row_splits.shape}",
    )
    ragged.require_splits(row_splits, shape[0], "row_splits")
    joined = np.full(shape, b"" if Tvalues is dtypes.string else 0, Tvalues)
    for index, part in enumerate(parts):
        if part.size:
            rows = joined[row_splits[index] : row_splits[index + 1]]
            require(
                part.shape == rows.shape,
                f"element {index} of encoded_ragged_grad must be empty or have values "
                f"of shape {rows.shape}, got {part.shape}",
            )
            rows[...] = part
    return joined


@register_gradient("RaggedTensorToVariantGradient")
def _join_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    encoded, row_splits, _ = op.inputs
    parts = ops.ragged.ragged_tensor_to_variant([row_splits], grad, True)
    # The parts have no splits of their own; adding them to zeros lends them those.
    terms = [ops.array.zeros_like(encoded), reshape_like(ops, parts, encoded)]
    return ops.math.add_n(terms), None, None
