# SPDX-License-Identifier: GPL-2.0
"""Read what run_kselftest.sh prints: TAP for each program, within TAP for the whole run."""

import re
from collections.abc import Iterable, Iterator

from harness import paths
from harness.building import kconfig, kernel

from .. import suite, tap

_PROGRAM = re.compile(r"selftests: (\S+): (\S+)(?: # (.*))?")
# C tests give the reason after the directive, and shell tests before it.
_NEEDS = re.compile(r"(?=.*# SKIP\b).*\bneeds (CONFIG_\w+).*")


def lacking(name: str) -> set[str]:
    """The options that tests need and a kernel may do without. The project's own have them all."""
    if name not in kernel.DISTRIBUTED:
        return set()
    config = kconfig.read([paths.kernel_dir(name) / ".config"])
    needed = kconfig.read([paths.ROOT / "selftests/config"])
    return {option for option in needed if config.get(option, "n") == "n"}


def skips_for(options: set[str]) -> suite.Excuse:
    """A test may skip for want of one of these."""
    return lambda test: bool(test.ok and (it := _NEEDS.fullmatch(test.title)) and it[1] in options)


def read(lines: Iterable[str], excuse: suite.Excuse) -> Iterator[suite.Result]:
    """A result for each program, under its name in kselftest-list.txt."""
    for end in tap.Stream(lines):
        if not (program := _PROGRAM.fullmatch(end.title)):
            continue
        tests = list(suite.read_tap(end.comments, excuse))
        passed = sum(test.passed for test in tests)
        failures = [f"{test.name}: {what}" for test in tests for what in test.failures]
        excused = [title for test in tests for title in test.excused]
        # A failure that has an excuse also explains the program's status.
        explained = program[3] == "exit=1" and not all(it.ok for it in tap.Stream(end.comments))
        if not failures and not explained and (not end.ok or program[3]):
            failures.append(program[3] or "failed")
        note = f"{passed} of {passed + len(failures)}"
        yield suite.Result(f"{program[1]}:{program[2]}", passed, failures, excused, note)
