# SPDX-License-Identifier: GPL-2.0
"""Compare runs of the upstream selftests test by test, and fail on what the module changed.

A program can give several results on a busy host, with the module or without. Where it ran more
than once, two rules separate that from the module's doing. Every result with the module must also
have been seen without it, and every test that ever passed without it must have passed with it.
So no number of good runs excuses one failure that the stock behaviour does not show.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..suite import Result
from . import results
from .results import Outcome, Program, Runs


def invalid(program: Program, mode: str) -> Iterator[str]:
    """What fails one run of a program, whatever its other runs gave."""
    if program.status in results.NOT_RUN:
        yield results.NOT_RUN[program.status]
    if program.mode != mode:
        yield f"ran with the module {program.mode}, not {mode}"
    elif mode != "absent" and program.fetches <= 0:
        yield "the module saw none of its fetches"
    if program.refused:
        yield f"the module refused {program.refused} fetches"


def differences(off: Program, on: Program) -> list[str]:
    """How two runs of one program differ."""
    found = []
    if off.status != on.status:
        found.append(f"exit status {off.status} off, {on.status} on")
    if off.marks != on.marks:
        found.append(f"checks {dict(off.marks)} off, {dict(on.marks)} on")
    for key, test in (on.tests | off.tests).items():
        before, after = (
            run.tests[key].outcome.value if key in run.tests else "missing" for run in (off, on)
        )
        if before != after:
            found.append(f"{test.title}: {before} off, {after} on")
    return found


def _passed(runs: Runs) -> set[str]:
    """The tests that passed at least once. The exit status counts as one more."""
    tests = {key for run in runs for key, test in run.tests.items() if test.outcome is Outcome.PASS}
    return tests | {"exit status" for run in runs if run.status == 0}


def changes(off: Runs, on: Runs) -> Iterator[str]:
    """What the module changed in one program, by the two rules above."""
    pairs = [(min(off, key=lambda before: len(differences(before, after))), after) for after in on]
    if lost := _passed(off) - _passed(on):
        pairs.append((next(run for run in off if lost & _passed([run])), on[0]))
    seen = set()
    for before, after in pairs:
        for difference in differences(before, after):
            if difference not in seen:
                seen.add(difference)
                yield f"{difference} (see {before.log} and {after.log})"


def _invalid_runs(off: Runs, on: Runs) -> Iterator[str]:
    for runs, expected in ((off, "absent"), (on, "enforce")):
        for run in runs:
            yield from (f"{problem} (see {run.log})" for problem in invalid(run, expected))


def _same_programs(off: list[Runs], on: list[Runs]) -> bool:
    return bool(off) and [runs[0].name for runs in off] == [runs[0].name for runs in on]


def worth_repeating(off: list[Runs], on: list[Runs]) -> list[Runs]:
    """The programs that differ, unless something fails the comparison that no repeat can mend."""
    pairs = list(zip(off, on, strict=True)) if _same_programs(off, on) else []
    if any(any(_invalid_runs(before, after)) for before, after in pairs):
        return []
    return [before for before, after in pairs if any(changes(before, after))]


def tally(programs: list[Runs]) -> dict[str, Counter[Outcome]]:
    """The outcomes in each suite, from each program's best run."""
    suites: dict[str, Counter[Outcome]] = defaultdict(Counter)
    for best in map(_best, programs):
        suites[best.suite].update(test.outcome for test in best.tests.values())
    return suites


def _best(runs: Runs) -> Program:
    return max(runs, key=lambda run: len(_passed([run])))


def problems(off: list[Runs], on: list[Runs]) -> Iterator[str]:
    """Everything that fails the comparison."""
    if not _same_programs(off, on):
        yield "the two runs are empty, or did not run the same programs"
        return
    for before, after in zip(off, on, strict=True):
        for problem in (*_invalid_runs(before, after), *changes(before, after)):
            yield f"{before[0].name}: {problem}"
    for suite, counts in tally(off).items():
        if not counts[Outcome.PASS]:
            yield f"{suite}: no test passed even without the module"


def print_table(off: list[Runs], on: list[Runs]) -> None:
    """Prints how many tests ran in each suite, and how they ended off and on."""
    before, after = tally(off), tally(on)
    for suites in (before, after):
        suites["total"] = sum(suites.values(), Counter())
    print(f"{'off/on':22}{'ran':>11}" + "".join(f"{outcome.value:>11}" for outcome in Outcome))
    for suite, counts in before.items():
        cells = [f"{counts.total()}/{after[suite].total()}"]
        cells += [f"{counts[outcome]}/{after[suite][outcome]}" for outcome in Outcome]
        print(f"{suite:22}" + "".join(f"{cell:>11}" for cell in cells))


def report(off_directory: Path, on_directory: Path) -> Result:
    """Prints what ran, and judges it."""
    off, on = results.read(off_directory), results.read(on_directory)
    print_table(off, on)
    for runs in off:
        best = _best(runs)
        if failed := [test.title for test in best.tests.values() if test.outcome is Outcome.FAIL]:
            print(f"fails without the module: {best.name}: {'; '.join(failed)}")
        if others := [run for run in runs if differences(best, run)]:
            print(f"varies without the module: {best.name}: in {len(others)} of {len(runs)} runs")
    found = list(problems(off, on))
    return Result("the comparison", 0 if found else len(off), found, note=f"{len(off)} programs")
