"""Output shapes from symbolic sizes, which a shape rule cannot compute with.

The rule is tried with several values of each symbol. Where an output's size always is
that value, it is the symbol. Any other dependence fixes the symbol to its present
value, so that the framework traces again for another one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from opwright.runtime.bridges.computation import Computation
from opwright.runtime.values.errors import OpError
from opwright.runtime.values.shapes import Shape

_PROBES = (
    2,
    1_000_003,
)  # beside the next value; a bound such as min(n, 100) lies between


def output_shapes(
    computation: Computation,
    inputs: Sequence[Sequence[Any]],
    hint: Callable[[Any], int | None],
) -> list[Any]:
    """The outputs' shapes, with None for what depends on values.

    A size among `inputs` is an int or a symbol. `hint` gives a symbol's present value,
    and `int` and `==` tell the framework what was assumed of it.
    """
    if computation.has_shapes:
        return computation.shapes
    if likes := computation.shaped_like:
        known = [
            computation.shapes[i] if p < 0 else inputs[p] for i, p in enumerate(likes)
        ]
        return known + computation.shapes[len(likes) :]
    symbols: dict[int | None, list[Any]] = {}
    for size in (size for shape in inputs for size in shape if type(size) is not int):
        symbols.setdefault(hint(size), []).append(size)

    def infer(old: int | None, new: int | None) -> list[Shape]:
        def value(size: Any) -> int | None:
            return (
                size if type(size) is int else new if hint(size) == old else hint(size)
            )

        return computation.resized(tuple(tuple(map(value, x)) for x in inputs)).shapes

    present = infer(None, None)
    found: list[Any] = [shape and list(shape) for shape in present]
    for value, (symbol, *others) in symbols.items():
        if value is None:
            continue
        places = _followers(present, value, infer)
        if places is None or not all(bool(other == symbol) for other in others):
            for each in (symbol, *others):
                int(each)
        else:
            for output, axis in places:
                found[output][axis] = symbol
    return found


def _followers(
    present: Sequence[Shape], value: int, infer: Callable[[int, int], list[Shape]]
) -> list[tuple[int, int]] | None:
    """The outputs and axes whose size is the symbol; None if others depend on it."""
    places = None
    for probe in {value + 1, *_PROBES} - {value}:
        try:
            probed = infer(value, probe)
        except OpError:
            return None
        changed = []
        for output, (old, new) in enumerate(zip(present, probed, strict=True)):
            if len(old or ()) != len(new or ()):
                return None
            for axis, pair in enumerate(zip(old or (), new or (), strict=True)):
                if pair == (value, probe):
                    changed.append((output, axis))
                elif pair[0] != pair[1]:
                    return None
        if places not in (None, changed):
            return None
        places = changed
    return places
