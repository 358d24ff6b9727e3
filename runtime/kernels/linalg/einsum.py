"""Einstein summation: parses an equation, and reduces it to a batched matmul."""

import functools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    UnimplementedError,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, unbroadcast
from opwright.runtime.authoring.symbolic import conjugate
from opwright.runtime.compute.matmul import matmul
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.compute.sums import total
from opwright.runtime.jit.tensors import Lazy, Unsupported
from opwright.runtime.kernels.common.lowering import lowering
from opwright.runtime.kernels.common.products import THRESHOLD, multiplications, product
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim, Dims

# A term has a character for each label, and this one for an ellipsis.
_ELLIPSIS = "."
_TERM = r"[^.,>-]*(?:\.\.\.[^.,>-]*)?"
_EQUATION = re.compile(f"({_TERM})(?:,({_TERM}))?->({_TERM})")

# The axes of an ellipsis are numbered from its end, so that they broadcast.
_Labels: TypeAlias = list[str | int]


@functools.lru_cache(maxsize=256)
def _parse(equation: str) -> tuple[tuple[str, ...], str]:
    match = _EQUATION.fullmatch("".join(equation.split()))
    if match is None:
        raise InvalidArgumentError(
            "equation must have one or two inputs and an output, each with at most "
            f"one '...', as in '...ij,jk->...ik', got {equation!r}"
        )
    *inputs, output = (
        t.replace("...", _ELLIPSIS) for t in match.groups() if t is not None
    )
    strays = sorted(set(output) - set("".join(inputs)) - {_ELLIPSIS})
    require(not strays, f"equation {equation!r} has {strays} in its output alone")
    return tuple(inputs), output


def _expand(term: str, rank: int) -> _Labels:
    before, ellipsis, after = term.partition(_ELLIPSIS)
    spare = rank - len(before + after) if ellipsis else 0
    return [*before, *range(-spare, 0), *after]


@shape_rule("Einsum")
def _shape(inputs: list[Spec], *, equation: str) -> Shape:
    terms, output = _parse(equation)
    require(
        len(terms) == len(inputs),
        f"equation {equation!r} takes {len(terms)} inputs, got {len(inputs)}",
    )
    sizes: dict[str, Dim] = {}
    batch: Dims = ()
    for term, spec in zip(terms, inputs, strict=True):
        named = len(term.replace(_ELLIPSIS, ""))
        if _ELLIPSIS in term and (_ELLIPSIS in output or spec.shape is not None):
            dims = spec.with_rank_at_least(named)
        else:
            dims = spec.with_rank(named)
        axes = list(zip(_expand(term, len(dims)), dims, strict=True))
        spare = tuple(size for label, size in axes if isinstance(label, int))
        batch = shapes.broadcast_dims(batch, spare, "the axes that '...' stands for")
        for label, size in axes:
            if isinstance(label, str):
                what = f"the sizes labelled {label!r}"
                sizes[label] = shapes.same_size(what, sizes.get(label), size)
    require(
        _ELLIPSIS in output or not batch,
        f"equation {equation!r} needs '...' in its output, for {len(batch)} more axes",
    )
    labels = _expand(output, len(output) - 1 + len(batch))
    return tuple(batch[x] if isinstance(x, int) else sizes[x] for x in labels)


def _relabel(x: Array, labels: _Labels, wanted: _Labels) -> Array:
    """Takes diagonals, sums and transposes; a view if nothing is summed."""
    number = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    summed = [label for label in number if label not in wanted]
    numbered = (
        [number[label] for label in each] for each in (labels, [*wanted, *summed])
    )
    view = np.asarray(np.einsum(x, *numbered))
    axes = tuple(range(len(wanted), view.ndim))
    return np.asarray(total(view, axes)) if summed else view


def _contract(
    operands: Sequence[Array], terms: Sequence[_Labels], kept: _Labels
) -> tuple[Array, _Labels]:
    """Two operands as one batched matrix product, and the labels of its axes."""
    left, right = terms
    shared = [label for label in dict.fromkeys(left) if label in right]
    batch = [label for label in shared if label in kept]
    summed = [label for label in shared if label not in kept]
    rows, columns = ([x for x in kept if x in t and x not in shared] for t in terms)
    first = _relabel(operands[0], left, batch + rows + summed)
    second = _relabel(operands[1], right, batch + summed + columns)
    row_sizes = first.shape[len(batch) :][: len(rows)]
    column_sizes = second.shape[len(batch) + len(summed) :]
    depth = math.prod(first.shape[len(batch) + len(rows) :])
    first = first.reshape(*first.shape[: len(batch)], math.prod(row_sizes), depth)
    second = second.reshape(*second.shape[: len(batch)], depth, math.prod(column_sizes))
    result = first * second if depth == 1 else matmul(first, second)
    shape = result.shape[:-2] + row_sizes + column_sizes
    return result.reshape(shape), batch + rows + columns


