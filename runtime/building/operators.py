"""Which op each Python operator stands for."""

from __future__ import annotations

from typing import Any

import numpy as np

from opwright.runtime.building.applying import as_output, builtin
from opwright.runtime.graph import recording
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import scope_of
from opwright.runtime.graph.scope import Scope, plain
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import InvalidArgumentError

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
    scope, dtype = scope_for(own, *operands), own.dtype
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


def scope_for(own: Output[Any], *others: Any) -> Scope:
    """The scope of the first operand that is in a graph, else that of `own`."""
    operations = (x.op() for x in (own, *others) if hasattr(x, "asOutput"))
    scope = scope_of(next((o for o in operations if o.graph is not None), own.op()))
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
