"""Matrix products, contractions and convolutions."""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from opwright.runtime.array_api.array import INT, differ, is_known, larger, smaller
from opwright.runtime.array_api.dispatch import covers, detached, viewing, xp
from opwright.runtime.array_api.promotion import (
    as_array,
    axes_of,
    cast,
    promoted_arrays,
)
from opwright.runtime.array_api.ufuncs import UFUNCS
from opwright.runtime.values.errors import UnimplementedError

_LABELS = string.ascii_uppercase + string.ascii_lowercase


def _countable(x: Any) -> Any:
    """Backends multiply no matrices of bools, and few of narrow integers."""
    return cast(x, INT) if x.dtype.kind in "biu" else x


@covers("matmul", "linalg.matmul")
def matmul(x1: Any, x2: Any, /) -> Any:
    a, b = promoted_arrays(x1, x2)
    if not (a.ndim and b.ndim):
        raise ValueError("matmul takes no scalars; multiply them with *")
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    if differ(left.static_shape[-1], right.static_shape[-2]):
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} do not fit")
    left, right = _countable(left), _countable(right)
    product = cast(left.like(a.backend.matmul(left.tensor, right.tensor)), a.dtype)
    product = product[..., 0, :] if a.ndim == 1 else product
    return product[..., 0] if b.ndim == 1 else product


@covers("dot")
def dot(a: Any, b: Any) -> Any:
    a, b = promoted_arrays(a, b)
    if not (a.ndim and b.ndim):
        return a * b
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (-1, -2))


@covers("linalg.multi_dot")
def multi_dot(arrays: Any) -> Any:
    return reduce(xp.dot, arrays)


@covers("vdot")
def vdot(a: Any, b: Any, /) -> Any:
    return matmul(_conjugate(xp.ravel(a)), xp.ravel(b))


def _conjugate(x: Any) -> Any:
    return xp.conjugate(x) if as_array(x).dtype.kind == "c" else x


