# SPDX-License-Identifier: GPL-2.0
"""Run the kernel's own selftests in one guest, first without the module and then with it
enforcing, and compare them. Logs go to build/upstream/{off,on}."""

import argparse
import shutil
from pathlib import Path

from harness import host, paths
from harness.booting.guest import Guest

from .. import suite
from . import build, results, verdict

OUTPUT = paths.BUILD / "upstream"

_ROUNDS = Path(__file__).with_name("rounds.sh")
_QUICK_SECONDS = 1800
_FULL_SECONDS = 7200
# Programs that differ run again, so many times off and on in each of up to so many boots.
_REPEATS = 5
_BOOTS = 4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the quick programs")
    quick = parser.parse_args().quick
    suites = build.ensure()
    shutil.rmtree(OUTPUT, ignore_errors=True)
    run = suite.Suite(OUTPUT / "log")

    off, on = OUTPUT / "off", OUTPUT / "on"

    def record(rounds: list[str], only: str = "") -> None:
        variables = {"only": only, "quick": quick or "", "suites": suites, "results": OUTPUT}
        command = suite.shell_tests(_ROUNDS, (), rounds=" ".join(rounds), **variables)
        seconds = _QUICK_SECONDS if quick else _FULL_SECONDS
        run.boot(Guest(command, seconds, options=[f"--rw={OUTPUT}"]))

    record(["first"])
    for boot in range(_BOOTS):
        unsettled = [] if run.failures else verdict.worth_repeating(*map(results.read, (off, on)))
        if not unsettled:
            break
        host.say(f"running again, off and on: {', '.join(runs[0].name for runs in unsettled)}")
        rounds = [f"{results.REPEAT}{boot * _REPEATS + n + 1}" for n in range(_REPEATS)]
        record(rounds, " ".join(runs[0].number for runs in unsettled))
    if not run.failures:
        run.add(verdict.report(off, on))
    return run.finish()
