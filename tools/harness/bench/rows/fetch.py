# SPDX-License-Identifier: GPL-2.0
"""Patterns of fetches. The fixture that makes them loads only into the hooked kernel."""

from dataclasses import replace

from .. import parsers
from ..model import Config, Row

PAGE = 4096
PAGES = (1, 2, 8, 32, 128, 512)
RANGES = (10, 100, 1_000, 10_000, 100_000)
THREADS = (1, 2, 4)

#: Order of the fetches, and bytes in each. They start 16 bytes apart.
PATTERNS = {
    "ascending": ("ascending", 8),
    "descending": ("descending", 8),
    "random": ("random", 8),
    "overlapping-ascending": ("ascending", 24),
    "overlapping-descending": ("descending", 24),
    "overlapping-random": ("random", 24),
}


def _row(name: str, group: str, per: str, command: str, units: int = 1) -> Row:
    return Row(
        id=name,
        group=group,
        per=per,
        script=f"workload {command}",
        parse=parsers.costs(units),
        configs=(Config.HOOKED, Config.ENFORCING),
        exact=True,
        fixture=True,
    )


def ranges_row(pattern: str, count: int) -> Row:
    """The cost of one of `count` small fetches in a call."""
    order, size = PATTERNS[pattern]
    command = f"fetch {max(1, 200 // count)} {count} {size} 16 {order}"
    row = _row(f"ranges-{pattern}-{count}", "ranges", "fetch", command, count)
    # A call this long spans many timer ticks, so that another run would tell nothing new.
    return replace(row, runs=1 if count >= 10_000 else 3, cell=(f"{count:,}", pattern))


def _pages_row(pages: int, shape: str) -> Row:
    count, size = (1, pages * PAGE) if shape == "whole" else (pages, PAGE)
    command = f"fetch {max(1, 64 // pages)} {count} {size} {size} ascending"
    row = _row(f"pages-{shape}-{pages}", "pages", "page", command, pages)
    return replace(row, cell=(str(pages), "in one piece" if shape == "whole" else "page by page"))


def _threads_row(threads: int) -> Row:
    row = _row(f"threads-{threads}", "threads", "call", f"fetch-threads 2 {threads}")
    return replace(row, parallel=True, cell=(str(threads), "two fetches of 32 bytes"))


def rows() -> list[Row]:
    """Sizes, then numbers of ranges, then threads."""
    return [
        *(_pages_row(pages, shape) for pages in PAGES for shape in ("whole", "paged")),
        *(ranges_row(pattern, count) for count in RANGES for pattern in PATTERNS),
        *(_threads_row(threads) for threads in THREADS),
    ]