@covers("inner")
def inner(a: Any, b: Any, /) -> Any:
    a, b = promoted_arrays(a, b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@covers("outer", "linalg.outer")
def outer(a: Any, b: Any) -> Any:
    return xp.ravel(a)[:, None] * xp.ravel(b)


def _cover_outer(name: str) -> None:
    @covers(f"{name}.outer")
    def outer(A: Any, B: Any, /) -> Any:
        a, b = as_array(A), as_array(B)
        return getattr(xp, name)(a[(..., *[None] * b.ndim)], b)


for _name in list(UFUNCS):
    if getattr(getattr(np, _name, None), "nin", 0) == 2:
        _cover_outer(_name)


@covers("vecdot", "linalg.vecdot")
def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    a, b = (xp.moveaxis(x, axis, -1) for x in promoted_arrays(x1, x2))
    if differ(a.shape[-1], b.shape[-1]):
        raise ValueError(f"vecdot: vectors of {a.shape[-1]} and {b.shape[-1]} elements")
    return xp.sum(_conjugate(a) * b, -1, a.dtype)


@covers("matvec")
def matvec(x1: Any, x2: Any, /) -> Any:
    return matmul(x1, as_array(x2)[..., None])[..., 0]


@covers("vecmat")
def vecmat(x1: Any, x2: Any, /) -> Any:
    return matmul(_conjugate(as_array(x1))[..., None, :], x2)[..., 0, :]


@covers("tensordot", "linalg.tensordot")
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = promoted_arrays(a, b)
    first, second = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    left, right = list(_LABELS[: a.ndim]), list(_LABELS[a.ndim : a.ndim + b.ndim])
    for m, n in zip(axes_of(first, a.ndim), axes_of(second, b.ndim), strict=True):
        if differ(a.shape[m], b.shape[n]):
            raise ValueError(f"shapes {a.shape} and {b.shape} differ on a summed axis")
        right[n] = left[m]
    output = [label for label in left + right if (label in left) != (label in right)]
    return _contracted([(a, "".join(left)), (b, "".join(right))], "".join(output))


def _viewing_only(result: Any, subscripts: str, /, *operands: Any, **_: Any) -> Any:
    """NumPy gives a view where it only moves the elements of one array."""
    term = subscripts.partition("->")[0]
    moves = result.ndim == xp.ndim(operands[0]) - _repeats(term)
    return (
        viewing(result, operands[0])
        if len(operands) == 1 and moves
        else detached(result)
    )


def _repeats(term: str) -> int:
    labels = list(filter(str.isalpha, term))
    return len(labels) - len(set(labels))


@covers("einsum", view=_viewing_only)
def einsum(
    subscripts: Any, /, *operands: Any, dtype: Any = None, optimize: Any = False
) -> Any:
    if not isinstance(subscripts, str):
        raise UnimplementedError("np.einsum takes its subscripts as one string")
    arrays = promoted_arrays(
        *(x if dtype is None else cast(x, dtype) for x in operands)
    )
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(arrays):
        raise ValueError(
            f"{subscripts!r} has {len(terms)} terms, got {len(arrays)} arrays"
        )
    if not arrow:
        counts = Counter(filter(str.isalpha, inputs))
        output = "..." + "".join(sorted(x for x in counts if counts[x] == 1))
    # The axes that `...` stands for get labels of their own, aligned from the end.
    spare = "".join(label for label in _LABELS if label not in subscripts)
    widths = [
        x.ndim - len(t.replace("...", "")) for x, t in zip(arrays, terms, strict=True)
    ]
    batch = spare[: max(0, *widths)]
    terms = [
        t.replace("...", batch[len(batch) - n :])
        for t, n in zip(terms, widths, strict=True)
    ]
    output = output.replace("...", batch)
    for x, term in zip(arrays, terms, strict=True):
        if len(term) != x.ndim or not set(term) <= set(_LABELS):
            raise ValueError(f"{subscripts!r} does not fit an array of shape {x.shape}")
    if len(set(output)) < len(output) or not set(batch) <= set(output) <= set(
        "".join(terms)
    ):
        raise ValueError(f"the output of {subscripts!r} does not fit its inputs")
    return _contracted(list(map(_without_repeats, arrays, terms)), output)


_Term = tuple[Any, str]


def _without_repeats(x: Any, labels: str) -> _Term:
    """Takes the diagonal for each label that occurs twice."""
    for label in set(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            x = xp.diagonal(x, 0, first, labels.index(label, first + 1))
            labels = labels.replace(label, "", 2) + label
    return x, labels


def _summed(term: _Term, kept: str) -> _Term:
    x, labels = term
    axes = tuple(n for n, label in enumerate(labels) if label not in kept)
    return xp.sum(x, axes, x.dtype), "".join(label for label in labels if label in kept)


def _contracted(terms: Sequence[_Term], output: str) -> Any:
    """Multiplies the terms from left to right, and sums each label once it is spent."""
    result, *rest = terms
    while rest:
        other, *rest = rest
        needed = output + "".join(labels for _, labels in rest)
        left, right = _summed(result, needed + other[1]), _summed(
            other, needed + result[1]
        )
        left = _unbroadcast(left, right)
        right = _unbroadcast(right, left)
        (a, first), (b, second) = _summed(left, needed + right[1]), _summed(
            right, needed + left[1]
        )
        labels = "".join(x for x in dict.fromkeys(needed) if x in first + second)
        wide = _countable(a), _countable(b)
        product = a.backend.einsum(
            f"{first},{second}->{labels}", [x.tensor for x in wide]
        )
        result = cast(wide[0].like(product), a.dtype), labels
    x, labels = _summed(result, output)
    return xp.transpose(x, [labels.index(label) for label in output])


def _unbroadcast(term: _Term, other: _Term) -> _Term:
    """Drops each axis of size 1 that would broadcast against `other`."""
    (x, labels), sizes = term, dict(zip(other[1], other[0].static_shape, strict=True))
    for label, size in zip(labels, x.static_shape, strict=True):
        if size == 1 and sizes.get(label, 1) != 1:
            x, labels = xp.squeeze(x, labels.index(label)), labels.replace(label, "")
        elif differ(size, sizes.get(label)) and sizes[label] != 1:
            raise ValueError(f"einsum: a label has the sizes {size} and {sizes[label]}")
    return x, labels


@covers("kron")
def kron(a: Any, b: Any) -> Any:
    a, b = promoted_arrays(a, b)
    rank = max(a.ndim, b.ndim)
    a, b = xp.array(a, ndmin=rank), xp.array(b, ndmin=rank)
    product = a[(slice(None), None) * rank] * b[(None, slice(None)) * rank]
    return xp.reshape(product, [m * n for m, n in zip(a.shape, b.shape, strict=True)])


@covers("cross")
def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None
) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = promoted_arrays(a, b)
    a, b = xp.moveaxis(a, axisa, -1), xp.moveaxis(b, axisb, -1)

    def part(m: int, n: int) -> Any:
        return a[..., m] * b[..., n] - a[..., n] * b[..., m]

    if is_known(a.shape[-1], 2) and is_known(b.shape[-1], 2):
        return part(0, 1)
    if differ(a.shape[-1], 3) or differ(b.shape[-1], 3):
        raise ValueError(f"cross takes vectors of 3, got shapes {a.shape}, {b.shape}")
    # An unknown size must turn out to be 3 as well.
    a, b = (xp.reshape(x, (*x.shape[:-1], 3)) for x in (a, b))
    return xp.stack([part(1, 2), part(2, 0), part(0, 1)], axisc)


@covers("linalg.cross")
def last_cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    return cross(x1, x2, axis=axis)


@covers("trace")
def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None
) -> Any:
    return xp.sum(xp.diagonal(a, offset, axis1, axis2), -1, dtype)


@covers("linalg.trace")
def last_trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Any:
    return trace(x, offset, -2, -1, dtype)


@covers("convolve")
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    return _convolved(a, v, mode, is_correlation=False)


@covers("correlate")
def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    return _convolved(a, _conjugate(xp.atleast_1d(v))[::-1], mode, is_correlation=True)


def _convolved(a: Any, v: Any, mode: str, is_correlation: bool) -> Any:
    a, v = map(xp.atleast_1d, promoted_arrays(a, v))
    if a.ndim > 1 or v.ndim > 1:
        raise ValueError(f"this takes two vectors, got shapes {a.shape} and {v.shape}")
    (n,), (m,) = a.shape, v.shape
    short = smaller(n, m)
    if mode == "full":
        start, count = 0, n + m - 1
    elif mode == "valid":
        start, count = short - 1, n + m - 2 * short + 1
    elif mode == "same":
        # NumPy centres a correlation from the other end if `v` is the longer.
        shift = smaller(m - short, 1) if is_correlation else 0
        start, count = (short - 1 + shift) // 2, larger(n, m)
    else:
        raise ValueError(f"mode must be 'full', 'same' or 'valid', got {mode!r}")
    if differ(n, m) and m > n:
        a, v, m = v, a, n
    places = (xp.arange(count) + start)[:, None] + xp.arange(m)
    return xp.pad(a, m - 1)[places] @ v[::-1]
