"""Measures each row beside its peers, checks that they agree, and prints the ratios."""

import argparse
import contextlib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import bridges, calls, processes, report, thresholds
from benchmarks.chart import chart
from benchmarks.networks import CONVOLUTIONAL, NETWORKS
from benchmarks.rows import Result, Target
from benchmarks.single_ops import COMMON

ROOT = Path(__file__).resolve().parents[1]
_CATALOG = ROOT.parent / "shared" / "catalogs" / "tensorflow" / "ops.pbtxt"
_NAMES = ("generate", "start", "first-result", *calls.ROWS, "bridges", "thresholds")
_SETS = {
    "common": [row.name for row in COMMON],
    "models": [network.name for network in NETWORKS],
}
_MEANS = (
    ("The five models", _SETS["models"], Target(tensorflow=0.6)),
    (
        "The three convolutional ones",
        [x.name for x in CONVOLUTIONAL],
        Target(onnx=1.25),
    ),
)
_PROCESS_ROUNDS = 3  # a process of TensorFlow's takes seconds to start


def main() -> int:
    options = _options()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    chosen = {name for row in options.rows or _NAMES for name in _SETS.get(row, [row])}
    results: dict[str, Result] = {}
    try:
        for result in _measure([name for name in _NAMES if name in chosen], options):
            print(result.name, report.ratio(result.over_tensorflow), file=sys.stderr)
            results[result.name] = result
    except calls.Disagreement as error:
        print(f"The results disagree. {error}", file=sys.stderr)
        return 1
    means = [
        report.geometric_mean(work, [results[name] for name in names], target)
        for work, names, target in _MEANS
        if results.keys() >= set(names)
    ]
    common, models = (
        [results.pop(name) for name in names if name in results]
        for names in _SETS.values()
    )
    models += means
    targeted = list(results.values())
    if common:
        work = f"{len(common)} common ops"
        targeted.append(report.geometric_mean(work, common, Target(tensorflow=0.7)))
    sections = {
        "models": report.targets_table(models),
        "targets": report.targets_table(targeted),
        "first calls": report.first_calls_table(models + targeted),
        "common ops": report.common_table(common),
        "bridges": report.bridges_table(
            bridges.measure(options.rounds) if "bridges" in chosen else ()
        ),
        "thresholds": report.thresholds_table(
            thresholds.measure() if "thresholds" in chosen else ()
        ),
        "machine": report.machine(),
    }
    print(*(text for text in sections.values() if text.count("\n") > 1), sep="\n\n")
    if options.write:
        page = ROOT / "docs" / "speed.md"
        page.write_text(report.filled(page.read_text("utf-8"), sections), "utf-8")
        page.with_suffix(".svg").write_text(
            chart(models + targeted, common) + "\n", "utf-8"
        )
    return 0


def _measure(names: Sequence[str], options: argparse.Namespace) -> Iterator[Result]:
    few = min(options.rounds, _PROCESS_ROUNDS)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(
            calls.Arena(models := options.models or Path(folder), options.rounds)
        ) as arena,
    ):
        models.mkdir(parents=True, exist_ok=True)
        for name in names:
            if name == "generate":
                yield from processes.generate(options.catalog, Path(folder), few)
            elif name == "start":
                yield processes.start(few)
            elif name == "first-result":
                arena.save(NETWORKS[0])
                yield from processes.first_result(NETWORKS[0], models.resolve(), few)
            elif name in calls.ROWS:
                yield arena.measure(calls.ROWS[name])


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    known = ", ".join([*_SETS, *_NAMES])
    parser.add_argument(
        "rows", nargs="*", help=f"all by default; the first two are sets: {known}"
    )
    parser.add_argument("--rounds", type=int, default=7, help="turns of each contender")
    parser.add_argument(
        "--catalog",
        type=Path,
        default=_CATALOG if _CATALOG.exists() else None,
        help="TensorFlow's ops.pbtxt; without one, the installed TensorFlow's registry",
    )
    parser.add_argument(
        "--models", type=Path, help="a folder that keeps the models for the next run"
    )
    parser.add_argument(
        "--write", action="store_true", help="put the figures into docs/speed.md"
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - {*_SETS, *_NAMES}:
        parser.error(f"no row is called {min(unknown)}; there are {known}")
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
