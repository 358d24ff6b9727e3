"""The thread pool that runs an executable's tasks, with no Python between them.

A worker claims a chunk only when it can start it, and whoever finishes a task's last
chunk opens the next task. So a preempted worker holds up at most one chunk. An idle
worker spins for about as long as waking it would take, and then sleeps.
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
from opwright.runtime.compute.float_mode import in_ieee_mode
from opwright.runtime.compute.threads import thread_count
from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.loops.tasks import HEADER_WORDS
from opwright.runtime.jit.processor import immortal, processor
from opwright.runtime.jit.values import INT32, Value, call_intrinsic

# A table holds a record for each task: these words, and then the task's arguments. The
# length leads to the next record, and a task of one chunk may change its own, to jump.
# A loop of 0 ends the table.
_LOOP, _CHUNKS, _LENGTH = _HEADER = range(HEADER_WORDS)

_SPINS = 6000
_LINE = 8  # words in a cache line
# The pool's shared words. Three counters run on through all tasks: the chunks that have
# been offered, those claimed by a worker, and those done.
_SIZE, _ACQUIRE, _RELEASE, _TABLE, _MOST_SPINS = range(5)
_CLAIMED, _OFFERED, _TASK, _IS_OVER, _DONE = range(_LINE, _LINE + 5)
# Then each worker has a line, with its lock and the next chunk of its share.
_WORKERS = 2 * _LINE
_LOCK, _IS_ASLEEP, _NEXT = range(3)

_Function = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


def run(table: int, is_shared: bool) -> None:
    """Runs the table of tasks at this address: on all workers if it `is_shared`."""
    in_ieee_mode(_run, table, is_shared)


def _run(table: int, is_shared: bool) -> None:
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
    record = [loop, chunks, HEADER_WORDS + len(arguments), *arguments]
    table = np.array(record + [0] * HEADER_WORDS, np.int64)
    run(table.ctypes.data, is_shared=True)


class _ThreadPool:
    """The calling thread is worker 0. The others are threads that never return."""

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
        words[[_SIZE, _ACQUIRE, _RELEASE, _MOST_SPINS]] = size, acquire, release, _SPINS
        for worker in range(size):
            lock = ctypes.PYFUNCTYPE(ctypes.c_int64)(("PyThread_allocate_lock", api))()
            _function(acquire)(lock, 1)
            words[_WORKERS + worker * _LINE + _LOCK] = lock
        for worker in range(1, size):
            work = _function(_worker(is_caller=False))
            arguments = self._address, worker
            thread = threading.Thread(None, work, "opwright", arguments, daemon=True)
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
            code.call(record[_LOOP], task.value + 8 * HEADER_WORDS, chunk)
        task.value += 8 * (record + _LENGTH).load_word()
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
        claimed = worker.read(_CLAIMED)
        with code.builder.if_else((claimed < worker.read(_OFFERED)).ir) as (work, wait):
            with work, code.when(worker.claims(claimed)):
                worker.run_chunk()
                idle.value = code.word(0)
            with wait:
                worker.pause()
                idle.value += 1
                with code.when(idle.value > worker.most_spins):
                    worker.sleep(is_caller)
                    idle.value = code.word(0)
    return code


class _Worker:
    """Emits the code of one worker. Every access to the shared words is atomic."""

    def __init__(self, code: Code) -> None:
        self._code, self._builder = code, code.builder
        self._words, self._number = (
            code.words_at(code.parameters[0]),
            code.parameters[1],
        )
        self._size, self.most_spins = self._words[_SIZE], self._words[_MOST_SPINS]

    def read(self, place: Value | int) -> Value:
        word = self._builder.load_atomic((self._words + place).ir, "seq_cst", 8)
        return self._size.new(word)

    def write(self, place: Value | int, word: Value | int) -> None:
        self._update("xchg", place, word)

    def claims(self, claimed: Value) -> Value:
        place, builder = (self._words + _CLAIMED).ir, self._builder
        outcome = builder.cmpxchg(place, claimed.ir, (claimed + 1).ir, "seq_cst")
        return claimed.new(builder.extract_value(outcome, 1))

    def run_chunk(self) -> None:
        """Runs the next chunk of this worker's share, or steals one from another.

        With fixed shares, a worker mostly reads what it wrote in the previous task.
        """
        code, task, last = self._code, self.read(_TASK), self.read(_OFFERED)
        # A later table may have the same address, so these loads are not invariant.
        loop, chunks, length = (self._field(task, each) for each in _HEADER)
        owner, chunk = Variable(code, self._number), Variable(code, chunks)
        with code.repeat() as leave_if:
            chunk.value = self._update("add", _own(owner.value, _NEXT), 1)
            leave_if(chunk.value < chunks * (owner.value + 1) // self._size)
            owner.value = (owner.value + 1) % self._size
        code.call(loop, task + 8 * HEADER_WORDS, chunk.value)
        with code.when((self._update("add", _DONE, 1) + 1).equals(last)):
            self.open(task + 8 * length)

    def open(self, first: Value) -> None:
        """Runs any single-chunk tasks, then offers the next task or ends the run."""
        code = self._code
        task = Variable(code, first)
        with code.repeat() as leave_if:
            loop, chunks = (self._field(task.value, each) for each in (_LOOP, _CHUNKS))
            leave_if(~chunks.equals(1))
            code.call(loop, task.value + 8 * HEADER_WORDS, code.word(0))
            task.value += 8 * self._field(task.value, _LENGTH)
        with self._builder.if_else(loop.equals(0).ir) as (ending, going_on):
            with ending:
                self.write(_IS_OVER, 1)
                self._wake(code.word(0))
            with going_on:
                self.write(_TASK, task.value)
                with code.range(0, self._size) as worker:
                    self.write(_own(worker, _NEXT), chunks * worker // self._size)
                self._update("add", _OFFERED, chunks)
                with code.range(0, self._size) as worker:
                    self._wake(worker)

    def sleep(self, is_caller: bool) -> None:
        """Whoever clears a worker's flag releases its lock, so no wake-up is lost."""
        code, flag = self._code, _own(self._number, _IS_ASLEEP)
        self.write(flag, 1)
        is_needed = self.read(_CLAIMED) < self.read(_OFFERED)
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
            call_intrinsic(self._builder, "llvm.x86.sse2.pause", ir.VoidType())
        elif processor().triple.startswith(("aarch64", "arm64")):
            call_intrinsic(self._builder, "llvm.aarch64.isb", ir.VoidType(), INT32(15))

    def _wake(self, worker: Value) -> None:
        code, flag = self._code, _own(worker, _IS_ASLEEP)
        with (
            code.when(self.read(flag) > 0),
            code.when(self._update("xchg", flag, 0) > 0),
        ):
            code.call(self._words[_RELEASE], self._words[_own(worker, _LOCK)])

    def _field(self, task: Value, index: int) -> Value:
        return (self._code.words_at(task) + index).load_word()

    def _update(self, how: str, place: Value | int, word: Value | int) -> Value:
        """An atomic read-modify-write, which returns the old word."""
        operands: Any = (self._words + place).ir, self._code.word(word).ir
        return self._size.new(self._builder.atomic_rmw(how, *operands, "seq_cst"))


def _own(worker: Value, field: int) -> Value:
    return worker * _LINE + (_WORKERS + field)
