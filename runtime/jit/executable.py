"""A list of tasks, with the memory that they need, ready to run in one call."""

from __future__ import annotations

import bisect
import operator
import threading
import weakref
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from opwright.runtime.compute.buffer_pool import CACHE_LINE, aligned_empty, pooled_empty
from opwright.runtime.jit import thread_pool
from opwright.runtime.jit.loops.tasks import Task
from opwright.runtime.jit.views import Buffer, View
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.memory import require_fits

_FLOAT = np.dtype(np.float32)
_LINE = CACHE_LINE // _FLOAT.itemsize
_MOST_KEPT = 2**26  # floats of arena memory that a thread keeps between runs
_SHARED_ROUND = 16  # chunks; with fewer, threads spend a round waiting on each other
_ROUNDS_AT_ONCE = 256  # between them, Python can be interrupted


class Prepacked(NamedTuple):
    """What `tasks` make, once, of an invariant input such as a layer's weights."""

    view: View
    source: Buffer
    recipe: Hashable
    tasks: Sequence[Task]


class _Made:
    """A prepacked array. It holds its source, so no other array can take that's id."""

    def __init__(self, source: Array, array: Array) -> None:
        self.source, self.array = source, array


# Programs for other shapes or other fetches share these, for as long as one needs them.
_made: weakref.WeakValueDictionary[Hashable, _Made] = weakref.WeakValueDictionary()


class _Binding(NamedTuple):
    """The table, with the addresses of the invariant inputs filled in."""

    invariant: Sequence[Array]
    table: Array
    kept: object


class _Arena(threading.local):
    """Where a thread's programs keep what passes between their tasks."""

    memory: Array = np.empty(0, _FLOAT)
    address = 0

    def of(self, size: int) -> tuple[Array, int]:
        if size <= len(self.memory):
            return self.memory, self.address
        memory = aligned_empty((max(size, 2**13),), _FLOAT)
        if size <= _MOST_KEPT:
            self.memory, self.address = memory, _address(memory)
        return memory, _address(memory)


_arena = _Arena()


