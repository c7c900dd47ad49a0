# SPDX-License-Identifier: GPL-2.0
"""The chart: each row's overhead against stock, with and without the module."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .model import Config, Method
from .results import Results
from .targets import GROUP_SIZES, group_mean

_GROUPS = {
    "latency": "LMBench latency",
    "io": "LMBench I/O, cost per byte",
    "system": "Processes, files and memory",
    "servers": "Programs",
}
_SERIES = {
    Config.ENFORCING: ("enforcing", "#1f5fa8", -0.14, 0.5),
    Config.HOOKED: ("hooked kernel, no module", "#e0a030", 0.26, 0.26),
}
_STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "firstfetch"}


def _draw_group(axes: Axes, results: Results, group: str, row_ids: list[str]) -> None:
    for config, (label, colour, offset, height) in _SERIES.items():
        values = [((results.ratio(row_id, config) or 1) - 1) * 100 for row_id in row_ids]
        places = [line + offset for line in range(len(row_ids))]
        bars = axes.barh(places, values, height, color=colour, label=label)
        if config is Config.ENFORCING:
            axes.bar_label(bars, [f"{value:+z.1f}%" for value in values], padding=3, fontsize=8)
    mean = group_mean(results, group, Config.ENFORCING) if group in GROUP_SIZES else None
    suffix = "" if mean is None else f": geometric mean {mean:+.1f}%"
    axes.set_title(_GROUPS[group] + suffix, loc="left", fontsize=9, fontweight="bold")
    axes.set_yticks(range(len(row_ids)), row_ids)
    axes.set_ylim(len(row_ids) - 0.4, -0.7)
    axes.margins(x=0.12)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.grid(axis="x", color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.tick_params(length=0)
    axes.set_frame_on(False)


def draw(results: Results, path: Path) -> bool:
    """Write the chart, in the format that the suffix names. False if there is nothing to show."""
    groups = {
        group: row_ids
        for group in _GROUPS
        if (row_ids := [i for i in results.group(group) if results.ratio(i, Config.ENFORCING)])
    }
    if not groups:
        return False
    sizes = [len(row_ids) + 0.3 for row_ids in groups.values()]
    counted = results.method is Method.INSTRUCTIONS
    with mpl.rc_context(_STYLE):
        figure = Figure((7.5, 1 + 0.35 * len(groups) + 0.21 * sum(sizes)), layout="constrained")
        grid = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=sizes)
        panels = list(grid[:, 0])
        for axes, (group, row_ids) in zip(panels, groups.items(), strict=True):
            _draw_group(axes, results, group, row_ids)
        what = "instructions (not wall time)" if counted else "wall time"
        panels[-1].set_xlabel(f"% more {what} than the stock kernel")
        handles, labels = panels[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper right", ncols=2, frameon=False)
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
    return True
