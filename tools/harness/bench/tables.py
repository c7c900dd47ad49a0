# SPDX-License-Identifier: GPL-2.0
"""Results as Markdown tables, padded so that they also read well in a terminal."""

import re
from collections.abc import Callable
from dataclasses import astuple

from .call_limits import allowance
from .captions import CAPTIONS
from .model import Config, Method
from .results import Results, RowResult
from .stats import mean_overhead
from .targets import GROUP_SIZES, Verdict, group_mean, verdicts

_COMPARED = (Config.CONTROL, Config.HOOKED, Config.ENFORCING)


def markdown(header: list[str], lines: list[list[str]], *, text_columns: int = 1) -> str:
    """A table whose first columns are text and the rest numbers. Empty if there are no lines."""
    if not lines:
        return ""
    table = [[cell.replace("|", "\\|") for cell in line] for line in [header, *lines]]
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    rule = ["-" * w if i < text_columns else "-" * (w - 1) + ":" for i, w in enumerate(widths)]
    table.insert(1, rule)

    def pad(line: list[str]) -> str:
        return " | ".join(
            cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i])
            for i, cell in enumerate(line)
        )

    return "\n".join(f"| {pad(line)} |" for line in table)


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.1f}" if value < 100 else f"{value:,.0f}"


def _difference(value: float | None) -> str:
    return "" if value is None else f"{value:+z,.0f}"


def _percent(value: float | None) -> str:
    return "" if value is None else f"{value:+z.2f}%"


def _overhead(ratio: float | None) -> str:
    return "" if ratio is None else _percent((ratio - 1) * 100)


def _cost(results: Results, row: RowResult, config: Config) -> str:
    if config in row.errors:
        return "failed"
    figure = row.figures.get(config)
    if figure and results.method is Method.WALL_TIME:
        return f"{_number(figure.value)} ({figure.spread:.1%})"
    return _number(figure.value if figure else None)


def _comparison(results: Results, group: str) -> str:
    lines = [
        [
            row_id,
            row.per,
            _cost(results, row, Config.STOCK),
            _cost(results, row, Config.ENFORCING),
            *(_overhead(results.ratio(row_id, config)) for config in _COMPARED),
        ]
        for row_id, row in results.group(group).items()
    ]
    if len(lines) == GROUP_SIZES.get(group):
        means = (_percent(group_mean(results, group, config)) for config in _COMPARED)
        lines.append(["**Geometric mean**", "", "", "", *means])
    header = ["Row", "Per", "Stock", "Enforcing", "Control", "Hooked only", "Overhead"]
    return markdown(header, lines, text_columns=2)


def _change(results: Results, row_id: str) -> list[str]:
    """A row's base, its cost with the module, and their difference and ratio."""
    return [
        _number(results.base(row_id)),
        _cost(results, results.rows[row_id], Config.ENFORCING),
        _difference(results.added(row_id)),
        _overhead(results.ratio(row_id, Config.ENFORCING)),
    ]


def _allowed(results: Results, row_id: str) -> str:
    """The most that the module may add to a call. Wall time has no targets."""
    counted = results.method is Method.INSTRUCTIONS
    limit, added = allowance(results, row_id) if counted else None, results.added(row_id)
    missed = limit is not None and added is not None and added > limit
    return f"**{_difference(limit)}**" if missed else _difference(limit)


def _calls(results: Results) -> str:
    lines = [
        [
            row_id,
            _cost(results, row, Config.STOCK),
            *_change(results, row_id),
            _allowed(results, row_id),
        ]
        for row_id, row in results.group("calls").items()
    ]
    return markdown(
        ["Row", "Stock", "No module", "Enforcing", "Added", "Overhead", "Allowed"], lines
    )


def _events(results: Results) -> str:
    if results.plugin_refusal:
        return f"**Not counted.** QEMU cannot load the plugin: `{results.plugin_refusal}`"
    lines = []
    for row_id, row in results.group("calls").items():
        without, enforcing = row.events.get(Config.HOOKED), row.events.get(Config.ENFORCING)
        if without and enforcing:
            pairs = zip(astuple(without), astuple(enforcing), strict=True)
            lines.append(
                [row_id, *(f"{_difference(new - old)} ({old:,.0f})" for old, new in pairs)]
            )
    header = ["Row", "STAC pairs", "Fences", "Returns", "Strings", "Code lines", "Data lines"]
    return markdown(header, lines)


