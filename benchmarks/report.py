"""Results as Markdown tables, and their places in the manual's page."""

import importlib.metadata
import os
import platform
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import threadpoolctl

from benchmarks import bridges
from benchmarks.baselines import Comparison
from benchmarks.memory import Peak
from benchmarks.rows import (
    ONNX,
    OPENVINO,
    OURS,
    PEERS,
    TENSORFLOW,
    UNFROZEN,
    Result,
    Target,
)
from benchmarks.thresholds import Timing
from opwright.runtime.jit.processor import processor

_PACKAGES = (
    "numpy",
    "numba",
    "tensorflow-cpu",
    "tensorflow",
    "jax",
    "torch",
    "onnxruntime",
    "openvino",
)
_SETTINGS = ("OPENBLAS_", "OMP_", "MKL_", "OPWRIGHT_NUM_THREADS", "TF_ENABLE_", "XLA_")
_HEADLINES = (
    ("generate", TENSORFLOW, "Generate TensorFlow's ops"),
    ("start", TENSORFLOW, "Start Python and run one op"),
    ("30 common ops", TENSORFLOW, "Thirty common ops, geometric mean"),
    ("The five models", TENSORFLOW, "Five whole models of one shape, geometric mean"),
    (
        "The three convolutional ones",
        ONNX,
        "The three convolutional ones, over ONNX Runtime's time",
    ),
    ("All seven", TENSORFLOW, "Seven models of varying shapes, geometric mean"),
    ("The first five", OPENVINO, "Five of those, over OpenVINO's time"),
)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = next(
        each
        for each in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
        if seconds >= each[0]
    )
    value = seconds / scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def ratio(value: float) -> str:
    return f"{value:.{3 if value < 0.1 else 2}f}"


def geometric_mean(work: str, results: Sequence[Result], target: Target) -> Result:
    """Several rows as one, beside the peers that the target names and all rows have."""
    names = [OURS, TENSORFLOW]
    for peer, limit in (ONNX, target.onnx), (OPENVINO, target.openvino):
        if limit and all(peer in each.seconds for each in results):
            names.append(peer)
    seconds = {
        name: statistics.geometric_mean(each.seconds[name] for each in results)
        for name in names
    }
    return Result(work, f"{work}, geometric mean", target, seconds)


def headline_table(results: Iterable[Result]) -> str:
    """The README's few rows."""
    seconds = {each.name: each.seconds for each in results}
    rows = (
        [work, ratio(seconds[name][OURS] / seconds[name][peer])]
        for name, peer, work in _HEADLINES
        if peer in seconds.get(name, ())
    )
    return _table(["Work", "Ratio"], rows)


def targets_table(results: Sequence[Result]) -> str:
    """It has a column for each contender that took part."""
    order = OURS, UNFROZEN, *PEERS
    names = [name for name in order if any(name in each.seconds for each in results)]
    header = ["Work", *names, "Ratio", "Target", "Met"]
    return _table(header, (_target_cells(each, names) for each in results))


def _target_cells(result: Result, names: Sequence[str]) -> list[str]:
    memory, checks = result.memory or {}, result.checks
    times = [
        duration(result.seconds.get(name))
        + (f", {memory[name]:.0f} MiB" if name in memory else "")
        for name in names
    ]
    ratios = [ratio(value) + unit for value, _, unit in checks if unit != " MiB"]
    limits = [f"{limit}{unit}" for _, limit, unit in checks if limit]
    return [
        result.work,
        *times,
        "; ".join(ratios),
        "; ".join(limits),
        _met(result.meets_target),
    ]


