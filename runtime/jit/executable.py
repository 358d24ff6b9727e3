"""A list of tasks and the memory that they need, ready to run in one call."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.compute.buffer_pool import aligned_empty, pooled_empty
from opwright.runtime.compute.numpy_internals import address_of
from opwright.runtime.jit import thread_pool
from opwright.runtime.jit.iteration import Cursor, iterate
from opwright.runtime.jit.loops.tasks import HEADER_WORDS, Task
from opwright.runtime.jit.memory_planning import plan_memory
from opwright.runtime.jit.sizes import is_static
from opwright.runtime.jit.views import Buffer, Sizes, View
from opwright.runtime.values.caches import Cache, budget
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.weak import Identities, WeakIdentityMap

_BYTE = np.dtype(np.uint8)
_SHARED_ITERATION = 16  # chunks; with fewer, threads would mostly wait on each other

# What has been made of each array of weights. It lives as long as the weights do, and
# every executable shares it, whatever its sizes.
_prepacked: WeakIdentityMap[Array, dict[Hashable, Array]] = WeakIdentityMap()
_arenas: Cache[int, tuple[Array, int]] = Cache(max_entries=64)  # by thread


class Prepacked(NamedTuple):
    """What `tasks` make, once, of an invariant input such as a layer's weights."""

    view: View
    source: Buffer
    recipe: Hashable
    tasks: Sequence[Task]


class Instance(NamedTuple):
    """The numbers of an executable for one set of sizes."""

    words: Array
    """The table of tasks, in which each address is still an offset."""
    is_shared: bool
    arena_bytes: int
    input_sizes: Sequence[int]
    output_shapes: Sequence[Sizes]


class Executable:
    """Several threads may run it at once. It keeps no input alive."""

    def __init__(
        self,
        tasks: Sequence[Task],
        inputs: Sequence[Buffer],
        outputs: Sequence[View],
        prepacked: Sequence[Prepacked] = (),
    ) -> None:
        self.tasks = tasks
        self._inputs, self._outputs, self._prepacked = inputs, outputs, prepacked
        self._invariant = [i for i, x in enumerate(inputs) if x.is_invariant]
        self._varying = [i for i, x in enumerate(inputs) if not x.is_invariant]
        self._input_dtypes = [inputs[i].dtype for i in self._varying]
        self._output_dtypes = [view.buffer.dtype for view in outputs]
        # Each word of the table is added to a base: 0, the arena, or one of these.
        moving = [inputs[i] for i in self._varying] + [x.buffer for x in outputs]
        fixed = [inputs[i] for i in self._invariant] + [
            x.view.buffer for x in prepacked
        ]
        bases = {buffer: base for base, buffer in enumerate(moving + fixed, 2)}
        self._first_fixed = 2 + len(moving)
        in_arena, arena_bytes = plan_memory(tasks, bases)
        words: list[tuple[int, int]] = []
        self._chunk_places = []
        for task in tasks:
            self._chunk_places.append(len(words) + 1)
            length = HEADER_WORDS + len(task.arguments)
            words += [(0, task.loop), (0, task.chunks), (0, length)]
            words += [_word(each, bases, in_arena) for each in task.arguments]
        words += [(0, 0)] * HEADER_WORDS
        self._bases = np.array([base for base, _ in words], np.intp)
        numbers = [number for _, number in words] + [arena_bytes]
        numbers += [inputs[i].size for i in self._varying]
        numbers += [size for view in outputs for size in view.shape]
        symbolic = {i: x for i, x in enumerate(numbers) if not is_static(x)}
        order = {x: i for i, x in enumerate(dict.fromkeys(symbolic.values()))}
        self.sizes = list(order)
        """The symbolic sizes, whose values `instantiate` takes."""
        self._places = np.array(list(symbolic), np.intp)
        self._picks = np.array([order[x] for x in symbolic.values()], np.intp)
        self._numbers = np.array([x if is_static(x) else 0 for x in numbers], np.int64)
        self.nbytes = 128 * len(numbers)  # with the Python objects behind them
        self._only_instance = None if symbolic else self.instantiate(())
        self._binding: tuple[Identities, Array] | None = None

    def instantiate(self, values: Sequence[int]) -> Instance:
        """Fills in a value for each of `sizes`."""
        numbers, end = self._numbers.copy(), len(self._bases)
        numbers[self._places] = np.array(values, np.int64)[self._picks]
        arena_bytes, *rest = numbers[end:].tolist()
        start, shapes = len(self._varying), []
        for view in self._outputs:
            shapes.append(tuple(rest[start : (start := start + len(view.shape))]))
        is_shared = max(numbers[self._chunk_places].tolist(), default=0) > 2
        sizes = rest[: len(self._varying)]
        return Instance(numbers[:end], is_shared, arena_bytes, sizes, shapes)

    def run(
        self, arrays: Sequence[Array], instance: Instance | None = None
    ) -> list[Array]:
        """Computes the outputs. Only symbolic sizes need an `instance`."""
        instance = instance or self._only_instance
        assert instance is not None
        bases, varying = self._fixed_bases(arrays).copy(), map(
            arrays.__getitem__, self._varying
        )
        held = list(map(_contiguous, varying, instance.input_sizes, self._input_dtypes))
        outputs = list(map(pooled_empty, instance.output_shapes, self._output_dtypes))
        _arena, address = _arena_of(instance.arena_bytes)
        bases[1 : self._first_fixed] = [address, *map(address_of, held + outputs)]
        table = bases.take(self._bases)
        table += instance.words
        thread_pool.run(address_of(table), instance.is_shared)
        return outputs

    def repeat(
        self,
        arrays: Sequence[Array],
        count: int,
        stacked: Set[int],
        carried: Mapping[int, int],
        collected: Set[int],
        instance: Instance | None = None,
    ) -> list[Array]:
        """Runs `count` times, and stacks each `collected` output, or just its last.

        A `stacked` input has a value for each iteration. A `carried` one is, from the
        second iteration on, that output of the iteration before.
        """
        instance = instance or self._only_instance
        assert instance is not None
        outputs, written = [], []
        for place, shape in enumerate(instance.output_shapes):
            depth = count if place in collected else 2
            require_fits((depth, *shape), dtype := self._outputs[place].buffer.dtype)
            outputs.append(y := pooled_empty((depth, *shape), dtype))
            written.append(Cursor.into(y, depth, count))
        held, read = [], []
        for place, size in zip(self._varying, instance.input_sizes, strict=True):
            dtype, depth = self._inputs[place].dtype, count if place in stacked else 1
            held.append(x := _contiguous(arrays[place], size * depth, dtype))
            read.append(Cursor.into(x, depth, count))
            if place in carried:
                if (
                    result := outputs[carried[place]][0]
                ).size != size or result.dtype != dtype:
                    raise TypeError("a carried value must keep its size and its dtype")
                read[-1] = written[carried[place]].delayed(address_of(x))
        bases = self._fixed_bases(arrays).copy()
        _arena, bases[1] = _arena_of(instance.arena_bytes)
        words, places = bases.take(self._bases) + instance.words, self._moving_places
        cursors = np.array([*read, *written], np.int64)[self._bases[places] - 2]
        is_shared = sum(words[self._chunk_places].tolist()) >= _SHARED_ITERATION
        iterate(words, places, cursors, count, is_shared)
        return [y if i in collected else y[-1:] for i, y in enumerate(outputs)]

    @functools.cached_property
    def _moving_places(self) -> Array:
        """The words that hold the address of an input that varies, or of an output."""
        return np.flatnonzero((self._bases >= 2) & (self._bases < self._first_fixed))

    def _fixed_bases(self, arrays: Sequence[Array]) -> Array:
        """The bases, with those of the invariant inputs and their prepacked forms."""
        invariant, binding = [arrays[i] for i in self._invariant], self._binding
        if binding is None or not binding[0].are(invariant):
            buffers = [self._inputs[i] for i in self._invariant]
            sources = dict(zip(buffers, invariant, strict=True))
            held = list(map(_contiguous_weights, invariant, buffers))
            held += [_prepack(x, sources[x.source]) for x in self._prepacked]
            bases = np.array(
                [0] * self._first_fixed + [*map(address_of, held)], np.int64
            )
            self._binding = binding = Identities(invariant), bases
        return binding[1]


