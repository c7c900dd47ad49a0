# SPDX-License-Identifier: GPL-2.0
"""The project's targets, and the control that says whether a run can judge them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from . import call_limits
from .model import Config, Method
from .results import Results
from .rows import calls, lockstep, settings
from .rows.fetch import PATTERNS
from .rows.servers import PIPELINED, SERVERS
from .rows.sweeps import INDEX_PATTERNS, INDEX_RANGES, TREE_THRESHOLDS
from .stats import mean_overhead

GROUP_SIZES = {"latency": 25, "io": 4}
_LATENCY_MEAN = 1.2
_ARM64_LATENCY_MEAN = 2.5


@dataclass(frozen=True)
class Verdict:
    """A target and what was measured. `value` is None unless all of its rows were."""

    name: str
    value: float | None
    limit: float
    #: "%", "±%", "instructions", "bytes" or "x".
    unit: str
    where: str = ""

    @property
    def met(self) -> bool | None:
        """Whether the target holds; None if it was not measured."""
        if self.value is None:
            return None
        return (abs(self.value) if self.unit == "±%" else self.value) <= self.limit


def ratios(results: Results, row_ids: Sequence[str], config: Config) -> dict[str, float]:
    """Each row's cost over that of its base, or nothing if one is missing."""
    found = {row_id: ratio for row_id in row_ids if (ratio := results.ratio(row_id, config))}
    return found if len(found) == len(row_ids) else {}


def _whole(results: Results, *groups: str) -> list[str]:
    row_ids = [row_id for group in groups for row_id in results.group(group)]
    return row_ids if len(row_ids) == sum(GROUP_SIZES[group] for group in groups) else []


def group_mean(results: Results, group: str, config: Config) -> float | None:
    """The mean overhead of "latency" or "io" in percent, if all of its rows were measured."""
    found = ratios(results, _whole(results, group), config)
    return mean_overhead(list(found.values())) if found else None


def _worst(name: str, found: dict[str, float], limit: float, unit: str = "%") -> Verdict:
    if not found:
        return Verdict(name, None, limit, unit)
    row_id = max(found, key=lambda key: abs(found[key] - 1) if unit == "±%" else found[key])
    value = found[row_id] if unit == "x" else (found[row_id] - 1) * 100
    return Verdict(name, value, limit, unit, row_id)


def _ordinary_calls(results: Results) -> Verdict:
    """A call that adds only a few instructions meets the target, whatever their share."""
    name = f"Worst ordinary call that adds over {call_limits.SLACK} instructions"
    found = ratios(results, calls.ORDINARY, Config.ENFORCING)
    added = {row_id: results.added(row_id) or 0 for row_id in found}
    dear = {row_id: found[row_id] for row_id in found if added[row_id] > call_limits.SLACK}
    if found and not dear:
        return Verdict(
            "Worst ordinary call", max(added.values()), call_limits.SLACK, "instructions"
        )
    return _worst(name, dear, call_limits.ORDINARY_PERCENT)


def _beyond_a_copy(results: Results) -> dict[str, float]:
    """The cost of unmarked bulk data, less one copy of its bytes, over that without the module."""
    found = {}
    for row_id in calls.UNMARKED_BULK:
        base, value = (results.value(row_id, c) for c in (Config.HOOKED, Config.ENFORCING))
        copy = call_limits.copy_cost(results, row_id)
        if not base or not value or copy is None:
            return {}
        found[row_id] = (value - copy) / base
    return found


def _overhead(results: Results, row_id: str) -> float | None:
    ratio = results.ratio(row_id, Config.ENFORCING)
    return (ratio - 1) * 100 if ratio else None


def _growth(results: Results) -> dict[str, float]:
    found = {}
    for pattern in PATTERNS:
        few, many = (
            results.value(f"ranges-{pattern}-{count}", Config.ENFORCING)
            for count in (10_000, 100_000)
        )
        if not few or not many:
            return {}
        found[pattern] = many / few
    return found


