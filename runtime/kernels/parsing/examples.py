"""Parses Example and SequenceExample records."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from google.protobuf.message import Message

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, stops_gradient
from opwright.opdefs.schema.example_pb2 import (
    Example,
    Feature,
    FeatureList,
    SequenceExample,
)
from opwright.runtime.kernels.parsing import _features as features
from opwright.runtime.kernels.parsing import _shapes as parsed_shapes
from opwright.runtime.kernels.parsing._features import FeatureRows
from opwright.runtime.kernels.parsing._messages import parsed
from opwright.runtime.kernels.parsing._shapes import Shapes, require_as_many
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require

M = TypeVar("M", bound=Message)
Arrays = list[Array]

stops_gradient(
    "ParseExample", "ParseExampleV2", "ParseSingleExample", "ParseSequenceExampleV2"
)


class _Wanted(NamedTuple):
    """The attrs that describe the features of a record, or of a context."""

    sparse_types: Sequence[DType]
    dense_shapes: Sequence[Shape]
    ragged_value_types: Sequence[DType]
    ragged_split_types: Sequence[DType]

    @classmethod
    def of(cls, attrs: Mapping[str, Any], prefix: str = "") -> "_Wanted":
        return cls(*(attrs.get(prefix + name, ()) for name in cls._fields))

    def check(self, keys: Sequence[Any], sparse_count: int, dense: Any) -> None:
        """Refuses a list that is longer or shorter than the others of its form."""
        require_as_many(keys=keys[0], dtypes=self.sparse_types, attr=sparse_count)
        require_as_many(keys=keys[1], shapes=self.dense_shapes, dtypes=dense)
        values, splits = self.ragged_value_types, self.ragged_split_types
        require_as_many(keys=keys[2], dtypes=values, split_dtypes=splits)


def _record_shapes(
    batch: Shape, keys: Sequence[Any], defaults: list[Spec], count: int, wanted: _Wanted
) -> tuple[Shapes, ...]:
    wanted.check(keys, count, defaults)
    ragged = len(wanted.ragged_value_types)
    values: Shapes = [(None,)] * ragged
    return (
        *parsed_shapes.sparse(batch, count),
        parsed_shapes.dense(batch, wanted.dense_shapes, defaults),
        values,
        parsed_shapes.splits(batch, ragged),
    )


class _Batch:
    """The strings to parse. A scalar is a batch of one, whose axis is then dropped."""

    def __init__(self, serialized: Array, names: Array | None = None) -> None:
        self._serialized, self._names = serialized, names
        self.is_scalar = serialized.ndim == 0

    def parse(self, kind: type[M]) -> list[M]:
        texts = enumerate(self._serialized.flat)
        return [parsed(kind, text, self._label(place)) for place, text in texts]

    def _label(self, place: int) -> str:
        is_named = self._names is not None and self._names.size
        name = cast(Array, self._names).flat[place] if is_named else b""
        return f"record {_text(name)!r}" if name else f"record {place}"

    def rows(
        self, records: Sequence[Mapping[str, Feature]], key: str, dtype: DType
    ) -> FeatureRows:
        """A feature, with a row for each record."""
        return features.read_rows(
            [record.get(key) for record in records],
            dtype,
            lambda row: f"feature {key!r} of {self._label(row)}",
        )

    def steps(
        self,
        records: Sequence[Mapping[str, FeatureList]],
        key: str,
        dtype: DType,
        may_lack: bool = True,
    ) -> tuple[FeatureRows, Array]:
        """A feature list, with a row for each step, and each record's step count."""
        found = [record.get(key) for record in records]
        if not may_lack and None in found:
            raise InvalidArgumentError(
                f"feature list {key!r} of {self._label(found.index(None))} is missing"
            )
        lists = [() if each is None else each.feature for each in found]
        counts = np.fromiter(map(len, lists), np.int64, len(lists))

        def locate(row: int) -> str:
            place = int(counts.cumsum().searchsorted(row, "right"))
            step = row - counts[:place].sum()
            return f"step {step} of feature list {key!r} of {self._label(place)}"

        steps = [step for each in lists for step in each]
        return features.read_rows(steps, dtype, locate), counts

    def dense(self, arrays: Arrays) -> Arrays:
        """Dense results, without the axis of a batch that was a scalar."""
        return [array[0, ...] for array in arrays] if self.is_scalar else arrays

    def sparse(self, tensors: Sequence[Sequence[Array]]) -> tuple[Arrays, ...]:
        """The indices, values and shapes of sparse results, likewise."""
        first = int(self.is_scalar)
        return (
            [indices[:, first:] for indices, _, _ in tensors],
            [values for _, values, _ in tensors],
            [shape[first:] for _, _, shape in tensors],
        )


