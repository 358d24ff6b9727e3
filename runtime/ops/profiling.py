"""`ow.profile()`: records the time that each op, node and compiled region takes.

Whoever runs one checks `active` first, so nothing is paid while no profile is open.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opwright.runtime.values.errors import InvalidArgumentError
from opwright.runtime.values.public import public

MAX_EVENTS = 200_000  # in a trace; the totals count all
_SHOWN = 30  # rows in each table of the report

active: list[Profile] = []


class Label(NamedTuple):
    """What a span of time is spent on."""

    name: str
    op: str
    fused: tuple[tuple[str, str], ...] = ()
    remark: str = ""


@dataclass
class Entry:
    """The totals of one node, loop or fused region, or of the eager calls of an op."""

    name: str
    op: str
    fused: tuple[tuple[str, str], ...]
    """The name and the op of each node that was compiled into it."""
    remark: str
    """Why it was not compiled."""
    calls: int = 0
    seconds: float = 0.0
    """Its own time, without that of the entries inside it."""


@public
class Profile:
    """What `ow.profile()` has recorded. `print` it for a report."""

    def __init__(self) -> None:
        self._entries: dict[Label, Entry] = {}
        self._events: list[tuple[Label, int, float, float]] = []
        self._started = time.perf_counter()
        self._recording = threading.Lock()

    @property
    def nodes(self) -> list[Entry]:
        """An entry for each node, loop and fused region, the slowest first.

        Each has `name`, `op`, `calls`, its own `seconds`, the nodes that were `fused`
        into it, and a `remark` that says why it was not compiled.
        """
        return sorted(self._entries.values(), key=lambda entry: -entry.seconds)

    @property
    def ops(self) -> dict[str, float]:
        """The seconds spent in each op, the slowest first."""
        seconds: dict[str, float] = {}
        for entry in self.nodes:
            seconds[entry.op] = seconds.get(entry.op, 0.0) + entry.seconds
        return dict(sorted(seconds.items(), key=lambda item: -item[1]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a Chrome trace, which Perfetto and chrome://tracing show."""
        import json

        from opwright.atomic import atomic_write

        events = [
            {
                "name": label.name,
                "cat": label.op,
                "ph": "X",
                "ts": (start - self._started) * 1e6,
                "dur": seconds * 1e6,
                "pid": os.getpid(),
                "tid": thread,
                "args": {
                    "op": label.op,
                    "fused": _counted(label.fused),
                    "not compiled": label.remark,
                },
            }
            for label, thread, start, seconds in self._events
        ]
        try:
            with atomic_write(Path(path)) as file:
                file.write(json.dumps({"traceEvents": events}).encode())
        except OSError as error:
            raise InvalidArgumentError(
                f"cannot write {path}: {error.strerror}"
            ) from None

    def __repr__(self) -> str:
        entries = self.nodes
        if not entries:
            return "No op ran."
        total = sum(entry.seconds for entry in entries)
        calls: Counter[str] = Counter()
        for entry in entries:
            calls[entry.op] += entry.calls
        by_op = [(seconds, calls[op], op) for op, seconds in self.ops.items()]
        by_node = [(x.seconds, x.calls, _described(x)) for x in entries]
        lines = [*_table("op", by_op, total), "", *_table("node", by_node, total)]
        if len(self._events) >= MAX_EVENTS:
            lines += ["", f"A trace holds only the first {MAX_EVENTS:,} calls."]
        return "\n".join(lines)

    def _record(self, label: Label, start: float, seconds: float, own: float) -> None:
        with self._recording:
            if (entry := self._entries.get(label)) is None:
                entry = self._entries[label] = Entry(*label)
            entry.calls += 1
            entry.seconds += own
            if len(self._events) < MAX_EVENTS:
                self._events.append((label, threading.get_native_id(), start, seconds))


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Records the eager calls, Sessions and models that run in a `with` block.

    It gives a `Profile`, which covers every thread of the process.
    """
    active.append(recorded := Profile())
    try:
        yield recorded
    finally:
        active.remove(recorded)


class _Open(threading.local):
    span: Span | None = None


_open = _Open()


class Span:
    """Times a `with` block for the active profiles. `label` may change inside it."""

    def __init__(self, label: Label) -> None:
        self.label = label
        self._inner = 0.0

    def __enter__(self) -> Span:
        self._outer, _open.span = _open.span, self
        self._start = time.perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        seconds = time.perf_counter() - self._start
        for each in active.copy():
            each._record(self.label, self._start, seconds, seconds - self._inner)
        _open.span = self._outer
        if self._outer:
            self._outer._inner += time.perf_counter() - self._start


@contextlib.contextmanager
def timed(work: str) -> Iterator[None]:
    """Times work that is no node, such as an eager call. It is also a decorator."""
    with Span(Label(work, work)):
        yield


def _counted(fused: Iterable[tuple[str, str]]) -> str:
    counts = Counter(op for _, op in fused)
    return ", ".join(f"{n} {op}" if n > 1 else op for op, n in counts.items())


def _described(entry: Entry) -> str:
    text = entry.name if entry.name == entry.op else f"{entry.name} ({entry.op})"
    if entry.fused:
        first, last = entry.fused[0][0], entry.fused[-1][0]
        text += f"\nfused from {first} to {last}: {_counted(entry.fused)}"
    if entry.remark:
        text += f"\nnot compiled: {entry.remark}"
    return text


def _table(
    subject: str, rows: Sequence[tuple[float, int, str]], total: float
) -> Iterator[str]:
    yield f"{'ms':>10} {'share':>6} {'calls':>7}  {subject}"
    shown = list(rows[:_SHOWN])
    if rest := rows[_SHOWN:]:
        seconds, calls = sum(x[0] for x in rest), sum(x[1] for x in rest)
        shown.append((seconds, calls, f"{len(rest):,} more"))
    for seconds, calls, text in shown:
        figures = f"{seconds * 1e3:10.3f} {seconds / (total or 1):6.1%} {calls:7,}  "
        yield figures + text.replace("\n", "\n  " + " " * len(figures))
