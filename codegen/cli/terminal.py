"""What commands print: findings, counts and progress."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from opwright.codegen.findings import Finding
from opwright.codegen.output.produce import Progress

_FILES_WORTH_A_BAR = 100


def report(findings: Iterable[Finding]) -> None:
    """Prints one finding a line, to standard error."""
    for finding in findings:
        print(finding, file=sys.stderr)


def counted(count: int, noun: str) -> str:
    """`1 op`, or `1,563 ops`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """A bar that appears for a long run on a terminal, and is gone afterwards."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    # No refresh thread, because the renderer forks.
    bar = progress.Progress(
        console=console.Console(stderr=True), transient=True, auto_refresh=False
    )
    task = bar.add_task(label)
    with ExitStack() as shown:

        def advance(done: int, total: int) -> None:
            if total >= _FILES_WORTH_A_BAR and done % 20 == 1:
                if done == 1:
                    shown.enter_context(bar)
                bar.update(task, completed=done, total=total, refresh=True)

        yield advance
