"""Matches the arguments of `create` to an op's signature, and infers attrs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.ops import attrs as attr_values
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.op_type import OpType, is_wrapper
from opwright.runtime.ops.signature import Arg, Attr, TensorDefault
from opwright.runtime.values import dtypes, literals
from opwright.runtime.values.dtypes import DType
from opwright.runtime.values.errors import InvalidArgumentError, OpError
from opwright.runtime.values.literals import Literal, TypedArray


class OperandList(NamedTuple):
    """A list with operands in it, which Pack will make into one tensor."""

    rows: Sequence[Any]
    dtype: DType


Argument: TypeAlias = Output[Any] | TypedArray | OperandList

_READ_IT = "For a variable's value, pass handle[...] or what ReadVariableOp gives"


class _Slot:
    """One input tensor, whose dtype may not be decided yet."""

    __slots__ = ("name", "value", "is_default")

    def __init__(self, name: str, given: Any) -> None:
        self.name = name
        self.is_default = False
        try:
            self.value = read(given)
        except OpError as error:
            raise error.within(f"input {name}") from None


def read(given: Any) -> Argument | Literal:
    """Reads an argument as an operand, an array, a literal or a list of operands."""
    if isinstance(given, Operand):
        return given.asOutput()
    for leaf in literals.leaves(given):
        if isinstance(leaf, Operand):
            return OperandList(given, leaf.dtype)
        if is_wrapper(leaf):
            raise InvalidArgumentError(
                f"got {leaf!r}, which is not one tensor; pass one of its outputs"
            )
    return literals.read(given)


def bind(
    op_type: OpType, inputs: Sequence[Any], given_attrs: Mapping[str, Any]
) -> tuple[Call, list[Argument]]:
    """The call that these arguments make, and its input tensors, flat."""
    signature = op_type.signature
    attrs = dict(given_attrs)
    slots: list[_Slot] = []
    # Tensors that must have one dtype: by type attr, and position if it is a list.
    sharing: dict[tuple[str, int | None], list[_Slot]] = {}
    lengths: dict[str, tuple[str, int]] = {}
    for arg, given in zip(signature.inputs, inputs, strict=True):
        if is_default := given is None and arg.default is not None:
            given = default_of(arg)
        if arg.optional:
            attrs[arg.presence_attr] = int(given is not None)
            if given is None:
                continue
        members = _members(arg, given, signature.attrs)
        slots += members
        for member in members if is_default else ():
            member.is_default = True
        if length_attr := arg.number_attr or arg.type_list_attr:
            _check_length(arg, len(members), signature.attrs[length_attr], lengths)
            attrs[length_attr] = len(members) if arg.number_attr else []
        if arg.dtype:
            _convert(members, dtypes.named(arg.dtype), None)
        elif arg.type_attr:
            sharing.setdefault((arg.type_attr, None), []).extend(members)
        elif arg.type_list_attr:
            for position, member in enumerate(members):
                sharing.setdefault((arg.type_list_attr, position), []).append(member)
    for (name, place), members in sharing.items():
        if place is None:
            attrs[name] = _unify(
                members, signature.attrs[name], attrs.get(name), op_type
            )
        else:
            attrs[name].append(_unify(members, signature.attrs[name], None, op_type))
    tensors: list[Any] = [slot.value for slot in slots]
    return call_with(op_type, attrs), tensors


def default_of(arg: Arg) -> Any:
    """An input's default as Python numbers, which take the dtype of the others."""
    if not isinstance(arg.default, TensorDefault):
        return arg.default
    return attr_values.normalize(Attr(arg.name, "tensor"), arg.default).tolist()


def call_with(op_type: OpType, attrs: Mapping[str, Any]) -> Call:
    """The call of `op_type` with `attrs`, whose checks are made only once."""
    key = attrs_key(attrs)
    call = op_type.calls.get(key)
    if call is None:
        if op_type.original is not op_type:  # only the function knows its enums
            declared = op_type.original.signature.attrs
            attrs = {
                k: attr_values.by_name(declared.get(k), v) for k, v in attrs.items()
            }
        call = Call(op_type, attr_values.resolve(op_type.signature, attrs))
        if key is not None:
            op_type.calls.put(key, call)
    return call


_SIMPLE = frozenset((bool, int, float, str, bytes, type, type(None)))