@kernel("Einsum")
@in_float32
def _einsum(inputs: list[Array], *, equation: str) -> Array:
    if inputs[0].dtype.kind == "O":
        raise UnimplementedError("inputs must hold numbers")
    texts, text = _parse(equation)
    terms = [_expand(each, x.ndim) for each, x in zip(texts, inputs, strict=True)]
    spare = {label for term in terms for label in term if isinstance(label, int)}
    output = _expand(text, len(text) - 1 + len(spare))
    kept = list(dict.fromkeys(output))
    x, labels = _contract(inputs, terms, kept) if inputs[1:] else (inputs[0], terms[0])
    x = _relabel(x, labels, kept)
    if kept == output:
        return x
    result = np.zeros([x.shape[kept.index(label)] for label in output], x.dtype)
    _relabel(result, output, kept)[...] = x
    return result


def _work(inputs: list[Array], *, equation: str) -> int:
    if len(inputs) != 2 or inputs[0].size * inputs[1].size < THRESHOLD:
        return 0
    texts, output = _parse(equation)
    left, right = (
        dict(zip(_expand(text, x.ndim), x.shape, strict=True))
        for text, x in zip(texts, inputs, strict=True)
    )
    shared = left.keys() & right.keys()
    summed = {label for label in shared if isinstance(label, str)} - set(output)
    groups = shared - summed, left.keys() - shared, summed, right.keys() - shared
    sizes = left | right
    return multiplications(*(math.prod(map(sizes.__getitem__, x)) for x in groups))


@lowering("Einsum", threshold=THRESHOLD, work=_work)
def _lowered(inputs: list[Lazy], *, equation: str) -> Lazy:
    """Two operands, with no diagonals and no sums but those of their product."""
    texts, text = _parse(equation)
    terms = [_expand(each, x.ndim) for each, x in zip(texts, inputs, strict=True)]
    spare = {label for term in terms for label in term if isinstance(label, int)}
    output = _expand(text, len(text) - 1 + len(spare))
    uses = Counter(label for term in (*terms, output) for label in set(term))
    repeats = any(len(set(term)) < len(term) for term in (*terms, output))
    if len(inputs) != 2 or repeats or 1 in uses.values():
        raise Unsupported("the equation is not a plain product of two tensors")
    if output and output[-1] not in terms[1]:  # the last axis is best among the columns
        inputs, terms = inputs[::-1], terms[::-1]
    left, right = terms
    batch = [label for label in output if uses[label] == 3]
    summed = [label for label in left if label not in output]
    rows, columns = ([x for x in output if x in t and x not in batch] for t in terms)
    first = inputs[0].transpose(map(left.index, batch + rows + summed))
    second = inputs[1].transpose(map(right.index, batch + summed + columns))
    result = product(first, second, len(batch), len(summed))
    return result.transpose(map((batch + rows + columns).index, output))


@register_gradient("Einsum")
def _gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    terms, output = _parse(op.attrs["equation"])

    def einsum(operands: list[Tensor], sources: Sequence[str], target: str) -> Tensor:
        equation = f"{','.join(sources)}->{target}".replace(_ELLIPSIS, "...")
        return ops.linalg.einsum(operands, equation)

    def of_input(place: int) -> Tensor:
        x, term = op.inputs[place], terms[place]
        others = [i for i in range(len(terms)) if i != place]
        operands = [grad, *(conjugate(ops, op.inputs[i]) for i in others)]
        sources = [output, *(terms[i] for i in others)]
        labels = dict.fromkeys(term.replace(_ELLIPSIS, ""))
        reached = "".join(label for label in labels if label in "".join(sources))
        lost = "".join(label for label in labels if label not in reached)
        if not lost and not any(_ELLIPSIS in terms[i] for i in others):
            return einsum(operands, sources, term)
        # With the ellipsis first and the lost labels last, plain broadcasting undoes
        # both the sum over those labels and the stretching of the ellipsis.
        layout = _ELLIPSIS + reached + lost
        arranged = einsum([x], [term], layout)
        result = einsum(operands, sources, _ELLIPSIS + reached)
        if lost:
            result = result[..., *[None] * len(lost)] + ops.array.zeros_like(arranged)
        return einsum([unbroadcast(ops, result, arranged)], [layout], term)

    return [functools.partial(of_input, place) for place in range(len(terms))]
