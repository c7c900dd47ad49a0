# SPDX-License-Identifier: GPL-2.0
"""Read TAP, the format in which kselftests and every suite's guest report."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_PLAN = re.compile(r"1\.\.(\d+)\b.*")
_POINT = re.compile(r"(ok|not ok) (\d+) ?(.*)")
_DIRECTIVE = re.compile(r"# *(SKIP|XFAIL|XPASS|TODO)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Point:
    """The line that ends one test."""

    ok: bool
    number: str
    #: The rest of the line, with any directive.
    title: str
    #: The comments since the last point, each without its "# ". They may be TAP themselves.
    comments: list[str]

    @property
    def directive(self) -> str:
        """SKIP or the like, if the test says that it did not run as usual."""
        return found[1].upper() if (found := _DIRECTIVE.search(self.title)) else ""


class Stream:
    """Yields each point as its line arrives. Afterwards, `planned` is the sum of the plans."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = lines
        self.planned = 0

    def __iter__(self) -> Iterator[Point]:
        comments: list[str] = []
        for line in map(str.rstrip, self._lines):
            if point := _POINT.fullmatch(line):
                yield Point(point[1] == "ok", point[2], point[3], comments)
                comments = []
            elif plan := _PLAN.fullmatch(line):
                self.planned += int(plan[1])
            elif line.startswith("# "):
                comments.append(line[2:])
