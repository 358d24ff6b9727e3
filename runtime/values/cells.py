"""The storage of a variable."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import unchanging
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import FailedPreconditionError
from opwright.runtime.values.shapes import Shape, Spec
from opwright.runtime.values.weak import WeakIdentityMap


class Cell(Boxed):
    """A variable. Its array is replaced, never changed, so a read needs no copy.

    A resource tensor holds one, and a tensor that is a reference is one.
    """

    tensor_dtype = dtypes.resource

    def __init__(self, name: str, spec: Spec, value: Array | None = None) -> None:
        self.name = name
        self.spec = spec
        self.value = None if value is None else unchanging(value)
        """None until it is assigned; another object after each write."""
        self.watchers: WeakIdentityMap[Any, None] = WeakIdentityMap()
        """Caches of what was computed from the value. A write calls `invalidate`."""
        self._updating = threading.Lock()

    def __repr__(self) -> str:
        return f"<variable {self.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Cell, (self.name, self.spec, self.value)

    @property
    def shape(self) -> Shape:
        """The shape of the value or, until there is one, the declared shape."""
        return self.spec.shape if self.value is None else self.value.shape

    def read(self) -> Array:
        """The current value."""
        if (value := self.value) is None:
            raise FailedPreconditionError(
                f"variable {self.name!r} has no value; run its Assign or "
                "AssignVariableOp first"
            )
        return value

    def update(self, new_value: Callable[[], Array]) -> None:
        """Replaces the value, with no other thread's update in between."""
        with self._updating:
            self._write(unchanging(np.asarray(new_value())))

    def reset(self) -> None:
        """Makes the variable as it was before its first assignment."""
        with self._updating:
            self._write(None)

    def _write(self, value: Array | None) -> None:
        self.value = value
        if self.watchers:
            for watcher in self.watchers:
                watcher.invalidate()


def update_together(
    cells: Sequence[Cell], new_values: Callable[[Sequence[Array]], Sequence[Array]]
) -> None:
    """Maps the values of `cells` to new ones, with no other update in between."""
    with ExitStack() as locks:
        for cell in sorted(set(cells), key=id):  # one order, so none waits for another
            locks.enter_context(cell._updating)
        values = new_values([cell.read() for cell in cells])
        for cell, value in zip(cells, values, strict=True):
            cell._write(unchanging(value))


def dereferenced(value: Array | Cell) -> Array:
    """The array that a tensor stands for now, whether or not it is a reference."""
    return value.read() if isinstance(value, Cell) else value