def _tree_over_list(results: Results) -> dict[str, float]:
    """A tree's cost per fetch over a list's, at the sizes for which the run's default is a list."""
    default = re.search(r"tree_threshold=(\d+)", results.setting.get("Knobs", ""))
    counts = [count for count in INDEX_RANGES if default and count <= int(default[1])]
    found = {}
    for pattern in INDEX_PATTERNS:
        for count in counts:
            tree, listed = (
                results.value(f"index-{pattern}-{count}:tree_threshold={limit}", Config.ENFORCING)
                for limit in (min(TREE_THRESHOLDS), max(TREE_THRESHOLDS))
            )
            if not tree or not listed:
                return {}
            found[f"{count} {pattern}"] = tree / listed
    return found


def verdicts(results: Results) -> list[Verdict]:
    """The targets, then the controls. They are set in instructions, so wall time has none."""
    if results.method is not Method.INSTRUCTIONS:
        return []
    on, control = Config.ENFORCING, Config.CONTROL
    lmbench = _whole(results, "latency", "io")
    latency_mean = _ARM64_LATENCY_MEAN if results.arch == "arm64" else _LATENCY_MEAN
    bulk = _beyond_a_copy(results)
    idle_thread = results.value("memory-idle-thread", on)

    traced = ratios(results, settings.row_ids("tracers"), on)
    tracers = mean_overhead(list(traced.values())) if traced else None

    def mean(name: str, group: str, config: Config, limit: float, unit: str = "%") -> Verdict:
        return Verdict(name, group_mean(results, group, config), limit, unit)

    def worst(name: str, row_ids: Sequence[str], limit: float) -> Verdict:
        found = ratios(results, row_ids, on)
        # The name of the target says which knob was turned.
        return _worst(name, {i.partition(":")[0]: ratio for i, ratio in found.items()}, limit)

    return [
        mean("25 latency rows, geometric mean", "latency", on, latency_mean),
        worst("Worst latency row", _whole(results, "latency"), 6),
        worst("Worst LMBench row", lmbench, 15),
        Verdict("A call that fetches nothing", results.added("null"), 5, "instructions"),
        Verdict("A call with one small fetch", results.added("sig-install"), 20, "instructions"),
        mean("4 I/O rows, geometric mean", "io", on, 1.5),
        worst("nginx, Apache, Redis, per request", SERVERS, 0.6),
        worst("Pipelined Redis, per request", PIPELINED, 1),
        Verdict("SQLite, per commit", _overhead(results, "sqlite"), 1, "%"),
        Verdict("Creating a thread", _overhead(results, "create-thread"), 3, "%"),
        mean("Hooked kernel without the module, latency mean", "latency", Config.HOOKED, 0.4),
        _ordinary_calls(results),
        worst("execve with many arguments", calls.MANY_ARGUMENTS, call_limits.ARGUMENTS_PERCENT),
        _worst("Unmarked bulk data, beyond one more copy", bulk, call_limits.BULK_PERCENT),
        Verdict("Memory that an idle thread keeps", idle_thread, 4096, "bytes"),
        worst("An exemption for another call, extra", settings.row_ids("exempt"), 1),
        worst("An exemption for another cgroup, extra", settings.row_ids("cgroup"), 1),
        worst("report=changed while nothing changes, extra", settings.row_ids("report"), 1),
        worst("mode=detect with report=changed, servers", settings.row_ids("detect"), 5),
        Verdict("tracers=on with nothing attached, latency mean, extra", tracers, 1, "%"),
        worst("A compute-bound program in lockstep, extra", lockstep.COMPUTE, 5),
        _worst("A fetch in a tree against one in a list", _tree_over_list(results), 1.5, "x"),
        _worst("Cost per fetch, 100,000 ranges against 10,000", _growth(results), 1.5, "x"),
        mean("Control: latency mean", "latency", control, 0.3, "±%"),
        mean("Control: I/O mean", "io", control, 0.3, "±%"),
        _worst("Control: worst LMBench row", ratios(results, lmbench, control), 2, "±%"),
        _worst("Control: worst server", ratios(results, SERVERS, control), 0.2, "±%"),
    ]