def _text(name: bytes) -> str:
    return name.decode(errors="replace")


def _keys(names: Array | Arrays) -> list[str]:
    tensors = names if isinstance(names, list) else [names]
    return [_text(name) for tensor in tensors for name in tensor.flat]


def _read_records(
    batch: _Batch,
    records: Sequence[Mapping[str, Feature]],
    keys: Sequence[Sequence[str]],
    defaults: Arrays,
    wanted: _Wanted,
) -> tuple[Arrays, ...]:
    sparse = [
        features.sparse(batch.rows(records, key, dtype))
        for key, dtype in zip(keys[0], wanted.sparse_types, strict=True)
    ]
    dense = [
        features.dense(batch.rows(records, key, dtypes.of_storage(x.dtype)), shape, x)
        for key, shape, x in zip(keys[1], wanted.dense_shapes, defaults, strict=True)
    ]
    ragged = [
        batch.rows(records, key, dtype)
        for key, dtype in zip(keys[2], wanted.ragged_value_types, strict=True)
    ]
    return (
        *batch.sparse(sparse),
        batch.dense(dense),
        [rows.values for rows in ragged],
        [features.splits_of(rows.lengths) for rows in ragged],
    )


def _read_examples(
    batch: _Batch, keys: Sequence[Sequence[str]], defaults: Arrays, attrs: Any
) -> tuple[Arrays, ...]:
    records = [example.features.feature for example in batch.parse(Example)]
    return _read_records(batch, records, keys, defaults, _Wanted.of(attrs))


@shape_rule("ParseExampleV2")
def _example_shape(
    serialized: Spec, names: Spec, *inputs: Any, **attrs: Any
) -> tuple[Shapes, ...]:
    *keys, defaults = inputs
    batch = parsed_shapes.batch_of(serialized, names)
    return _record_shapes(batch, keys, defaults, attrs["num_sparse"], _Wanted.of(attrs))


@kernel("ParseExampleV2")
def _example(
    serialized: Array, names: Array, *inputs: Any, **attrs: Any
) -> tuple[Arrays, ...]:
    *keys, defaults = inputs
    batch = _Batch(serialized, names)
    *rest, splits = _read_examples(batch, list(map(_keys, keys)), defaults, attrs)
    return *rest, [each[:0] for each in splits] if batch.is_scalar else splits


@shape_rule("ParseExample")
def _first_version_shape(
    serialized: Spec, names: Spec, *inputs: list[Spec], **attrs: Any
) -> tuple[Shapes, ...]:
    sparse_keys, dense_keys, defaults = inputs
    for key in (*sparse_keys, *dense_keys):
        key.with_rank(0)
    parsed_shapes.batch_of(serialized, names)
    batch, keys = serialized.with_rank(1), (sparse_keys, dense_keys, ())
    return _record_shapes(batch, keys, defaults, len(keys[0]), _Wanted.of(attrs))[:4]


@kernel("ParseExample")
def _first_version(
    serialized: Array, names: Array, *inputs: Arrays, **attrs: Any
) -> tuple[Arrays, ...]:
    sparse_keys, dense_keys, defaults = inputs
    keys = _keys(sparse_keys), _keys(dense_keys), ()
    return _read_examples(_Batch(serialized, names), keys, defaults, attrs)[:4]


