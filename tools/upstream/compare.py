#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Compares two runs of the upstream selftests test by test, and fails on any difference."""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import results
from results import Outcome, Program


def invalid(program: Program, mode: str) -> Iterator[str]:
    """Why a program's results say nothing about the module in `mode`."""
    if program.status in results.NOT_RUN:
        yield results.NOT_RUN[program.status]
    if program.mode != mode:
        yield f"ran with the module {program.mode}, not {mode}"
    elif mode != "absent" and program.fetches <= 0:
        yield "the module saw none of its fetches"


def differences(off: Program, on: Program) -> Iterator[str]:
    """What the module changed in one program."""
    if off.status != on.status:
        yield f"exit status {off.status} off, {on.status} on"
    if off.marks != on.marks:
        yield f"checks {dict(off.marks)} off, {dict(on.marks)} on"
    if on.refused:
        yield f"the module refused {on.refused} fetches"
    for key, test in (on.tests | off.tests).items():
        before, after = (
            run.tests[key].outcome.value if key in run.tests else "missing" for run in (off, on)
        )
        if before != after:
            yield f"{test.title}: {before} off, {after} on"


def tally(programs: list[Program]) -> dict[str, Counter[Outcome]]:
    """The outcomes in each suite."""
    suites: dict[str, Counter[Outcome]] = defaultdict(Counter)
    for program in programs:
        suites[program.suite].update(test.outcome for test in program.tests.values())
    return suites


def problems(off: list[Program], on: list[Program], mode: str) -> Iterator[str]:
    """Everything that fails the comparison."""
    if not off or [program.name for program in off] != [program.name for program in on]:
        yield "the two runs are empty, or did not run the same programs"
        return
    for before, after in zip(off, on, strict=True):
        for problem in (
            *invalid(before, "absent"),
            *invalid(after, mode),
            *differences(before, after),
        ):
            yield f"{before.name}: {problem} (see {before.log} and {after.log})"
    for suite, counts in tally(off).items():
        if not counts[Outcome.PASS]:
            yield f"{suite}: no test passed even without the module"


def print_table(off: list[Program], on: list[Program]) -> None:
    """Prints how many tests ran in each suite, and how they ended off and on."""
    before, after = tally(off), tally(on)
    for suites in (before, after):
        suites["total"] = sum(suites.values(), Counter())
    print(f"{'off/on':22}{'ran':>11}" + "".join(f"{outcome.value:>11}" for outcome in Outcome))
    for suite, counts in before.items():
        cells = [f"{counts.total()}/{after[suite].total()}"]
        cells += [f"{counts[outcome]}/{after[suite][outcome]}" for outcome in Outcome]
        print(f"{suite:22}" + "".join(f"{cell:>11}" for cell in cells))


def main() -> int:
    """Returns the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("off", type=Path, help="results without the module")
    parser.add_argument("on", type=Path, help="results with it")
    parser.add_argument("--mode", choices=("enforce", "detect"), default="enforce")
    args = parser.parse_args()
    try:
        off, on = results.read(args.off), results.read(args.on)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read the results: {error}")

    print_table(off, on)
    for program in off:
        failed = [test.title for test in program.tests.values() if test.outcome is Outcome.FAIL]
        if failed:
            print(f"fails without the module: {program.name}: {'; '.join(failed)}")
    found = list(problems(off, on, args.mode))
    for problem in found:
        print(f"FAIL: {problem}")
    if not found:
        print(f"The {len(off)} programs give the same results with the module off and on.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
