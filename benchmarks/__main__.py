"""Measures each row beside its peers, checks that they agree, and prints the ratios."""

import argparse
import contextlib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import calls, processes, report, thresholds
from benchmarks.chart import chart
from benchmarks.rows import Result
from benchmarks.single_ops import COMMON

ROOT = Path(__file__).resolve().parents[1]
_CATALOG = ROOT.parent / "shared" / "catalogs" / "tensorflow" / "ops.pbtxt"
_NAMES = ("generate", "start", *calls.ROWS, "thresholds")
_COMMON = [row.name for row in COMMON]


def main() -> int:
    options = _options()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    chosen = set(options.rows or _NAMES)
    if "common" in chosen:
        chosen.update(_COMMON)
    names = [name for name in _NAMES if name in chosen]
    targeted: list[Result] = []
    common: list[Result] = []
    try:
        for result in _measure(names, options.catalog, options.rounds):
            print(result.name, report.ratio(result.over_tensorflow), file=sys.stderr)
            (common if result.name in _COMMON else targeted).append(result)
    except calls.Disagreement as error:
        print(f"The results disagree. {error}", file=sys.stderr)
        return 1
    if common:
        targeted.append(report.geometric_mean(common))
    sections = {
        "targets": report.targets_table(targeted),
        "first calls": report.first_calls_table(targeted),
        "common ops": report.common_table(common),
        "thresholds": report.thresholds_table(
            thresholds.measure() if "thresholds" in chosen else ()
        ),
        "machine": report.machine(),
    }
    print(*(text for text in sections.values() if text.count("\n") > 1), sep="\n\n")
    if options.write:
        page = ROOT / "docs" / "speed.md"
        page.write_text(report.filled(page.read_text("utf-8"), sections), "utf-8")
        page.with_suffix(".svg").write_text(chart(targeted, common) + "\n", "utf-8")
    return 0


def _measure(
    names: Sequence[str], catalog: Path | None, rounds: int
) -> Iterator[Result]:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(calls.Arena(Path(folder), rounds)) as arena,
    ):
        for name in names:
            if name == "generate":
                yield from processes.generate(catalog, Path(folder), rounds)
            elif name == "start":
                yield processes.start(rounds)
            elif name in calls.ROWS:
                yield arena.measure(calls.ROWS[name])


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    known = ", ".join(_NAMES)
    parser.add_argument(
        "rows", nargs="*", help=f"all by default; `common` is the thirty ops: {known}"
    )
    parser.add_argument("--rounds", type=int, default=7, help="turns of each contender")
    parser.add_argument(
        "--catalog",
        type=Path,
        default=_CATALOG if _CATALOG.exists() else None,
        help="TensorFlow's ops.pbtxt; without one, the installed TensorFlow's registry",
    )
    parser.add_argument(
        "--write", action="store_true", help="put the figures into docs/speed.md"
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - {"common", *_NAMES}:
        parser.error(f"no row is called {min(unknown)}; there are common, {known}")
    if options.rounds < 1:
        parser.error(f"--rounds must be 1 or more, got {options.rounds}")
    if options.catalog and not options.catalog.is_file():
        parser.error(f"--catalog: there is no file {options.catalog}")
    if options.write and options.rows:
        parser.error("--write needs every row, so name none")
    if not importlib.util.find_spec("tensorflow"):
        parser.error('TensorFlow is the peer; pip install ".[tensorflow]"')
    return options


if __name__ == "__main__":
    sys.exit(main())