def _word(
    argument: View | int, bases: Mapping[Buffer, int], in_arena: Mapping[Buffer, int]
) -> tuple[int, int]:
    """An argument as the number of a base, and what to add to that."""
    if not isinstance(argument, View):
        return 0, argument
    buffer = argument.buffer
    offset = argument.offset * buffer.dtype.itemsize
    if buffer.content is not None:
        return 0, address_of(buffer.content) + offset
    return bases.get(buffer, 1), in_arena.get(buffer, 0) + offset


def _arena_of(size: int) -> tuple[Array, int]:
    """At least `size` bytes that only this thread uses, and their address."""
    kept = _arenas.get(thread := threading.get_ident())
    if kept is None or len(kept[0]) < size:
        require_fits((size,), _BYTE)
        size = max(size, 2**15, min(2 * size, budget() // 4))  # with room to grow
        memory = aligned_empty((size,), _BYTE)
        kept = _arenas.put(thread, (memory, address_of(memory)), size)
    return kept


def _made_from(source: Array, recipe: Hashable, make: Callable[[], Array]) -> Array:
    made = _prepacked.setdefault(source, {})
    return made[recipe] if recipe in made else made.setdefault(recipe, make())


def _prepack(prepacked: Prepacked, source: Array) -> Array:
    def make() -> Array:
        return Executable(prepacked.tasks, [prepacked.source], [prepacked.view]).run(
            [source]
        )[0]

    return _made_from(source, prepacked.recipe, make)


def _contiguous_weights(array: Array, buffer: Buffer) -> Array:
    check = functools.partial(_contiguous, array, buffer.size, buffer.dtype)
    return check() if array.flags.c_contiguous else _made_from(array, "copy", check)


def _contiguous(array: Array, size: int, dtype: np.dtype[Any]) -> Array:
    if array.size != size or array.dtype != dtype:
        raise TypeError(f"expected {size} {dtype}, got {array.size} {array.dtype}")
    return np.ascontiguousarray(array)
