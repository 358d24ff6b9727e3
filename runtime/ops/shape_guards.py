"""Lets a built-in shape rule accept new sizes without running again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from opwright.runtime.jit.evaluators import Evaluator, evaluator
from opwright.runtime.jit.sizes import Symbols, Unsupported
from opwright.runtime.ops.layout import Layout
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Spec

# Tracing a rule takes as long as many runs of it, so it is done only for a call that
# keeps meeting new shapes: at these numbers of them.
_TRACED_AT = {4, 6, 8, 12, 16, 32, 64, 128}


class ShapeGuards:
    """The conditions on the inputs' sizes under which a rule is known to pass."""

    def __init__(self) -> None:
        self._misses = 0
        # With each evaluator, the inputs whose values the rule read, and those values.
        self._known: list[tuple[Evaluator, dict[int, bytes]]] = []

    def admit(self, arrays: Sequence[Array], sizes: Sequence[Sequence[int]]) -> bool:
        """Whether the rule would accept `arrays`, whose shapes are `sizes`."""
        for evaluate, values in self._known:
            if evaluate(sizes) is not None and (
                not values or all(arrays[i].tobytes() == x for i, x in values.items())
            ):
                return True
        return False

    def learn(
        self,
        infer: Callable[[Sequence[Spec]], list[Spec]],
        inputs: Layout,
        arrays: Sequence[Array],
        peeked: Sequence[int],
    ) -> None:
        """May trace the rule, which has just accepted `arrays` and read `peeked`."""
        self._misses += 1
        if self._misses not in _TRACED_AT:
            return
        symbols, values = Symbols(may_specialize=False), {}
        sizes = [
            symbols.take(x.shape, [index not in peeked] * x.ndim)
            for index, x in enumerate(arrays)
        ]

        def peek(index: int) -> Array:
            values[index] = arrays[index].tobytes()
            return read_only(arrays[index])

        specs = [
            Spec(dtype, sizes[i], None, inputs.names[i], functools.partial(peek, i))
            for i, dtype in enumerate(inputs.dtypes)
        ]
        try:
            for spec in infer(specs):
                if shapes.is_known(spec.shape):
                    require_fits(spec.dims, spec.dtype)
        except (Unsupported, OpError):  # the rule needs real ints
            return
        self._known.append((evaluator(symbols, ()), values))