def _turned(results: Results, group: str, base: str) -> str:
    lines = [
        [row.baseline or row_id, *_change(results, row_id)]
        for row_id, row in results.group(group).items()
    ]
    return markdown(["Row", base, "With the setting", "Added", "Overhead"], lines)


def _lockstep(results: Results) -> str:
    lines = [
        [row_id.removeprefix("lockstep-"), row.per, *_change(results, row_id)]
        for row_id, row in results.group("lockstep").items()
        if row.baseline
    ]
    return markdown(["Row", "Per", "Alone", "Lockstep", "Added", "Overhead"], lines, text_columns=2)


def _cells(results: Results, group: str) -> dict[tuple[str, str], str]:
    return {row.cell: row_id for row_id, row in results.group(group).items() if row.cell}


def _grid(results: Results, group: str, corner: str, last: dict[str, str] | None = None) -> str:
    """Enforcing costs by line and column, after the cost without the module."""
    cells = _cells(results, group)
    columns = list(dict.fromkeys(column for _, column in cells))
    lines = []
    for name in dict.fromkeys(line for line, _ in cells):
        row_ids = [cells.get((name, column)) for column in columns]
        costs = [_cost(results, results.rows[i], Config.ENFORCING) if i else "" for i in row_ids]
        lines.append([name, _number(results.base(next(filter(None, row_ids)))), *costs])
    if last:
        lines.append(["**Over the best**", "", *(last[column] for column in columns)])
    return markdown([corner, "No module", *columns], lines)


def threshold_regret(results: Results) -> dict[str, float]:
    """For each tree_threshold, the mean percentage over the best threshold for each pattern."""
    lines: dict[str, dict[str, float]] = {}
    cells = _cells(results, "index")
    for (line, threshold), row_id in cells.items():
        if value := results.value(row_id, Config.ENFORCING):
            lines.setdefault(line, {})[threshold] = value
    thresholds = {threshold for _, threshold in cells}
    if not lines or any(costs.keys() != thresholds for costs in lines.values()):
        return {}
    return {
        threshold: mean_overhead([line[threshold] / min(line.values()) for line in lines.values()])
        for threshold in thresholds
    }


def _index(results: Results) -> str:
    regret = {key: f"{value:+.1f}%" for key, value in threshold_regret(results).items()}
    return _grid(results, "index", "Ranges", regret)


def _memory(results: Results) -> str:
    lines = []
    for row_id, row in results.group("memory").items():
        if figure := row.figures.get(Config.ENFORCING):
            used = figure.memory
            numbers = (
                (used.calls, used.mean, used.p99, used.peak) if used else (0, figure.value, 0, 0)
            )
            lines.append(
                [row_id.removeprefix("memory-"), *(f"{n:,.0f}" if n else "" for n in numbers)]
            )
    return markdown(["Workload", "Calls", "Mean", "99% at most", "Peak"], lines)


def _one_in(count: int, calls: int) -> str:
    return f"1 in {_number(calls / count)}" if count else "none"


def _rates(results: Results) -> str:
    lines = []
    for row_id, row in results.group("memory").items():
        figure = row.figures.get(Config.ENFORCING)
        if rates := figure and figure.rates:
            counts = (rates.fetching, rates.doubling, rates.doubling - rates.doubling_execve)
            shares = (_one_in(count, rates.calls) for count in counts)
            lines.append([row_id.removeprefix("memory-"), f"{rates.calls:,}", *shares])
    return markdown(["Workload", "Calls", "Fetch", "Fetch twice", "Without execve"], lines)


