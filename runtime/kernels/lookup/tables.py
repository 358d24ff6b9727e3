"""Making, filling and reading lookup tables.

What a graph knows of a table is its handle's `element`: the Spec of a value, whose own
`element` is that of a key.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opwright import Context, InvalidArgumentError, OpError, Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient, stops_gradient, unbox
from opwright.runtime.kernels.lookup import _text_files as text_files
from opwright.runtime.kernels.lookup._buckets import BucketTable
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import errors_in, require
from opwright.runtime.values.tables import FixedTable, Sizes, Table

_PLAIN = {
    "HashTableV2": FixedTable,
    "MutableHashTableV2": Table,
    "MutableHashTableOfTensorsV2": Table,
    "AnonymousHashTable": FixedTable,
    "AnonymousMutableHashTable": Table,
    "AnonymousMutableHashTableOfTensors": Table,
}
_DENSE = ("MutableDenseHashTableV2", "AnonymousMutableDenseHashTable")
_WRITERS = ("InitializeTableV2", "LookupTableInsertV2", "LookupTableImportV2")

no_gradient(*_PLAIN, *_WRITERS, *_DENSE)
no_gradient("InitializeTableFromTextFileV2", "LookupTableRemoveV2")
stops_gradient("LookupTableFindV2", "LookupTableExportV2", "LookupTableSizeV2")


def _handle_spec(key: Spec, attrs: dict[str, Any]) -> Spec:
    shape = attrs.get("value_shape", ())
    require(
        shapes.is_known(shape),
        f"value_shape must be fully known, got {shapes.show(shape)}",
    )
    require(
        key.dtype not in (dtypes.variant, dtypes.resource),
        f"keys must be numbers or strings, got {dtypes.name_of(key.dtype)}",
    )
    return Spec(dtypes.resource, (), Spec(attrs["value_dtype"], shape, key))


@shape_rule(*_PLAIN)
def _plain_shape(**attrs: Any) -> Spec:
    return _handle_spec(Spec(attrs["key_dtype"], ()), attrs)


@shape_rule(*_DENSE)
def _dense_shape(empty_key: Spec, deleted_key: Spec, **attrs: Any) -> Spec:
    count, load = attrs["initial_num_buckets"], attrs["max_load_factor"]
    require(
        count >= 4 and count.bit_count() == 1,
        f"initial_num_buckets must be a power of 2 and at least 4, got {count}",
    )
    require(0 < load < 1, f"max_load_factor must be between 0 and 1, got {load}")
    require(
        len(attrs["value_shape"] or ()) <= 1,
        f"value_shape must have rank 1 or less, got {attrs['value_shape']}",
    )
    require(
        empty_key.dtype is dtypes.string or dtypes.is_integer(empty_key.dtype),
        f"keys must be integers or strings, got {dtypes.name_of(empty_key.dtype)}",
    )
    empty_key.with_rank_at_most(1)
    if empty_key.size == 0:
        empty_key.refuse("not be empty")
    key = Spec(empty_key.dtype, shapes.same_shape(empty_key, deleted_key))
    return _handle_spec(key, attrs)


def _shared(make: Callable[[str], Table], context: Context, **attrs: Any) -> Array:
    if "shared_name" not in attrs:  # an anonymous op makes a new table in each run
        return object_array([make(context.node or "unnamed")], ())
    name = attrs["shared_name"] or (attrs["use_node_name_sharing"] and context.node)
    new = make(name or context.node or "unnamed")
    table = context.resource(attrs["container"], name or "", lambda: new)
    require(
        type(table) is type(new) and _layout(table) == _layout(new),
        f"{table!r} already has this name, and is of another kind, dtype or shape",
    )
    return object_array([table], ())


def _layout(table: Table) -> tuple[DType, Sizes, DType, Sizes]:
    return table.key_dtype, table.key_shape, table.value_dtype, table.value_shape


def _plain(kind: type[Table], /, *, context: Context, **attrs: Any) -> Array:
    layout = attrs["key_dtype"], attrs["value_dtype"], (), attrs.get("value_shape", ())
    return _shared(lambda name: kind(name, *layout), context, **attrs)


for _op, _kind in _PLAIN.items():
    kernel(_op)(partial(_plain, _kind))


@kernel(*_DENSE)
def _dense(
    empty_key: Array, deleted_key: Array, *, context: Context, **attrs: Any
) -> Array:
    make = partial(
        BucketTable,
        reserved=np.stack([empty_key, deleted_key]),
        value_dtype=attrs["value_dtype"],
        value_shape=attrs["value_shape"],
        bucket_count=attrs["initial_num_buckets"],
        max_load=attrs["max_load_factor"],
    )
    return _shared(make, context, **attrs)


def _require_dtype(part: str, held: DType, given: DType | None) -> None:
    if given not in (held, None):
        raise InvalidArgumentError(
            f"the table's {part} are {dtypes.name_of(held)}, "
            f"got {dtypes.name_of(given)}"
        )


def _declared(
    handle: Spec, keys: DType | None = None, values: DType | None = None
) -> tuple[Shape, Shape]:
    """The shapes of a key and a value, as far as a graph knows them."""
    handle.with_rank(0)
    value = handle.element
    if value is None or value.element is None:
        return None, None
    _require_dtype("keys", value.element.dtype, keys)
    _require_dtype("values", value.dtype, values)
    return value.element.shape, value.shape


def _table(
    handle: Array, keys: DType | None = None, values: DType | None = None
) -> Table:
    table = unbox(handle, Table, "a table")
    _require_dtype("keys", table.key_dtype, keys)
    _require_dtype("values", table.value_dtype, values)
    return table


@shape_rule(*_WRITERS)
def _write_shape(table_handle: Spec, keys: Spec, values: Spec) -> None:
    _declared(table_handle, keys.dtype, values.dtype)


@kernel("InitializeTableV2")
def _initialize(
    table_handle: Array, keys: Array, values: Array, *, Tkey: DType, Tval: DType
) -> None:
    unbox(table_handle, FixedTable, "a HashTableV2")
    require(keys.ndim == 1, f"keys must have rank 1, got shape {keys.shape}")
    _table(table_handle, Tkey, Tval).restore(keys, values)


@shape_rule("InitializeTableFromTextFileV2")
def _from_file_shape(table_handle: Spec, filename: Spec, *, delimiter: str) -> None:
    table_handle.with_rank(0)
    filename.with_rank(0)
    require(
        len(delimiter.encode(errors="surrogateescape")) == 1,
        f"delimiter must be one byte, got {delimiter!r}",
    )


@kernel("InitializeTableFromTextFileV2")
def _from_file(
    table_handle: Array,
    filename: Array,
    *,
    key_index: int,
    value_index: int,
    vocab_size: int,
    delimiter: str,
    offset: int,
    context: Context,
) -> None:
    table = unbox(table_handle, FixedTable, "a HashTableV2")
    if table.is_filled:
        return
    path = os.fsdecode(filename.item())
    try:
        contents = context.read_file(path)
    except OpError as error:
        table.failure = str(error)
        raise
    splitting = delimiter.encode(errors="surrogateescape"), offset
    with errors_in(path):
        lines = text_files.lines_of(contents, vocab_size)
        table.restore(
            text_files.column_of(lines, key_index, table.key_dtype, *splitting),
            text_files.column_of(lines, value_index, table.value_dtype, *splitting),
        )


@shape_rule("LookupTableFindV2")
def _find_shape(table_handle: Spec, keys: Spec, default_value: Spec) -> Shape:
    key_shape, value_shape = _declared(table_handle, keys.dtype, default_value.dtype)
    if key_shape is None or value_shape is None:
        return None
    batch = keys.with_rank_at_least(len(key_shape))[: keys.rank - len(key_shape)]
    keys.with_shape((*batch, *key_shape))
    return *batch, *value_shape


@kernel("LookupTableFindV2")
def _find(
    table_handle: Array, keys: Array, default_value: Array, *, Tin: DType, Tout: DType
) -> Array:
    return _table(table_handle, Tin, Tout).find(keys, default_value)


@kernel("LookupTableInsertV2")
def _insert(
    table_handle: Array, keys: Array, values: Array, *, Tin: DType, Tout: DType
) -> None:
    _table(table_handle, Tin, Tout).insert(keys, values)


@kernel("LookupTableImportV2")
def _import(
    table_handle: Array, keys: Array, values: Array, *, Tin: DType, Tout: DType
) -> None:
    _table(table_handle, Tin, Tout).restore(keys, values)


@shape_rule("LookupTableRemoveV2")
def _remove_shape(table_handle: Spec, keys: Spec) -> None:
    _declared(table_handle, keys.dtype)


@kernel("LookupTableRemoveV2")
def _remove(table_handle: Array, keys: Array, *, Tin: DType) -> None:
    _table(table_handle, Tin).remove(keys)


@shape_rule("LookupTableExportV2")
def _export_shape(
    table_handle: Spec, *, Tkeys: DType, Tvalues: DType
) -> tuple[Shape, Shape]:
    _declared(table_handle, Tkeys, Tvalues)
    return None, None  # even the ranks depend on the kind of table


@kernel("LookupTableExportV2")
def _export(
    table_handle: Array, *, Tkeys: DType, Tvalues: DType
) -> tuple[Array, Array]:
    return _table(table_handle, Tkeys, Tvalues).export()


@shape_rule("LookupTableSizeV2")
def _size_shape(table_handle: Spec) -> Shape:
    return table_handle.with_rank(0)


@kernel("LookupTableSizeV2")
def _size(table_handle: Array) -> int:
    return _table(table_handle).size()