class Executable:
    """Several threads may run it at once."""

    def __init__(
        self,
        tasks: Sequence[Task],
        inputs: Sequence[Buffer],
        outputs: Sequence[View],
        prepacked: Sequence[Prepacked] = (),
    ) -> None:
        self.tasks = tasks
        self._inputs, self._outputs, self._prepacked = inputs, outputs, prepacked
        self._is_shared = any(task.chunks > 2 for task in tasks)
        self._invariant = [i for i, buffer in enumerate(inputs) if buffer.is_invariant]
        self._varying = [
            i for i, buffer in enumerate(inputs) if not buffer.is_invariant
        ]
        # Each address in the table is an offset from a base. Base 0 is for numbers.
        varying = [inputs[i] for i in self._varying] + [x.buffer for x in outputs]
        invariant = [inputs[i] for i in self._invariant] + [
            x.view.buffer for x in prepacked
        ]
        bases = {buffer: base for base, buffer in enumerate(varying + invariant, 2)}
        places, self._arena_size = _plan_memory(tasks, bases)
        words: list[tuple[int, int]] = []
        for task in tasks:
            length = len(thread_pool.HEADER) + len(task.arguments)
            for each in (task.loop, task.chunks, length, *task.arguments):
                if not isinstance(each, View):
                    words.append((0, each))
                elif each.buffer.content is not None:
                    words.append((0, _address(each.buffer.content) + 4 * each.offset))
                else:
                    offset = places.get(each.buffer, 0) + each.offset
                    words.append((bases.get(each.buffer, 1), 4 * offset))
        words += [(0, 0)] * len(thread_pool.HEADER)
        self._bases, self._words = np.array(words, np.int64).T.copy()
        self._moving = np.where(self._bases < 2 + len(varying), self._bases, 0)
        self._first_invariant = 2 + len(varying)
        self._binding: _Binding | None = None
        self.nbytes = 256 * len(words)

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """The outputs, from a float32 array for each input."""
        binding = self._bound(arrays)
        held = [_dense(arrays[i], self._inputs[i].size) for i in self._varying]
        outputs = [pooled_empty(x.shape) for x in self._outputs]
        _memory, arena = _arena.of(self._arena_size)
        bases = np.array([0, arena, *map(_address, held + outputs)], np.int64)
        table = binding.table + bases[self._moving]
        thread_pool.run(_address(table), self._is_shared)
        return outputs

    def repeat(
        self,
        arrays: Sequence[Array],
        rounds: int,
        stacked: Set[int],
        carried: Mapping[int, int],
        collected: Set[int],
    ) -> list[Array]:
        """Runs `rounds` times, and stacks each `collected` output, or just its last.

        A `stacked` input has a value for each round. A `carried` one is, from the
        second round on, that output of the round before.
        """
        binding, times = self._bound(arrays), np.arange(rounds)
        outputs, written = [], []
        for place, view in enumerate(self._outputs):
            depth = rounds if place in collected else 2
            require_fits((depth, *view.shape), _FLOAT)
            outputs.append(y := pooled_empty((depth, *view.shape)))
            written.append(_address(y) + (times - rounds) % depth * y[0].nbytes)
        held, read = [], []
        for place in self._varying:
            size, is_stacked = self._inputs[place].size, place in stacked
            held.append(
                x := _dense(arrays[place], size * (rounds if is_stacked else 1))
            )
            read.append(_address(x) + times * (4 * size * is_stacked))
            if place in carried:
                if self._outputs[carried[place]].buffer.size != size:
                    raise TypeError("a carried value must keep its size")
                read[-1][1:] = written[carried[place]][:-1]
        _memory, arena = _arena.of(self._arena_size)
        bases = np.stack([0 * times, 0 * times + arena, *read, *written], 1)
        is_shared = sum(task.chunks for task in self.tasks) >= _SHARED_ROUND
        end = len(binding.table) - len(thread_pool.HEADER)
        for first in range(0, rounds, _ROUNDS_AT_ONCE):
            some = bases[first : first + _ROUNDS_AT_ONCE, self._moving[:end]]
            table = np.append(binding.table[:end] + some, binding.table[end:])
            thread_pool.run(_address(table), is_shared)
        return [y if i in collected else y[-1:] for i, y in enumerate(outputs)]

    def _bound(self, arrays: Sequence[Array]) -> _Binding:
        invariant, binding = [arrays[i] for i in self._invariant], self._binding
        if binding is None or not all(map(operator.is_, invariant, binding.invariant)):
            self._binding = binding = self._bind(invariant)
        return binding

    def _bind(self, invariant: Sequence[Array]) -> _Binding:
        buffers = [self._inputs[i] for i in self._invariant]
        sources = dict(zip(buffers, invariant, strict=True))
        made = [_prepack(each, sources[each.source]) for each in self._prepacked]
        held = [
            *map(_dense, invariant, [x.size for x in buffers]),
            *(each.array for each in made),
        ]
        bases = np.array(
            [0] * self._first_invariant + list(map(_address, held)), np.int64
        )
        return _Binding(invariant, self._words + bases[self._bases], (made, held))


def _prepack(prepacked: Prepacked, source: Array) -> _Made:
    key = id(source), prepacked.recipe
    if (made := _made.get(key)) is None:
        (array,) = Executable(
            prepacked.tasks, [prepacked.source], [prepacked.view]
        ).run([source])
        made = _made[key] = _Made(source, array)
    return made


def _dense(array: Array, size: int) -> Array:
    if array.size != size or array.dtype != _FLOAT:
        raise TypeError(f"expected {size} floats, got {array.size} {array.dtype}")
    return np.ascontiguousarray(array)


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def _plan_memory(
    tasks: Sequence[Task], elsewhere: dict[Buffer, int]
) -> tuple[dict[Buffer, int], int]:
    """A place in arena memory for each buffer that needs one, and the size of it all.

    Each takes the first gap that fits, so the same memory is used again and stays warm.
    """
    spans: dict[Buffer, list[int]] = {}
    for position, task in enumerate(tasks):
        for each in task.arguments:
            if isinstance(each, View) and each.buffer.content is None:
                spans.setdefault(each.buffer, [position, position])[1] = position
    places: dict[Buffer, int] = {}
    live: list[tuple[int, int, int]] = []  # where each starts and stops, and until when
    size = 0
    for buffer, (first, last) in spans.items():
        if buffer in elsewhere:
            continue
        live = [each for each in live if each[2] >= first]
        place, length = 0, -(-buffer.size // _LINE) * _LINE
        for start, stop, _ in live:
            if start - place >= length:
                break
            place = stop
        bisect.insort(live, (place, place + length, last))
        places[buffer], size = place, max(size, place + length)
    return places, size