def _engine(results: Results) -> str:
    lines = []
    for name, nanoseconds in results.engine.items():
        plain = results.engine.get(re.sub(r"/.*/", "/plain/", name))
        lines.append([name, _number(nanoseconds), f"{nanoseconds / plain:.2f}x" if plain else ""])
    return markdown(["Benchmark", "Nanoseconds", "Against plain"], lines)


def _amount(value: float, unit: str) -> str:
    return {
        "%": _percent(value),
        "±%": _percent(value),
        "instructions": f"{value:+z.1f} instructions",
        "bytes": f"{value:,.0f} bytes",
        "x": f"{value:.2f}x",
    }[unit]


def _verdict(verdict: Verdict, value: float) -> list[str]:
    limit = f"±{verdict.limit}%" if verdict.unit == "±%" else _amount(verdict.limit, verdict.unit)
    name = f"{verdict.name} ({verdict.where})" if verdict.where else verdict.name
    return [name, _amount(value, verdict.unit), limit, "met" if verdict.met else "**missed**"]


def _targets(results: Results) -> str:
    lines = [_verdict(v, v.value) for v in verdicts(results) if v.value is not None]
    return markdown(["Target", "Measured", "At most", "Verdict"], lines)


def _failures(results: Results) -> str:
    lines = [
        [row_id, config, error]
        for row_id, row in results.rows.items()
        for config, error in row.errors.items()
    ]
    return markdown(["Row", "Kernel", "Why"], lines, text_columns=3)


def _setting(results: Results) -> str:
    lines = [["Unit", results.method.unit], *map(list, results.setting.items())]
    return markdown(["Setting", "Value"], lines, text_columns=2)


#: Every table by the name that a page can ask for, with its heading in a report.
TABLES: dict[str, tuple[str, Callable[[Results], str]]] = {
    "setting": ("Setting", _setting),
    "latency": ("LMBench latency", lambda r: _comparison(r, "latency")),
    "io": ("LMBench I/O", lambda r: _comparison(r, "io")),
    "system": ("Processes, files and memory", lambda r: _comparison(r, "system")),
    "servers": ("Programs", lambda r: _comparison(r, "servers")),
    "calls": ("Ordinary calls", _calls),
    "events": ("What instruction counts hide", _events),
    "exempt": ("An exemption for another call", lambda r: _turned(r, "exempt", "Default knobs")),
    "cgroup": ("An exemption for another cgroup", lambda r: _turned(r, "cgroup", "Default knobs")),
    "report": ("report=changed", lambda r: _turned(r, "report", "Default knobs")),
    "detect": ("mode=detect with report=changed", lambda r: _turned(r, "detect", "Stock")),
    "tracers": ("tracers=on", lambda r: _turned(r, "tracers", "Default knobs")),
    "lockstep": ("Variants in lockstep", _lockstep),
    "pages": ("Large fetches, per page", lambda r: _grid(r, "pages", "Pages")),
    "ranges": ("Many ranges, per fetch", lambda r: _grid(r, "ranges", "Ranges")),
    "threads": ("Threads, per call", lambda r: _grid(r, "threads", "Threads")),
    "index": ("tree_threshold, per fetch", _index),
    "zero-copy": ("zero_copy, per KiB", lambda r: _grid(r, "zero-copy", "Row")),
    "pin-limit": ("pin_limit, per KiB", lambda r: _grid(r, "pin-limit", "Write")),
    "memory": ("Bytes per call that fetches", _memory),
    "rates": ("How often calls fetch twice", _rates),
    "engine": ("The engine alone, in wall time on the host", _engine),
    "targets": ("Targets", _targets),
    "failures": ("Rows that failed", _failures),
}


def report(results: Results, *, captions: bool = False) -> str:
    """Every table that has something in it."""
    if results.method is Method.INSTRUCTIONS:
        parts = ["# Instruction counts under emulation, not wall time"]
    else:
        parts = ["# Wall time in nanoseconds: the median of 11 runs (and its interquartile range)"]
    for name, (heading, render) in TABLES.items():
        if table := render(results):
            caption = [CAPTIONS[name].strip()] if captions and name in CAPTIONS else []
            parts += [f"## {heading}", *caption, table]
    return "\n\n".join(parts) + "\n"
