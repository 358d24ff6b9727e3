"""Which op each of an operand's operators and methods stands for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar, cast

import numpy as np

from opwright.runtime.building.applying import as_output, builtin
from opwright.runtime.graph import recording
from opwright.runtime.graph.functions import spec_of
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.graph.operation import scope_of
from opwright.runtime.graph.scope import Scope, plain
from opwright.runtime.values import dtypes
from opwright.runtime.values.cells import Cell
from opwright.runtime.values.errors import InvalidArgumentError, require
from opwright.runtime.values.literals import SEQUENCES
from opwright.runtime.values.shapes import Spec

T = TypeVar("T")

_OPS = {
    "add": "AddV2",
    "sub": "Sub",
    "mul": "Mul",
    "truediv": "RealDiv",
    "floordiv": "FloorDiv",
    "mod": "FloorMod",
    "pow": "Pow",
    "neg": "Neg",
    "abs": "Abs",
    "lt": "Less",
    "le": "LessEqual",
    "gt": "Greater",
    "ge": "GreaterEqual",
    "and": "BitwiseAnd",
    "or": "BitwiseOr",
    "xor": "BitwiseXor",
    "invert": "Invert",
    "lshift": "LeftShift",
    "rshift": "RightShift",
}
_OPS_FOR_DTYPE = {
    ("and", np.bool_): "LogicalAnd",
    ("or", np.bool_): "LogicalOr",
    ("xor", np.bool_): "NotEqual",
    ("invert", np.bool_): "LogicalNot",
    ("add", dtypes.string): "Add",
}


def apply_operator(
    symbol: str, own: Output[Any], operands: tuple[Any, ...]
) -> Output[Any]:
    """Applies the operator called `symbol`; `own` is the operand that Python asked."""
    scope = scope_for(own, *operands)
    if any(map(_is_handle, operands)):
        operands = tuple(value_of(scope, x, operands) for x in operands)
        own = next(x for x in operands if isinstance(x, Operand)).asOutput()
    dtype = own.dtype
    if symbol == "matmul":
        return _matmul(scope, *(as_output(scope, x, dtype) for x in operands))
    if symbol == "truediv" and dtypes.is_integer(dtype):
        raise InvalidArgumentError(
            f"/ would truncate {dtypes.name_of(dtype)} operands; "
            "use //, or Cast them to a floating dtype"
        )
    if symbol == "abs" and dtypes.is_complex(dtype):
        return builtin(scope, "ComplexAbs", own, Tout=np.finfo(dtype).dtype)
    return builtin(scope, _OPS_FOR_DTYPE.get((symbol, dtype), _OPS[symbol]), *operands)


def transposed(x: Output[Any]) -> Output[Any]:
    """`x.T`."""
    x = value_of(scope := scope_for(x), x)
    if x.shape is None:
        order: Any = builtin(scope, "Range", builtin(scope, "Rank", x) - 1, -1, -1)
    else:
        order = list(reversed(range(len(x.shape))))
    return builtin(scope, "Transpose", x, order)


def reshaped(x: Output[Any], given: tuple[Any, ...]) -> Output[Any]:
    """`x.reshape(*given)`, with the sizes one by one or together."""
    require(given, "reshape takes the new sizes, such as (2, -1)")
    first = given[0]
    is_whole = isinstance(first, SEQUENCES) or getattr(first, "shape", ()) != ()
    shape = first if is_whole and len(given) == 1 else given
    scope = scope_for(x, *(shape if isinstance(shape, SEQUENCES) else [shape]))
    return builtin(scope, "Reshape", value_of(scope, x), shape)


def converted(x: Output[Any], dtype: Any) -> Output[Any]:
    """`x.astype(dtype)`."""
    x = value_of(scope := scope_for(x), x)
    is_same = dtypes.as_dtype(dtype) is x.dtype
    return x if is_same else builtin(scope, "Cast", x, DstT=dtype)


def value_of(scope: Scope, x: T, beside: Iterable[Any] = ()) -> T | Output[Any]:
    """What a variable's handle holds now; anything else as it is.

    If the handle does not tell the dtype, that is taken from an operand `beside` it.
    """
    if not _is_handle(x):
        return x
    handle = cast(Operand[Any], x).asOutput()
    if handle.op().graph is None:
        held = handle.numpy().item()
        known = [held.spec] if isinstance(held, Cell) else []
    else:
        others = (y for y in beside if isinstance(y, Operand) and not _is_handle(y))
        known = [Spec(y.dtype, None) for y in others]
        known = [element] if (element := spec_of(handle).element) else known
    if not known:
        raise InvalidArgumentError(
            f"{handle.name} is a resource, and not known to be a variable; if it is "
            "one, read it with ReadVariableOp"
        )
    return builtin(scope, "ReadVariableOp", handle, dtype=known[0].dtype)


def _is_handle(x: object) -> bool:
    return isinstance(x, Operand) and x.dtype is dtypes.resource and not x.shape


def scope_for(own: Output[Any], *others: Any) -> Scope:
    """The scope of the first operand that is in a graph, else that of `own`."""
    for x in (own, *others):
        if isinstance(x, Operand) and x.op().graph is not None:
            own = x.asOutput()
            break
    scope = scope_of(own.op())
    body = recording.operator_scope.get()
    return body if body and body.graph is scope.graph else plain(scope)


def _matmul(scope: Scope, left: Output[Any], right: Output[Any]) -> Output[Any]:
    """As in NumPy, a vector is a row on the left and a column on the right."""
    ranks = [None if x.shape is None else len(x.shape) for x in (left, right)]
    added = []
    if ranks[0] == 1:
        left = builtin(scope, "ExpandDims", left, 0)
        added.append(-2)
    if ranks[1] == 1:
        right = builtin(scope, "ExpandDims", right, 1)
        added.append(-1)
    op = "MatMul" if set(ranks) <= {1, 2} else "BatchMatMulV2"
    product = builtin(scope, op, left, right)
    return builtin(scope, "Squeeze", product, squeeze_dims=added) if added else product
