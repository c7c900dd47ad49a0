# SPDX-License-Identifier: GPL-2.0
"""What the module's profile says of a workload: memory per call, and how often calls fetch."""

import re
from itertools import zip_longest

from harness.host import Error

from .results import Memory, Rates
from .stats import percentile_bound

_EXECVE = "x86_64:59"


def _lines(output: str) -> dict[str, dict[str, str]]:
    """The fields of each system call."""
    found = re.findall(r"^profile: ([^#\s]+) (.*)", output, re.MULTILINE)
    return {call: dict(re.findall(r"(\w+)=(\S*)", fields)) for call, fields in found}


def rates(output: str) -> Rates:
    """The profile sees only calls that fetch, so the row has ftrace count them all."""
    lines = _lines(output)
    counted = re.search(r"entries-written: \d+/(\d+)", output)
    fetching = sum(int(line["calls"]) for line in lines.values())
    if not counted or not 0 < fetching <= int(counted[1]):
        raise Error("the system calls were not counted")
    doubled = {call: int(line["doubled_calls"]) for call, line in lines.items()}
    return Rates(int(counted[1]), fetching, sum(doubled.values()), doubled.get(_EXECVE, 0))


def memory(output: str) -> Memory:
    """Sum the profile's lines, one per system call, into figures over all calls that fetched."""
    lines = _lines(output).values()
    calls = sum(int(line["calls"]) for line in lines)
    if not calls:
        raise Error("the profile is empty")
    histograms = [[int(n) for n in line["memory_hist"].split(",") if n] for line in lines]
    histogram = [sum(bucket) for bucket in zip_longest(*histograms, fillvalue=0)]
    peak = max(int(line["peak_memory"]) for line in lines)
    return Memory(
        calls=calls,
        mean=sum(int(line["memory"]) for line in lines) / calls,
        p99=min(percentile_bound(histogram, 0.99), peak),
        peak=peak,
    )
