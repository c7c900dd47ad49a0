# SPDX-License-Identifier: GPL-2.0
"""The statistics of the report."""

from collections.abc import Sequence
from statistics import geometric_mean, median, quantiles

from .model import Method


def summarise(samples: Sequence[float], method: Method, *, exact: bool) -> tuple[float, float]:
    """A row's figure, and its spread as a fraction of that figure.

    The figure is the median. Only an `exact` count is the least of its runs: in any other row,
    the cheapest run is the one that left most of its work for later. The spread is the range of
    the few counts, or the interquartile range of the wall times.
    """
    if method is Method.INSTRUCTIONS or len(samples) == 1:
        value = min(samples) if exact else median(samples)
        return value, (max(samples) - min(samples)) / value
    lower, _, upper = quantiles(samples, method="inclusive")
    return median(samples), (upper - lower) / median(samples)


def mean_overhead(ratios: Sequence[float]) -> float:
    """The geometric mean of cost ratios, as a percentage over 1."""
    return (geometric_mean(ratios) - 1) * 100


def percentile_bound(histogram: Sequence[int], fraction: float) -> int:
    """An upper bound of a percentile, where bucket k counts the values of k bits."""
    wanted = fraction * sum(histogram)
    seen = 0
    for bits, count in enumerate(histogram):
        seen += count
        if seen >= wanted:
            return (1 << bits) - 1
    return 0
