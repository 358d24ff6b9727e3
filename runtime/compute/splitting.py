"""Large NumPy work, cut into blocks that stay in the cache and shared among threads.

The blocks depend only on the sizes, so results are the same for any number of threads.
"""

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.values.dtypes import Array

# Elements from which work is split; see docs/compiler.md.
SPLIT_FROM = 2**19
_BLOCK = 2**17
_LONG_BLOCK = 2**19


def in_blocks(
    task: Callable[[slice], object], rows: int, size: int, one_pass: bool = False
) -> None:
    """Calls `task` on slices that cover `rows` rows, which hold `size` elements.

    A task that makes `one_pass` gains nothing from the cache, so its blocks are longer:
    between two blocks, threads wait on each other for the GIL.
    """
    if size < SPLIT_FROM:
        task(slice(rows))
        return
    pairs = size // (_LONG_BLOCK if one_pass else _BLOCK) // 2
    blocks = min(2 * max(pairs, 1), rows)

    def run(start: int, stop: int) -> None:
        for block in range(start, stop):
            task(slice(rows * block // blocks, rows * (block + 1) // blocks))

    in_parallel(run, blocks)


def along_rows(function: Callable[..., Any], x: Array, one_pass: bool = False) -> Any:
    """Calls `function` on blocks of `x`. It must treat each row separately."""
    if x.size < SPLIT_FROM or x.size == x.shape[-1] or not x.flags.c_contiguous:
        return function(x)
    rows = x.reshape(-1, x.shape[-1])
    sample = function(rows[:1])
    output = np.empty((len(rows), *sample.shape[1:]), sample.dtype)
    write = _writer(function)
    in_blocks(
        lambda part: write(rows[part], out=output[part]), len(rows), x.size, one_pass
    )
    return output.reshape(*x.shape[:-1], *sample.shape[1:])


def by_element(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps an elementwise kernel so that large inputs reach it in blocks.

    A kernel that names `out`, as a ufunc does, is taken to write it in one pass.
    """

    @functools.wraps(function)
    def splitting(*inputs: Array, **attrs: Any) -> Any:
        for each in inputs:
            if each.size >= SPLIT_FROM:
                return _split_elements(function, inputs, attrs)
        return function(*inputs, **attrs) if attrs else function(*inputs)

    return splitting


def _split_elements(
    function: Callable[..., Any], inputs: Sequence[Array], attrs: dict[str, Any]
) -> Any:
    shape = np.broadcast(*inputs).shape
    size = math.prod(shape)
    if not size or any(x.dtype.kind == "O" or not x.flags.c_contiguous for x in inputs):
        return function(*inputs, **attrs)
    firsts = [x.reshape(-1)[:1] for x in inputs]
    sample = function(*firsts, **attrs)
    if any(np.may_share_memory(sample, first) for first in firsts):
        return function(*inputs, **attrs)  # it returns a view, which costs nothing
    rows = _as_rows(inputs, shape)
    output = np.empty(np.broadcast(*rows).shape, sample.dtype)
    write = _writer(function)

    def compute(part: slice) -> None:
        blocks = [x[part] if x.ndim and len(x) > 1 else x for x in rows]
        write(*blocks, out=output[part], **attrs)

    in_blocks(compute, len(output), size, one_pass=write is function)
    return output.reshape(shape)


def _as_rows(inputs: Sequence[Array], shape: tuple[int, ...]) -> list[Array]:
    """Joins the leading axes along which each input is either whole or repeated."""
    padded = [(1,) * (len(shape) - x.ndim) + x.shape for x in inputs]
    joined = max(
        count
        for count in range(1, len(shape) + 1)
        if all(dims[:count] in (shape[:count], (1,) * count) for dims in padded)
    )
    return [
        x.reshape(-1, *dims[joined:]) if x.size > 1 else x.reshape(())
        for x, dims in zip(inputs, padded, strict=True)
    ]


@functools.lru_cache(maxsize=128)
def _writer(function: Callable[..., Any]) -> Callable[..., Any]:
    if (
        isinstance(function, np.ufunc)
        or "out" in inspect.signature(function).parameters
    ):
        return function
    return lambda *inputs, out, **attrs: np.copyto(out, function(*inputs, **attrs))
