# SPDX-License-Identifier: GPL-2.0
"""Turn what a workload printed into costs, in nanoseconds of the guest's clock."""

import re
from collections.abc import Callable

from harness.host import Error

Parser = Callable[[str], list[float]]

KIB = 1024
_NUMBER = r"(\d+(?:\.\d+)?)"


def _numbers(pattern: str, output: str) -> list[float]:
    numbers = [float(text) for text in re.findall(pattern, output, re.MULTILINE)]
    if 0 in numbers:
        raise Error("a run measured zero")
    return numbers


def latency(label: str, speedup: int = 1) -> Parser:
    """LMBench's `LABEL: N microseconds`, from a clock `speedup` times too fast."""
    pattern = rf"^{re.escape(label)}: {_NUMBER} microseconds$"
    return lambda output: [us * 1000 / speedup for us in _numbers(pattern, output)]


def bandwidth(prefix: str, speedup: int = 1) -> Parser:
    """LMBench's `PREFIX N MB/sec`, as the cost of a KiB. Its MB is a million bytes."""
    pattern = rf"^{prefix} {_NUMBER} MB/sec$"
    return lambda output: [KIB * 1000 / (rate * speedup) for rate in _numbers(pattern, output)]


def costs(units: int = 1) -> Parser:
    """The `cost=N` lines of the programs in workloads/, each the cost of `units`."""
    return lambda output: [cost / units for cost in _numbers(rf"^cost={_NUMBER}$", output)]


def elapsed(output: str) -> list[float]:
    """The time of each command run by `workload measure`."""
    return _numbers(rf"^elapsed={_NUMBER} ", output)


def per_request(output: str) -> list[float]:
    """Pairs of a short and a long load. Their difference leaves the client's start-up out."""
    counts = _numbers(rf"^requests={_NUMBER}\b", output)
    times = elapsed(output)
    if len(counts) != len(times) or len(counts) % 2:
        raise Error("the short and the long loads do not pair up")
    found = []
    for short in range(0, len(counts), 2):
        requests, time = counts[short + 1] - counts[short], times[short + 1] - times[short]
        if requests <= 0 or time <= 0:
            raise Error("a long load did no more than its short one")
        found.append(time / requests)
    return found


def wrk(page_size: int) -> Parser:
    """As per_request(), where every request of wrk's must have fetched the page."""
    pattern = r"^requests=(\d+) bytes=(\d+) errors=(\d+)$"

    def parse(output: str) -> list[float]:
        for totals in re.findall(pattern, output, re.MULTILINE):
            requests, received, errors = map(int, totals)
            if errors or received < requests * page_size:
                raise Error(f"wrk got {requests} replies, {received} bytes and {errors} errors")
        return per_request(output)

    return parse
