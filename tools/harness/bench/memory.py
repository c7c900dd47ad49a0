# SPDX-License-Identifier: GPL-2.0
"""Memory per call, from the module's profile."""

import re
from itertools import zip_longest

from harness.host import Error

from .results import Memory
from .stats import percentile_bound


def from_profile(output: str) -> Memory:
    """Sum the profile's lines, one per system call, into figures over all calls that fetched."""
    lines = [
        dict(re.findall(r"(\w+)=(\S*)", line))
        for line in output.splitlines()
        if line.startswith("profile: ") and not line.startswith("profile: #")
    ]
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
