"""Finds the allowed dtypes for which Numba cannot compile a kernel."""

from __future__ import annotations

import inspect
import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Final, NamedTuple

import numpy as np

from opwright.codegen.check.examples import Application
from opwright.codegen.findings import Finding, Rule
from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.parameters import is_inferred, is_optional
from opwright.opdefs.schema.dtypes import NAMES, UNSUPPORTED
from opwright.runtime.building.wrappers import build
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.op_type import op_type_of
from opwright.runtime.ops.signature import parameter_name
from opwright.runtime.testing.op import sample_of
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError

_NEVER_COMPILED: Final = ("float16", "bfloat16", "string")
_COMPUTABLE: Final = [
    n for n in NAMES if n not in (*UNSUPPORTED, "variant", "resource")
]
_SHAPES: Final = ((2,), (2, 2), (2, 2, 2), (2, 2, 2, 2), ())
_PLAIN_VALUES: Final = {
    **dict.fromkeys(("float", "double", "complex"), 1.0),
    **{"int": 1, "bool": False, "string": ""},
}


class _Trial(NamedTuple):
    """A call, with the arrays of each input or None, and the name of each dtype."""

    inputs: Sequence[Sequence[Array] | None]
    attrs: Mapping[str, Any]
    dtypes: Mapping[str, str]


def refused_dtypes(
    op: Definition, wrapper: Any, shown: Sequence[Application]
) -> Iterator[Finding]:
    """Reruns a call from the examples (`shown`) with each allowed dtype in turn."""
    implementation = op_type_of(wrapper).implementation
    kernels = [
        each.functions["kernel"]
        for each in (implementation, *implementation.by_dtype.values())
        if "kernel" in each.functions and not each.is_builtin
    ]
    if not kernels or "numba" not in sys.modules:
        return
    trials = list(_trials_from(op, wrapper, shown))
    if not trials and any(map(_uses_numba, kernels)) and not op.is_stateful:
        trials = [_plain_trial(op, shape) for shape in _SHAPES]
    outcomes = ((trial, _failure(op, wrapper, trial)) for trial in trials)
    working = next((trial for trial, error in outcomes if error is None), None)
    for index, attr in enumerate(op.attrs):
        if attr.kind != "type" or attr.precision_of:
            continue
        # Without a call that works, Numba's error may be about the rank instead.
        suspects = _COMPUTABLE if working else _NEVER_COMPILED
        refused = [
            name
            for name in attr.allowed or NAMES
            if name in suspects
            and any(
                _is_numba_error(_failure(op, wrapper, _with_dtype(trial, attr, name)))
                for trial in ([working] if working else trials)
            )
        ]
        if refused:
            subject = f"{', '.join(refused)}, which attr {attr.name!r} allows"
            yield _finding(op, "attr", index, subject)
    for index, arg in enumerate(() if working else op.inputs):
        failures = (_failure(op, wrapper, trial) for trial in trials)
        if arg.dtype in _NEVER_COMPILED and any(map(_is_numba_error, failures)):
            yield _finding(op, "input_arg", index, f"{arg.dtype} input {arg.name!r}")


def _finding(op: Definition, field: str, index: int, subject: str) -> Finding:
    message = (
        f"Numba cannot compile the kernel of {op.name} for {subject}; convert in the "
        "kernel, give each dtype a kernel that suits it, or change the definition"
    )
    return op.origin.field(field, index).finding(Rule.KERNEL_DTYPE, message)


def _uses_numba(kernel: Any) -> bool:
    neighbours = getattr(inspect.unwrap(kernel), "__globals__", {}).values()
    is_imported = any(each is sys.modules["numba"] for each in neighbours)
    kinds = (type(each).__module__ for each in (kernel, *neighbours))
    return is_imported or any(kind.startswith("numba.") for kind in kinds)


def _is_numba_error(error: BaseException | None) -> bool:
    cause = error.__cause__ if error else None
    frames = traceback.walk_tb(cause.__traceback__ if cause else None)
    return any(f.f_globals.get("__name__", "").startswith("numba.") for f, _ in frames)


def _trials_from(
    op: Definition, wrapper: Any, shown: Sequence[Application]
) -> Iterator[_Trial]:
    original = op_type_of(wrapper).original
    for applied, inputs, attrs in shown:
        if op_type_of(applied).original is not original:
            continue
        with suppress(OpError):  # the example shows an error, or builds a graph
            named = {parameter_name(name): value for name, value in attrs.items()}
            sample = sample_of(wrapper, inputs, named)
            groups = sample.call.inputs.group([each.array for each in sample.inputs])
            types = (a.name for a in op.attrs if a.kind == "type" and not a.is_optional)
            yield _Trial(
                [g if g is None or isinstance(g, list) else [g] for g in groups],
                attrs,
                {name: dtypes.name_of(sample.call.attrs[name]) for name in types},
            )


def _plain_trial(op: Definition, shape: tuple[int, ...]) -> _Trial:
    def value(attr: AttrDef) -> Any:
        item = next(iter(attr.allowed), _PLAIN_VALUES.get(attr.item_kind))
        if attr.is_list:
            return [item] * max(attr.minimum, 1)
        return max(attr.minimum, 1) if attr.kind == "int" and not attr.allowed else item

    def easiest(attr: AttrDef) -> str:
        allowed = attr.allowed or NAMES
        return str(
            next((n for n in ("float64", "float32") if n in allowed), allowed[-1])
        )

    return _Trial(
        [None if is_optional(arg, op) else [np.ones(shape)] for arg in op.inputs],
        {attr.name: value(attr) for attr in op.attrs if not is_optional(attr, op)},
        {attr.name: easiest(attr) for attr in op.attrs if attr.kind == "type"},
    )


def _with_dtype(trial: _Trial, attr: AttrDef, name: str) -> _Trial:
    return trial._replace(dtypes={**trial.dtypes, attr.name: name})


def _failure(op: Definition, wrapper: Any, trial: _Trial) -> Exception | None:
    free = {n: d for n, d in trial.dtypes.items() if not is_inferred(op.attr(n), op)}
    try:
        with warnings.catch_warnings(action="ignore"):
            inputs = [
                _converted(arg, arrays, arg.dtype or trial.dtypes.get(arg.type_attr))
                for arg, arrays in zip(op.inputs, trial.inputs, strict=True)
            ]
            build(wrapper, Scope(), inputs, {**trial.attrs, **free})
    except (OpError, ValueError, TypeError) as error:  # the last two from converting
        return error
    return None


def _converted(arg: ArgDef, arrays: Sequence[Array] | None, dtype: str | None) -> Any:
    def convert(array: Array) -> Array:
        if dtype == "string":
            return array if array.dtype.kind == "O" else array.astype(bytes)
        # A negative size must not turn into a huge one.
        array = abs(array) if dtype and dtype.startswith("uint") else array
        return array.astype(dtypes.named(dtype)) if dtype else array

    if arrays is None:
        return None
    return list(map(convert, arrays)) if arg.is_list else convert(arrays[0])
