"""Copying the rows of one ragged dimension into a padded tensor."""

import math

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.compiled import can_compile, compiled

# Elements of the values from which the compiled loop is used; see docs/compiler.md.
COMPILED_FROM = 200_000


def copy_rows(values: Array, splits: Array, padded: Array) -> None:
    """Copies each row's values to the start of its row in `padded`, where they fit."""
    if values.size >= COMPILED_FROM and can_compile(values):
        bounds = splits.astype(np.intp) * math.prod(values.shape[1:])
        _copy_runs(values.ravel(), bounds, padded.reshape(len(padded), -1))
    else:
        lengths = np.diff(splits)
        longest = int(lengths.max())
        padded[: len(lengths), :longest][_leading(lengths, longest)] = values


def _leading(lengths: Array, width: int) -> Array:
    """A matrix whose rows start with this many trues each."""
    runs = np.stack([lengths, width - lengths], 1).reshape(-1)
    return np.tile([True, False], len(lengths)).repeat(runs).reshape(-1, width)


@compiled()
def _copy_runs(values: Array, bounds: Array, padded: Array) -> None:
    for row in range(len(bounds) - 1):
        run = values[bounds[row] : bounds[row + 1]]
        for column in range(len(run)):
            padded[row, column] = run[column]
