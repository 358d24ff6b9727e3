"""Runs shape rules on a framework's symbolic sizes.

A rule that says `n + 1` then gives that expression. A comparison adds a guard to the
traced program, and `int(n)` specializes it to the present size.
"""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from opwright.runtime.bridges.computation import Computation
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import OpError


class _Size(shapes.SymbolicSize):
    """A framework's symbol with its value in this call, which is called its hint."""

    def __init__(self, symbol: Any, hint: Any) -> None:
        self.symbol, self.hint = symbol, hint

    def __repr__(self) -> str:
        return repr(self.symbol if self.hint is None else self.hint)

    def __hash__(self) -> int:
        return hash(str(self.symbol) if self.hint is None else self.hint)

    def __int__(self) -> int:
        return int(self.symbol)

    def __index__(self) -> int:
        return int(self.symbol)

    def __float__(self) -> float:
        return float(self.symbol)

    def __bool__(self) -> bool:
        return bool(_compute(operator.ne, self, 0))

    def __divmod__(self, other: Any) -> Any:
        return _compute(operator.floordiv, self, other), _compute(
            operator.mod, self, other
        )


def _compute(function: Callable[..., Any], *operands: Any) -> Any:
    if not all(isinstance(x, _Size | numbers.Real) for x in operands):
        return NotImplemented
    plain = [x.item() if isinstance(x, np.generic) else x for x in operands]
    symbols = [x.symbol if isinstance(x, _Size) else x for x in plain]
    hints = [x.hint if isinstance(x, _Size) else x for x in plain]
    hint = None if None in hints else function(*hints)
    if function not in _COMPARISONS:
        return _Size(function(*symbols), hint)
    try:
        return bool(function(*symbols))
    except Exception:
        # JAX has no guards. The rule checks the real sizes again before the kernel.
        if hint is None:
            raise
        return hint


_COMPARISONS = [getattr(operator, x) for x in ("eq", "ne", "lt", "le", "gt", "ge")]
_BINARY = [
    getattr(operator, x)
    for x in ("add", "sub", "mul", "floordiv", "mod", "truediv", "pow")
]
_UNARY = [operator.neg, operator.abs, math.ceil, math.floor]

for _function in (*_COMPARISONS, *_BINARY, *_UNARY):
    setattr(
        _Size, f"__{_function.__name__}__", lambda *xs, f=_function: _compute(f, *xs)
    )
for _function in _BINARY:
    setattr(
        _Size, f"__r{_function.__name__}__", lambda x, y, f=_function: _compute(f, y, x)
    )


def output_shapes(
    computation: Computation,
    inputs: Sequence[Sequence[Any]],
    hint: Callable[[Any], int | None],
) -> list[Any]:
    """Returns the outputs' shapes, with None for each size that depends on values.

    A size among `inputs` is an int or a symbol, and `hint` gives a symbol's value.
    """
    if computation.has_shapes:
        return computation.shapes
    if len(computation.shaped_like) == len(computation.shapes):
        pairs = zip(computation.shapes, computation.shaped_like, strict=True)
        return [shape if place < 0 else inputs[place] for shape, place in pairs]

    def infer(convert: Callable[[Any], Any]) -> list[Any]:
        given = [
            tuple(size if type(size) is int else convert(size) for size in shape)
            for shape in inputs[: len(computation.inputs)]
        ]
        _, _, outputs = computation.copy_graph(given)
        return [y.shape for y in outputs]

    symbolic: list[Any] = [None] * len(computation.shapes)
    with suppress(OpError):  # the rule is wrong for these sizes, or needs real ints
        symbolic = infer(lambda size: _Size(size, hint(size)))
    found = list(map(shapes.merge, symbolic, computation.shapes))
    if _count_unknown(infer(hint)) < _count_unknown(found):
        found = infer(lambda size: hint(size) and _specialized(size))
    return [
        shape and [x.symbol if isinstance(x, _Size) else x for x in shape]
        for shape in found
    ]


def _count_unknown(found: Sequence[Any]) -> int:
    return sum(shapes.MAX_RANK + 1 if x is None else x.count(None) for x in found)


def _specialized(size: Any) -> int | None:
    try:
        return int(size)
    except Exception:  # JAX cannot fix a symbol to a value
        return None