def _met(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def common_table(results: Iterable[Result]) -> str:
    header = [
        "Op",
        "Work",
        OURS,
        TENSORFLOW,
        "Ratio",
        "Met",
        "First call",
        "First ever",
    ]
    return _table(
        header,
        (
            [
                each.name,
                each.work,
                duration(each.seconds[OURS]),
                duration(each.seconds[TENSORFLOW]),
                ratio(each.over_tensorflow),
                _met(each.meets_target),
                duration(each.first_in_process),
                duration(each.first_ever),
            ]
            for each in results
        ),
    )


def first_calls_table(results: Iterable[Result]) -> str:
    rows = (
        [each.work, duration(each.first_in_process), duration(each.first_ever)]
        for each in results
        if each.first_ever
    )
    return _table(["Work", "First call", "First ever"], rows)


def bridges_table(timings: Iterable[bridges.Timing], ours: str = "Bridged") -> str:
    rows = (
        [
            work,
            f"{size:,}",
            duration(bridged),
            duration(by_hand),
            *_verdict(bridged / by_hand, target),
        ]
        for work, size, bridged, by_hand, target in timings
    )
    header = ["Where", "Elements", ours, "By hand", "Ratio", "Target", "Met"]
    return _table(header, rows)


def baselines_table(comparisons: Iterable[Comparison]) -> str:
    def cells(each: Comparison) -> list[str]:
        show = duration if each.is_time else "{:.2g}".format
        baseline = f"{each.against}: {show(each.baseline)}"
        share = each.value / each.baseline
        return [each.work, show(each.value), baseline, *_verdict(share, each.target)]

    header = ["Work", OURS, "Against", "Ratio", "Target", "Met"]
    return _table(header, map(cells, comparisons))


def memory_table(peaks: Iterable[Peak]) -> str:
    rows = (
        [
            work,
            f"{late:.0f} MiB",
            f"{few}: {early:.0f} MiB",
            *_verdict(late / early, target),
        ]
        for work, few, early, late, target in peaks
    )
    return _table(["Work", "Peak", "Against", "Ratio", "Target", "Met"], rows)


def _verdict(value: float, target: float) -> list[str]:
    return [ratio(value), str(target), _met(value <= target)]


def thresholds_table(timings: Iterable[Timing]) -> str:
    rows = (
        [each.work, f"{size:,} {each.unit}", duration(plain), duration(fast)]
        for each, size, plain, fast in timings
    )
    return _table(["Work", "Compiled from", "NumPy there", "Compiled there"], rows)


def machine() -> str:
    """The hardware, the versions, and the settings that bear on speed."""
    info = Path("/proc/cpuinfo")
    named = (
        re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    )
    installed = {each.name: each.version for each in importlib.metadata.distributions()}
    versions = {name.replace("_", "-"): version for name, version in installed.items()}
    blas = [
        f"{each['internal_api']} {each['version']} ({each.get('architecture')} kernels)"
        for each in threadpoolctl.threadpool_info()
        if "numpy" in each["filepath"]
    ]
    settings = [f"`{k}={v}`" for k, v in os.environ.items() if k.startswith(_SETTINGS)]
    packages = [f"{name} {versions[name]}" for name in _PACKAGES if name in versions]
    return (
        f"- Hardware: {os.cpu_count()} cores of {named[1] if named else 'a processor'}"
        f" ({platform.machine()}, vectors of {32 * processor().lanes} bits),"
        f" {platform.system()}\n"
        f"- Versions: Python {platform.python_version()}, {', '.join(packages)}\n"
        f"- NumPy's BLAS: {', '.join(blas) or 'built in'}\n"
        f"- Settings in the environment: {', '.join(sorted(settings)) or 'none'}"
    )


def filled(page: str, sections: Mapping[str, str]) -> str:
    """`page` with each section between its `<!-- name -->` and `<!-- end -->`."""
    for name, text in sections.items():
        before, opening, rest = page.partition(f"<!-- {name} -->\n")
        _, closing, after = rest.partition("<!-- end -->")
        if not closing:
            raise ValueError(f"the page has no place for the section {name!r}")
        page = f"{before}{opening}\n{text}\n\n{closing}{after}"
    return page


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