def attrs_key(attrs: Mapping[str, Any]) -> Hashable:
    """A key that tells 1 from 1.0 and True; None if a value is mutable or large."""
    key: list[Any] = []
    for name, value in attrs.items():
        kind = type(value)
        if kind is list or kind is tuple:
            kinds = tuple(map(type, value))
            if not _SIMPLE.issuperset(kinds):
                return None
            key += name, kinds, repr(value) if float in kinds else tuple(value)
        elif kind in _SIMPLE:
            key += name, kind, repr(value) if kind is float else value
        else:
            return None
    return tuple(key)


def literal_key(given: Any) -> str | None:
    """A key for a Python number or a short list of integers; None for all else."""
    kind = type(given)
    if kind is list or kind is tuple:
        is_short = len(given) <= 8 and all(map(_is_machine_integer, given))
        return repr(given) if is_short else None
    is_number = kind is float or kind is bool or _is_machine_integer(given)
    return repr(given) if is_number else None


def _is_machine_integer(given: Any) -> bool:
    return type(given) is int and given.bit_length() <= 64


def _members(arg: Arg, given: Any, attrs: Mapping[str, Attr]) -> list[_Slot]:
    if not arg.is_list:
        return [_Slot(arg.name, given)]
    is_one_tensor = isinstance(given, Operand | np.ndarray | str | bytes)
    if is_one_tensor or not isinstance(given, Iterable):
        # `opwright diff` counts a change from a tensor to a list of one as compatible.
        default = attrs[arg.number_attr or arg.type_list_attr or ""].default
        if (len(default) if isinstance(default, Sequence) else default) == 1:
            return [_Slot(arg.name, given)]
        raise InvalidArgumentError(
            f"input {arg.name}: got one {type(given).__name__}; "
            "it must be a list of tensors"
        )
    return [_Slot(f"{arg.name}[{i}]", item) for i, item in enumerate(given)]


def _check_length(
    arg: Arg, length: int, attr: Attr, lengths: dict[str, tuple[str, int]]
) -> None:
    first_name, first_length = lengths.setdefault(attr.name, (arg.name, length))
    if length != first_length:
        raise InvalidArgumentError(
            f"input {arg.name}: got {length} tensors; it must have as many as "
            f"{first_name}, which has {first_length}"
        )
    if length < (attr.minimum or 0):
        raise InvalidArgumentError(
            f"input {arg.name}: got {length} tensors; it needs at least {attr.minimum}"
        )


def _unify(slots: list[_Slot], attr: Attr, requested: Any, op_type: OpType) -> DType:
    """Infers the dtype of a type attr from its inputs `slots`, and converts them."""
    leader = next((s for s in slots if not isinstance(s.value, Literal)), None)
    try:
        if requested is not None:
            dtype, leader = dtypes.as_dtype(requested), None
        elif leader is not None and not isinstance(leader.value, Literal):
            dtype = leader.value.dtype
        else:
            loose = [s.value for s in slots if isinstance(s.value, Literal)]
            default = attr.default if isinstance(attr.default, str) else None
            if loose and not default and all(slot.is_default for slot in slots):
                dtype = attr_values.numpy_dtype(loose, attr.allowed)  # keeps every bit
            else:
                dtype = literals.choose_dtype(
                    loose, attr.allowed, default, op_type.interfaces.exact_literals
                )
        if attr.allowed:
            attr_values.require_allowed_dtype(dtypes.name_of(dtype), attr.allowed)
    except OpError as error:
        place = f"input {(leader or slots[0]).name}" if slots else f"attr {attr.name}"
        if leader and _is_handle(leader):
            raise InvalidArgumentError(f"{place}: {error}. {_READ_IT}") from None
        raise error.within(place) from None
    _convert(slots, dtype, leader)
    return dtype


def _convert(slots: list[_Slot], dtype: DType, leader: _Slot | None) -> None:
    for slot in slots:
        if isinstance(slot.value, Literal):
            try:
                slot.value = TypedArray(slot.value.as_dtype(dtype), dtype)
            except OpError as error:
                raise error.within(f"input {slot.name}") from None
        elif slot.value.dtype is not dtype:
            wanted = dtypes.name_of(dtype)
            reason = f" like {leader.name}" if leader else ""
            advice = f"Convert it with Cast(scope, ..., DstT=ow.{wanted})"
            if _is_handle(slot) or (leader and _is_handle(leader)):
                advice = _READ_IT
            elif dtype is dtypes.resource:
                advice = "Pass the handle itself"
            raise InvalidArgumentError(
                f"input {slot.name}: got {dtypes.name_of(slot.value.dtype)}; it must "
                f"be {wanted}{reason}. {advice}"
            )


def _is_handle(slot: _Slot) -> bool:
    return not isinstance(slot.value, Literal) and slot.value.dtype is dtypes.resource
