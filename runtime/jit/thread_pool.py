"""The threads that run a program's tasks, without returning to Python between them.

A thread takes a chunk only when it can start it, and whoever finishes a task's last
chunk opens the next task. So a thread that the system has set aside holds up one chunk
at most. An idle thread spins for about as long as waking it would take, then sleeps.
"""

import ctypes
import functools
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from opwright.runtime.compute.buffer_pool import aligned_empty
from opwright.runtime.compute.threads import thread_count
from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.processor import immortal, processor
from opwright.runtime.jit.values import INT32, Value, call_named

# A task's record holds these words and then its arguments. A loop of 0 ends a table.
HEADER = _LOOP, _CHUNKS, _LENGTH = range(3)

_SPINS = 6000
_LINE = 8  # words in a cache line
# The pool's memory. Tickets number the chunks of all tasks that it has ever run: those
# below `_TAKEN` have a thread, and those below `_OPEN` may have one.
_SIZE, _ACQUIRE, _RELEASE, _TABLE = range(4)
_TAKEN, _OPEN, _TASK, _IS_OVER, _DONE = range(_LINE, _LINE + 5)
# Then each thread has a line: its lock, and the next chunk of its share of the task.
_WORKERS = 2 * _LINE
_LOCK, _IS_ASLEEP, _NEXT = range(3)

_Function = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


def run(table: int, is_shared: bool) -> None:
    """Runs the tasks whose records are at the address `table`."""
    pool = _pool(thread_count()) if is_shared else None
    if pool and pool.size > 1 and pool.in_use.acquire(blocking=False):
        try:
            pool.run(table)
        finally:
            pool.in_use.release()
    else:
        _function(_alone())(table, 0)


def run_one(loop: int, chunks: int, arguments: Sequence[int]) -> None:
    """Runs a task whose arguments are numbers and addresses."""
    record = [loop, chunks, len(HEADER) + len(arguments), *arguments]
    table = np.array(record + [0] * len(HEADER), np.int64)
    run(table.ctypes.data, is_shared=True)


