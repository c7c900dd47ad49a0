# SPDX-License-Identifier: GPL-2.0
"""Reads what the guest's script, `run`, recorded, as one outcome per test."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from harness import host

from .. import tap

# The directories of further runs, within that of the first, have names that start so.
REPEAT = "again-"
KSFT_SKIP = 4
# What timeout(1) returns when it ended a program, and when it could not start one.
NOT_RUN = {124: "timed out", 126: "could not be started", 127: "could not be started"}

UFFD = re.compile(r"^Testing (.*)\.\.\. (done|skipped|failed)", re.MULTILINE)
MARK = re.compile(r"^\s*\[(OK|FAIL|SKIP)\]", re.MULTILINE)
SPLICE = re.compile(r"^(ok|FAIL): (.*)$", re.MULTILINE)


class Outcome(Enum):
    """How one test ended."""

    PASS = "passed"
    SKIP = "skipped"
    FAIL = "failed"


@dataclass(frozen=True)
class Test:
    """One test of a program. The title is for people: it can hold process ids."""

    outcome: Outcome
    title: str


@dataclass(frozen=True)
class Program:
    """One line of programs.txt, run once."""

    number: str
    suite: str
    command: str
    status: int
    mode: str
    fetches: int
    refused: int
    log: Path
    tests: dict[str, Test]
    # The x86 programs print a mark per check, and can exit with 0 after a skip.
    marks: Counter[str]

    @property
    def name(self) -> str:
        """The suite and the command line."""
        return f"{self.suite}/{self.command}"


#: The runs of one program with the module in one state, the first one first.
Runs = list[Program]


def named_tests(text: str) -> dict[str, Test]:
    """The tests that a program reports one by one, keyed by what is the same in every run."""
    tests = {}
    for point in tap.Stream(text.split("\n")):
        outcome = Outcome.SKIP if point.directive == "SKIP" else Outcome.PASS
        tests[point.number] = Test(outcome if point.ok else Outcome.FAIL, point.title)
    for title, word in UFFD.findall(text):
        tests[title] = Test(Outcome.PASS if word == "done" else Outcome(word), title)
    for index, (word, title) in enumerate(SPLICE.findall(text), start=1):
        tests[f"check {index}"] = Test(Outcome.PASS if word == "ok" else Outcome.FAIL, title)
    return tests


def whole_program(status: int, marks: Counter[str]) -> Outcome:
    """The outcome of a program that names no tests, and so counts as one."""
    if status == KSFT_SKIP or (status == 0 and set(marks) == {"SKIP"}):
        return Outcome.SKIP
    return Outcome.PASS if status == 0 and not marks["FAIL"] else Outcome.FAIL


def _read_run(directory: Path) -> list[Program]:
    """Every program of one run, in order."""
    programs = []
    for line in (directory / "index").read_text().splitlines():
        number, suite, command, status, _seconds, mode, fetches, refused = line.split("\t")
        log = directory / f"{number}.log"
        text = log.read_text(errors="replace")
        marks = Counter(MARK.findall(text))
        tests = named_tests(text) or {"program": Test(whole_program(int(status), marks), command)}
        counts = int(fetches), int(refused)
        programs.append(
            Program(number, suite, command, int(status), mode, *counts, log, tests, marks)
        )
    return programs


def read(directory: Path) -> list[Runs]:
    """Every program of a run, in order, each with its repeats."""
    try:
        runs = {program.number: [program] for program in _read_run(directory)}
        for repeat in sorted(directory.glob(f"{REPEAT}*")):
            for program in _read_run(repeat):
                runs[program.number].append(program)
    except (OSError, ValueError, KeyError) as error:
        raise host.Error(f"cannot read the results in {directory}: {error}", 2) from None
    return list(runs.values())