@shape_rule("ParseSingleExample")
def _single_shape(
    serialized: Spec, dense_defaults: list[Spec], **attrs: Any
) -> tuple[Shapes, ...]:
    keys, wanted = (attrs["sparse_keys"], attrs["dense_keys"], ()), _Wanted.of(attrs)
    batch = serialized.with_rank(0)
    return _record_shapes(batch, keys, dense_defaults, attrs["num_sparse"], wanted)[:4]


@kernel("ParseSingleExample")
def _single(
    serialized: Array, dense_defaults: Arrays, **attrs: Any
) -> tuple[Arrays, ...]:
    keys = attrs["sparse_keys"], attrs["dense_keys"], ()
    return _read_examples(_Batch(serialized), keys, dense_defaults, attrs)[:4]


@shape_rule("ParseSequenceExampleV2")
def _sequence_shape(
    serialized: Spec, debug_name: Spec, *inputs: Any, **attrs: Any
) -> tuple[Shapes, ...]:
    *keys, may_lack, defaults = inputs
    batch = parsed_shapes.batch_of(serialized, debug_name)
    context, lists = _Wanted.of(attrs, "context_"), _Wanted.of(attrs, "feature_list_")
    sparse, dense = attrs["Nfeature_list_sparse"], attrs["Nfeature_list_dense"]
    lists.check(keys[3:], sparse, attrs["feature_list_dense_types"])
    require_as_many(shapes=lists.dense_shapes, attr=dense, assumed_empty=may_lack)
    require(
        all(map(shapes.is_known, lists.dense_shapes)),
        f"feature_list_dense_shapes must be fully known, got {lists.dense_shapes}",
    )
    ragged = len(lists.ragged_value_types)
    return (
        *_record_shapes(batch, keys, defaults, attrs["Ncontext_sparse"], context),
        *parsed_shapes.sparse(batch, sparse, axes=2),
        [
            None if batch is None else (*batch, None, *(step or ()))
            for step in lists.dense_shapes
        ],
        [batch] * dense,
        [(None,)] * ragged,
        parsed_shapes.splits(batch, ragged),
        [(None,)] * ragged,
    )


@kernel("ParseSequenceExampleV2")
def _sequence(
    serialized: Array, debug_name: Array, *inputs: Any, **attrs: Any
) -> tuple[Arrays, ...]:
    *names, may_lack, defaults = inputs
    batch, keys = _Batch(serialized, debug_name), list(map(_keys, names))
    records = batch.parse(SequenceExample)
    contexts = [record.context.feature for record in records]
    lists = [record.feature_lists.feature_list for record in records]
    wanted = _Wanted.of(attrs, "feature_list_")
    sparse = [
        features.sparse(*batch.steps(lists, key, dtype))
        for key, dtype in zip(keys[3], wanted.sparse_types, strict=True)
    ]
    described = keys[4], attrs["feature_list_dense_types"], may_lack.flat
    dense = [batch.steps(lists, *each) for each in zip(*described, strict=True)]
    ragged = [
        batch.steps(lists, key, dtype)
        for key, dtype in zip(keys[5], wanted.ragged_value_types, strict=True)
    ]
    return (
        *_read_records(batch, contexts, keys, defaults, _Wanted.of(attrs, "context_")),
        *batch.sparse(sparse),
        batch.dense(list(map(_padded_steps, dense, wanted.dense_shapes))),
        batch.dense([counts for _, counts in dense]),
        [rows.values for rows, _ in ragged],
        [features.splits_of(counts) for _, counts in ragged],
        [features.splits_of(rows.lengths) for rows, _ in ragged],
    )


def _padded_steps(steps: tuple[FeatureRows, Array], shape: Shape) -> Array:
    (rows, counts), sizes = steps, cast(tuple[int, ...], shape)
    if (is_wrong := rows.lengths != math.prod(sizes)).any():
        rows.refuse(is_wrong, str(math.prod(sizes)))
    blank = np.array(b"" if rows.values.dtype == object else 0, rows.values.dtype)
    return features.padded(rows.values, counts, sizes, blank)
