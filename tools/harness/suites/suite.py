# SPDX-License-Identifier: GPL-2.0
"""What every suite does: boot guests, read results from their output, judge them and sum up."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from harness import host, paths
from harness.booting.guest import Guest
from harness.building.kernel import HOOKED

from . import tap


@dataclass(frozen=True)
class Result:
    """One line of a suite's report: a test, or a program that holds several."""

    name: str
    passed: int = 0
    failures: Sequence[str] = ()
    #: Tests that did not pass, for a reason that the suite knows and accepts.
    excused: Sequence[str] = ()
    note: str = ""


Reader = Callable[[Iterable[str]], Iterable[Result]]
Excuse = Callable[[tap.Point], bool]


def parser(purpose: str | None, tests: str, kernel: str = "") -> argparse.ArgumentParser:
    """The options of a suite: which tests to run and, if it has a default `kernel`, on which."""
    options = argparse.ArgumentParser(description=purpose)
    options.add_argument("tests", nargs="*", metavar="TEST", help=tests)
    if kernel:
        options.add_argument("--kernel", default=kernel, choices=HOOKED)
    return options


def read_tap(lines: Iterable[str], excuse: Excuse = lambda _: False) -> Iterator[Result]:
    """Anything short of a pass fails, unless it has an excuse. So does a plan that is not met."""
    stream, count = tap.Stream(lines), 0
    for point in stream:
        count += 1
        if point.ok and not point.directive:
            yield Result(point.title, passed=1)
        elif excuse(point):
            yield Result(point.title, excused=[point.title])
        else:
            yield Result(point.title, failures=["did not run" if point.ok else "failed"])
    if not count or count != stream.planned:
        yield Result("the plan", failures=[f"{count} results for a plan of {stream.planned}"])


def shell_tests(file: Path, tests: Sequence[str] = (), **variables: object) -> host.Command:
    """The guest's command for some tests of a Bash file, or all. guest.sh says what it holds."""
    settings = (f"{name}={value}" for name, value in variables.items())
    return [Path(__file__).with_name("guest.sh"), file, *settings, "--", *tests]


def python(module: str, *arguments: str | Path) -> host.Command:
    """The guest's command for a module of this package."""
    interpreter = ("env", f"--chdir={paths.ROOT / 'tools'}", "/usr/bin/python3", "-B")
    return [*interpreter, "-m", f"{__package__}.{module}", *arguments]


def one_test(name: str, command: host.Command) -> host.Command:
    """The guest's command for a program that judges itself, and says so by its exit status."""
    script = 'echo 1..1; if "$@"; then echo "ok 1 $0"; else echo "not ok 1 $0"; fi'
    return ["sh", "-c", script, name, *command]


class Suite:
    """Shows a guest's output when a test fails, or as it arrives if `verbose`. `log` has it all."""

    def __init__(self, log: Path, verbose: bool = False, report: TextIO | None = None) -> None:
        self._log, self._verbose, self._report = log, verbose, report or sys.stdout
        self._passed = 0
        self.failures: list[str] = []
        # The output since the last result, and when it began.
        self._pending: list[str] = []
        self._started = time.monotonic()
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("")

    def _show(self, lines: Iterable[str]) -> None:
        self._report.write("".join(f"{line}\n" for line in lines))
        self._report.flush()

    def _recorded(self, lines: Iterable[str], log: TextIO) -> Iterator[str]:
        for line in lines:
            log.write(line)
            if not self._pending:
                self._started = time.monotonic()
            self._pending.append(line.rstrip("\r\n"))
            if self._verbose:
                self._show(self._pending[-1:])
            yield line

    def add(self, result: Result) -> None:
        """Enter a result. boot() does so for each that a guest gives."""
        lines = self._pending if result.failures and not self._verbose else []
        word = "FAILED" if result.failures else "ok" if result.passed else "skip"
        seconds = f"{time.monotonic() - self._started:4.0f} s" if self._pending else ""
        lines.append(f"{word:6} {result.name:44} {seconds:6}  {result.note}".rstrip())
        lines += [f"{'':6} {test}" for test in result.excused if test != result.name]
        # The guest's own line, if that was shown, has said as much.
        if result.note or not (self._verbose and self._pending and result.passed):
            self._show(lines)
        self._pending = []
        self._passed += result.passed
        self.failures += [f"{result.name}: {what}" for what in result.failures]

    def boot(self, guest: Guest, read: Reader = read_tap, expected: Iterable[str] = ()) -> bool:
        """Return whether the guest ended well, and gave a result of each name in `expected`.

        tools/vm fails if the guest does not start, hangs, or has a kernel that warns.
        """
        names = set()
        with self._log.open("a", buffering=1) as log, guest.reading() as vm:
            for result in read(self._recorded(vm.stdout or (), log)):
                names.add(result.name)
                self.add(result)
        problems = [f"no result for {name}" for name in expected if name not in names]
        if not names and not problems:
            problems.append("no results")
        if vm.returncode:
            problems.append(f"tools/vm exited with status {vm.returncode}")
        if problems:
            self.add(Result("the guest", failures=problems))
        self._pending = []
        return not problems

    def finish(self) -> int:
        """Sum up, and return the exit status."""
        failures = self.failures or ([] if self._passed else ["no test passed"])
        if failures:
            self._show(["", "Failed:", *(f"  {failure}" for failure in failures)])
            self._show([f"The whole output is in {self._log}"])
        self._show([f"{self._passed} passed, {len(failures)} failed"])
        return 1 if failures else 0


def run(name: str, guest: Guest, read: Reader = read_tap) -> int:
    """A whole suite that needs one boot."""
    suite = Suite(paths.BUILD / f"{name}.log", verbose=True)
    suite.boot(guest, read)
    return suite.finish()
