"""Measures each row beside its peers, checks that they agree, and prints the ratios."""

import argparse
import contextlib
import importlib.util
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import (
    baselines,
    bridges,
    calls,
    composites,
    memory,
    processes,
    report,
    thresholds,
)
from benchmarks.chart import chart
from benchmarks.networks import CONVOLUTIONAL, NETWORKS, save
from benchmarks.rows import Result, Target
from benchmarks.single_ops import COMMON
from benchmarks.workloads import FOR_OPENVINO, WORKLOADS

ROOT = Path(__file__).resolve().parents[1]
_CATALOG = ROOT.parent / "shared" / "catalogs" / "tensorflow" / "ops.pbtxt"
# These rows fill a table of their own, each in its section of the page.
_TABLES: dict[str, Callable[[Any], str]] = {
    "baselines": report.baselines_table,
    "memory": report.memory_table,
    "bridges": report.bridges_table,
    "composites": partial(report.bridges_table, ours="Composite"),
    "thresholds": report.thresholds_table,
}
_NAMES = ("generate", "start", "first-result", *calls.ROWS, *_TABLES)
_SETS = {
    "common": [row.name for row in COMMON],
    "models": [network.name for network in NETWORKS],
    "sizes": [workload.name for workload in WORKLOADS],
}
_MEANS = (
    ("models", "The five models", NETWORKS, Target(tensorflow=0.6)),
    ("models", "The three convolutional ones", CONVOLUTIONAL, Target(onnx=1.25)),
    ("sizes", "All seven", WORKLOADS, Target(tensorflow=0.5)),
    ("sizes", "The first five", FOR_OPENVINO, Target(openvino=1.0)),
    ("targets", "30 common ops", COMMON, Target(tensorflow=0.7)),
)
_PROCESS_ROUNDS = 3  # a process of TensorFlow's takes seconds to start


def main() -> int:
    options = _options()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    chosen = {name for row in options.rows or _NAMES for name in _SETS.get(row, [row])}
    measured, failed = {}, []
    with tempfile.TemporaryDirectory() as temporary:
        models = (options.models or Path(temporary)).resolve()
        models.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(calls.Arena(models, options.rounds)) as arena:
            for name in filter(chosen.__contains__, _NAMES):
                started = time.perf_counter()
                try:
                    measured[name] = list(
                        _measure(name, arena, Path(temporary), options)
                    )
                except Exception:  # the other rows are still worth their minutes
                    traceback.print_exc()
                    failed.append(name)
                seconds = time.perf_counter() - started
                print(f"{name} took {seconds:.0f} s", file=sys.stderr)
    groups = _grouped(measured)
    timed = groups["models"] + groups["sizes"] + groups["targets"]
    sections = {
        **{x: report.targets_table(groups[x]) for x in ("models", "sizes", "targets")},
        "first calls": report.first_calls_table(timed),
        "common ops": report.common_table(groups["common"]),
        **{name: table(measured.get(name, ())) for name, table in _TABLES.items()},
        "machine": report.machine(),
    }
    print(*(text for text in sections.values() if text.count("\n") > 1), sep="\n\n")
    if options.write:
        _fill(ROOT / "docs" / "speed.md", sections)
        _fill(ROOT / "README.md", {"headline": report.headline_table(timed)})
        drawing = chart(timed, groups["common"])
        (ROOT / "docs" / "speed.svg").write_text(drawing + "\n", "utf-8")
    if failed:
        print(f"These rows failed, and are left out: {failed}", file=sys.stderr)
    return bool(failed)


def _measure(
    name: str, arena: calls.Arena, temporary: Path, options: argparse.Namespace
) -> Iterable[Any]:
    few = min(options.rounds, _PROCESS_ROUNDS)
    match name:
        case "generate":
            return processes.generate(options.catalog, temporary, few)
        case "start":
            return [processes.start(few)]
        case "first-result":
            arena.in_tensorflow(save, NETWORKS[0], arena.folder)
            return processes.first_result(NETWORKS[0], arena.folder, few)
        case "baselines":
            return baselines.measure(arena)
        case "memory":
            return memory.measure()
        case "bridges":
            return bridges.measure(options.rounds)
        case "composites":
            return composites.measure(options.rounds)
        case "thresholds":
            return thresholds.measure()
    return [arena.measure(calls.ROWS[name])]


def _grouped(measured: Mapping[str, list[Any]]) -> dict[str, list[Result]]:
    """The results of each set, and the rest as "targets", with geometric means."""
    results = {x.name: x for k in measured if k not in _TABLES for x in measured[k]}
    others = dict(results)
    groups = {
        group: [others.pop(name) for name in names if name in others]
        for group, names in _SETS.items()
    }
    groups["targets"] = list(others.values())
    for group, work, rows, target in _MEANS:
        if all(row.name in results for row in rows):
            members = [results[row.name] for row in rows]
            groups[group].append(report.geometric_mean(work, members, target))
    return groups


def _fill(page: Path, sections: Mapping[str, str]) -> None:
    page.write_text(report.filled(page.read_text("utf-8"), sections), "utf-8")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    known = ", ".join([*_SETS, *_NAMES])
    parser.add_argument(
        "rows", nargs="*", help=f"all by default; the first three are sets: {known}"
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns of each contender")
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
        "--write",
        action="store_true",
        help="put the figures into the manual and README",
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
