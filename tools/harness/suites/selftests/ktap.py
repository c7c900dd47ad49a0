# SPDX-License-Identifier: GPL-2.0
"""Read the output of run_kselftest.sh: a result for each program, after its own behind `# `."""

import re
from collections.abc import Collection
from dataclasses import dataclass

_START = re.compile(r"# selftests: \S+: \S+")
_END = re.compile(r"(ok|not ok) \d+ selftests: (\S+): (\S+)(?: # (.*))?")
_PLAN = re.compile(r"# 1\.\.(\d+)\b.*")
_RESULT = re.compile(r"# (ok|not ok) \d+ ?(.*)")
_NOT_RUN = re.compile(r"# *(SKIP|XFAIL|XPASS|TODO)\b", re.IGNORECASE)
# C tests give the reason after the directive, and shell tests before it.
_NEEDS = re.compile(r"(?=.*# SKIP\b).*\bneeds (CONFIG_\w+).*")


@dataclass(frozen=True)
class Program:
    entry: str
    passed: int
    failures: list[str]
    output: list[str]
    #: Tests that need an option which the kernel is known to lack.
    skipped: list[str]


def _judge(end: re.Match[str], output: list[str], lacks: Collection[str]) -> Program:
    results = [match for line in output if (match := _RESULT.fullmatch(line))]
    planned = sum(int(match[1]) for line in output if (match := _PLAN.fullmatch(line)))
    failures = [match[2] for match in results if match[1] != "ok" or _NOT_RUN.search(match[2])]
    passed = len(results) - len(failures)
    skipped = [
        match[2]
        for match in results
        if match[1] == "ok" and (needs := _NEEDS.fullmatch(match[2])) and needs[1] in lacks
    ]
    failures = [failure for failure in failures if failure not in skipped]

    if planned != len(results):
        failures.append(f"{len(results)} results for a plan of {planned}")
    elif not results:
        failures.append("reported no tests")
    if not failures and (end[1] != "ok" or end[4]):
        failures.append(end[4] or "failed")
    return Program(f"{end[2]}:{end[3]}", passed, failures, output, skipped)


class Reader:
    """Takes the output a line at a time. A test may skip for want of an option in `lacks`."""

    def __init__(self, lacks: Collection[str] = ()) -> None:
        self.lacks = lacks
        self.output: list[str] = []

    @property
    def in_program(self) -> bool:
        return bool(self.output)

    def feed(self, line: str) -> Program | None:
        """Return a program's results if this line ends it."""
        line = line.rstrip()
        if self.in_program or _START.fullmatch(line):
            self.output.append(line)
        if end := _END.fullmatch(line):
            output, self.output = self.output, []
            return _judge(end, output, self.lacks)
        return None
