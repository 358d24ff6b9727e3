"""Draws each row's time over TensorFlow's as a bar on a logarithmic scale."""

import math
from collections.abc import Sequence
from pathlib import Path

import jinja2

from benchmarks.report import ratio
from benchmarks.rows import Result

_LEFT, _WIDTH = 60, 320  # of the bars; the whole chart is 400 wide, to suit a phone


def chart(targeted: Sequence[Result], common: Sequence[Result]) -> str:
    """The SVG text."""
    ordered = sorted(common, key=lambda each: each.over_tensorflow)
    bars = [(each.work, each) for each in targeted] + [(r.name, r) for r in ordered]
    powers = [math.log10(each.over_tensorflow) for _, each in bars]
    low, high = math.floor(min(*powers, -1) - 0.3), math.ceil(max(*powers, 0) + 0.3)

    def place(value: float) -> float:
        return round(_LEFT + _WIDTH * (math.log10(value) - low) / (high - low), 1)

    source = Path(__file__).with_name("chart.svg.jinja").read_text()
    template: jinja2.Template = jinja2.Template(
        source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    ticks = [10.0**power for power in range(low, high + 1)]
    return template.render(
        bars=bars, gap_at=len(targeted), ticks=ticks, place=place, ratio=ratio
    )
