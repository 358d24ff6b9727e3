"""Runs a chain of arithmetic, such as a batch norm and its Relu, in one pass.

The loop does each node's operation, in the nodes' order and dtype, on a block that
stays in the cache. So it gives the very bits that the nodes give one by one.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.compute.compiled import aligned_empty, compiled
from opwright.runtime.planning.steps import Node, Program, Step
from opwright.runtime.values.dtypes import Array

# Elements from which a chain runs as one compiled loop; see docs/speed.md.
COMPILED_FROM = 30_000
_BLOCK = 1024
_LONGEST_ROW = 2**14

_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _RECTIFY = range(5)
# By the trait `fuses_as`.
_OPERATIONS = {"add": _ADD, "bias": _ADD, "subtract": _SUBTRACT}
_OPERATIONS |= {"multiply": _MULTIPLY, "divide": _DIVIDE}
_CEILINGS = {"relu": np.inf, "relu6": 6.0}


class _Link(NamedTuple):
    """A node as an operation on the slot `carried`, with a second operand.

    That is a constant which varies along the last axis at most, or another slot.
    """

    node: Node
    carried: int
    operation: int
    operand: Array | int


def fuse(program: Program) -> None:
    """Joins neighbouring nodes where nothing else reads what passes between them."""
    readers = program.readers()
    groups: list[list[_Link] | Step] = []
    for step in program.steps:
        links = _as_links(step, program.constants) if isinstance(step, Node) else []
        chain = groups[-1] if groups and isinstance(groups[-1], list) else []
        following = [each for each in links if _continues(chain, each, readers)]
        if following:
            chain.append(following[0])
        else:
            groups.append(links[:1] or step)
    nodes = (step for step in program.steps if isinstance(step, Node))
    fresh = {slot for node in nodes if node.traits.fresh for slot in node.writes}
    program.steps = []
    for group in groups:
        if not isinstance(group, list) or len(group) == 1:
            program.steps.append(group[0].node if isinstance(group, list) else group)
        else:
            source = group[0].carried
            program.steps.append(Chain(group, source in fresh and readers[source] == 1))


def _as_links(node: Node, constants: Mapping[int, Array]) -> list[_Link]:
    """The ways in which `node` can be a link: one for each input that it can carry."""
    op, attrs = node.traits.fuses_as or "", node.call.attrs
    dtype = attrs.get("T")
    if dtype not in (np.float32, np.float64) or attrs.get("data_format") == "NCHW":
        return []
    if op in _CEILINGS:
        return [_Link(node, node.reads[0], _RECTIFY, np.array(_CEILINGS[op], dtype))]
    if op not in _OPERATIONS:
        return []
    commutes = op in ("add", "multiply")
    links = []
    for carried, other in (node.reads, node.reads[::-1])[: 1 + commutes]:
        value = constants.get(other)
        if value is not None and _is_short_row(value):
            links.append(_Link(node, carried, _OPERATIONS[op], value))
        elif op != "bias":
            links.append(_Link(node, carried, _OPERATIONS[op], other))
    return [link for link in links if link.carried not in constants]


def _is_short_row(value: Array) -> bool:
    return value.shape[-1:] in ((), (value.size,)) and value.size <= _LONGEST_ROW


def _continues(chain: Sequence[_Link], link: _Link, readers: Counter[int]) -> bool:
    return (
        bool(chain)
        and link.carried == chain[-1].node.writes[0]
        and readers[link.carried] == 1
        and sum(isinstance(each.operand, int) for each in (*chain, link)) <= 1
    )


class Chain:
    """Nodes that run as one loop if their tensors suit it, and otherwise in turn."""

    def __init__(self, links: Sequence[_Link], may_overwrite: bool) -> None:
        self._links = links
        self._may_overwrite = may_overwrite
        self._source = links[0].carried
        self._dtype = np.dtype(links[0].node.call.attrs["T"])
        slots = [link.operand for link in links if isinstance(link.operand, int)]
        self._other = slots[0] if slots else self._source
        self._accepted: tuple[int, ...] | None = None
        self.reads: Sequence[int] = [slot for x in links for slot in x.node.reads]
        self.writes = links[-1].node.writes

    def run(self, values: list[Any]) -> None:
        x, other = values[self._source], values[self._other]
        if not self._suits(x, other):
            for position, link in enumerate(self._links):
                link.node.run(values)
                if position:
                    values[link.carried] = None
            return
        output = x if self._may_overwrite else aligned_empty(x.shape, x.dtype)
        flat = x.reshape(-1), other.reshape(-1), output.reshape(-1)
        _apply(*self._program, *flat, output is not x)
        values[self.writes[0]] = output

    def _suits(self, x: Array, other: Array) -> bool:
        """Whether every node would accept its inputs and give the shape of `x`."""
        if x.size < COMPILED_FROM or other.shape != x.shape:
            return False
        if not all(a.flags.c_contiguous and a.dtype == self._dtype for a in (x, other)):
            return False
        if x.shape != self._accepted:
            if not all(_keeps_shape(link, x) for link in self._links):
                return False
            self._accepted = x.shape
        return True

    @functools.cached_property
    def _program(self) -> tuple[Array, Array, Array]:
        """Each link's operation, if it has a constant, and that repeated to a block."""
        operands = [link.operand for link in self._links]
        width = max(np.size(operand) for operand in operands)
        table = aligned_empty((len(operands), -(-_BLOCK // width), width), self._dtype)
        for row, operand in zip(table, operands, strict=True):
            row[...] = np.ravel(operand)
        operations = np.array([link.operation for link in self._links])
        is_constant = np.array([not isinstance(each, int) for each in operands])
        return operations, is_constant, table.reshape(len(table), -1)


def _keeps_shape(link: _Link, x: Array) -> bool:
    operand = link.operand
    if isinstance(operand, int):
        return True
    if link.node.traits.fuses_as == "bias":
        return x.ndim >= 2 and operand.shape == x.shape[-1:]
    return operand.ndim <= x.ndim and operand.size in (1, x.shape[-1])


@compiled()
def _apply(
    operations: Array,
    is_constant: Array,
    table: Array,
    x: Array,
    other: Array,
    output: Array,
    copies: bool,
) -> None:
    for start in range(0, len(x), table.shape[1]):
        stop = start + table.shape[1]
        block = output[start:stop]
        if copies:
            source = x[start:stop]
            for i in range(len(block)):
                block[i] = source[i]
        for link, operation in enumerate(operations):
            operand = table[link] if is_constant[link] else other[start:stop]
            if operation == _ADD:
                for i in range(len(block)):
                    block[i] += operand[i]
            elif operation == _SUBTRACT:
                for i in range(len(block)):
                    block[i] -= operand[i]
            elif operation == _MULTIPLY:
                for i in range(len(block)):
                    block[i] *= operand[i]
            elif operation == _DIVIDE:
                for i in range(len(block)):
                    block[i] /= operand[i]
            else:
                zero, ceiling = block.dtype.type(0), operand[0]
                for i in range(len(block)):
                    value = zero if block[i] < zero else block[i]
                    block[i] = ceiling if value > ceiling else value