class _ThreadPool:
    """The caller is its first worker. The others are threads that never return."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.in_use = threading.Lock()
        words = aligned_empty((2**12 + _WORKERS + size * _LINE,), np.dtype(np.int64))
        self._words, self._address = immortal(words), words.ctypes.data
        self._run = _function(_worker(is_caller=True))
        # Python's own locks exist on every system, and need no GIL.
        api = ctypes.pythonapi
        locking = api.PyThread_acquire_lock, api.PyThread_release_lock
        acquire, release = (ctypes.cast(f, ctypes.c_void_p).value or 0 for f in locking)
        words[:] = 0
        words[[_SIZE, _ACQUIRE, _RELEASE]] = size, acquire, release
        for worker in range(size):
            lock = ctypes.PYFUNCTYPE(ctypes.c_int64)(("PyThread_allocate_lock", api))()
            _function(acquire)(lock, 1)
            words[_WORKERS + worker * _LINE + _LOCK] = lock
        for worker in range(1, size):
            follow = _function(_worker(is_caller=False))
            arguments = self._address, worker
            thread = threading.Thread(None, follow, "opwright", arguments, daemon=True)
            try:
                thread.start()
            except RuntimeError:  # Python is exiting; the others take this one's share
                break

    def run(self, table: int) -> None:
        self._words[_TABLE] = table
        self._run(self._address, 0)


_pool = functools.cache(_ThreadPool)
_function = functools.cache(_Function)
if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


@machine_code
def _alone() -> Code:
    code = Code()
    task = Variable(code, code.parameters[0])
    with code.repeat() as leave_if:
        record = code.words_at(task.value)
        leave_if(record[_LOOP].equals(0))
        with code.range(0, record[_CHUNKS]) as chunk:
            code.call(record[_LOOP], task.value + 8 * len(HEADER), chunk)
        task.value += 8 * record[_LENGTH]
    return code


@machine_code
def _worker(is_caller: bool) -> Code:
    code = Code()
    worker = _Worker(code)
    if is_caller:
        worker.write(_IS_OVER, 0)
        worker.open(worker.read(_TABLE))
    idle = Variable(code, code.word(0))
    with code.repeat() as leave_if:
        if is_caller:
            leave_if(worker.read(_IS_OVER) > 0)
        ticket = worker.read(_TAKEN)
        with code.builder.if_else((ticket < worker.read(_OPEN)).ir) as (work, wait):
            with work, code.when(worker.claims(ticket)):
                worker.run_chunk()
                idle.value = code.word(0)
            with wait:
                worker.pause()
                idle.value += 1
                with code.when(idle.value > _SPINS):
                    worker.sleep(is_caller)
                    idle.value = code.word(0)
    return code


class _Worker:
    """Writes the steps of one thread. Every access to the pool's memory is atomic."""

    def __init__(self, code: Code) -> None:
        self._code, self._builder = code, code.builder
        self._words, self._number = (
            code.words_at(code.parameters[0]),
            code.parameters[1],
        )
        self._size = self._words[_SIZE]

    def read(self, place: Value | int) -> Value:
        word = self._builder.load_atomic((self._words + place).ir, "seq_cst", 8)
        return self._size.new(word)

    def write(self, place: Value | int, word: Value | int) -> None:
        self._update("xchg", place, word)

    def claims(self, ticket: Value) -> Value:
        place, builder = (self._words + _TAKEN).ir, self._builder
        outcome = builder.cmpxchg(place, ticket.ir, (ticket + 1).ir, "seq_cst")
        return ticket.new(builder.extract_value(outcome, 1))

    def run_chunk(self) -> None:
        """A ticket is good for one chunk: of this thread's share, or else another's.

        Neighbouring chunks, and like parts of successive tasks, so meet in one cache.
        """
        code, task, last = self._code, self.read(_TASK), self.read(_OPEN)
        # A later program's table may have the same address, so these are not fixed.
        loop, chunks, length = (self._field(task, each) for each in HEADER)
        owner, chunk = Variable(code, self._number), Variable(code, chunks)
        with code.repeat() as leave_if:
            chunk.value = self._update("add", _own(owner.value, _NEXT), 1)
            leave_if(chunk.value < chunks * (owner.value + 1) // self._size)
            owner.value = (owner.value + 1) % self._size
        code.call(loop, task + 8 * len(HEADER), chunk.value)
        with code.when((self._update("add", _DONE, 1) + 1).equals(last)):
            self.open(task + 8 * length)

    def open(self, first: Value) -> None:
        """Runs any tasks of one chunk, then offers the next or ends the program."""
        code = self._code
        task = Variable(code, first)
        with code.repeat() as leave_if:
            loop, chunks, length = (self._field(task.value, each) for each in HEADER)
            leave_if(~chunks.equals(1))
            code.call(loop, task.value + 8 * len(HEADER), code.word(0))
            task.value += 8 * length
        with self._builder.if_else(loop.equals(0).ir) as (ending, going_on):
            with ending:
                self.write(_IS_OVER, 1)
                self._wake(code.word(0))
            with going_on:
                self.write(_TASK, task.value)
                with code.range(0, self._size) as worker:
                    self.write(_own(worker, _NEXT), chunks * worker // self._size)
                self._update("add", _OPEN, chunks)
                with code.range(0, self._size) as worker:
                    self._wake(worker)

    def sleep(self, is_caller: bool) -> None:
        """Whoever clears a thread's flag releases its lock, so no wake-up is lost."""
        code, flag = self._code, _own(self._number, _IS_ASLEEP)
        self.write(flag, 1)
        is_needed = self.read(_TAKEN) < self.read(_OPEN)
        if is_caller:
            is_needed |= self.read(_IS_OVER) > 0
        waits = Variable(code, ~is_needed)
        with code.when(is_needed):
            waits.value = self._update("xchg", flag, 0).equals(0)
        with code.when(waits.value):
            lock = self._words[_own(self._number, _LOCK)]
            code.call(self._words[_ACQUIRE], lock, code.word(1))

    def pause(self) -> None:
        if processor().is_x86:
            call_named(self._builder, "llvm.x86.sse2.pause", ir.VoidType())
        elif processor().triple.startswith(("aarch64", "arm64")):
            call_named(self._builder, "llvm.aarch64.isb", ir.VoidType(), INT32(15))

    def _wake(self, worker: Value) -> None:
        code, flag = self._code, _own(worker, _IS_ASLEEP)
        with (
            code.when(self.read(flag) > 0),
            code.when(self._update("xchg", flag, 0) > 0),
        ):
            code.call(self._words[_RELEASE], self._words[_own(worker, _LOCK)])

    def _field(self, task: Value, index: int) -> Value:
        return task.new(self._builder.load((self._code.words_at(task) + index).ir))

    def _update(self, how: str, place: Value | int, word: Value | int) -> Value:
        """Gives the word as it was."""
        operands: Any = (self._words + place).ir, self._code.word(word).ir
        return self._size.new(self._builder.atomic_rmw(how, *operands, "seq_cst"))


def _own(worker: Value, field: int) -> Value:
    return worker * _LINE + (_WORKERS + field)
