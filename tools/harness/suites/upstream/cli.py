# SPDX-License-Identifier: GPL-2.0
"""Run the kernel's own selftests in one guest, first without the module and then with it
enforcing, and compare them. Logs go to build/upstream/{off,on}."""

import argparse
import shutil
from collections.abc import Sequence

from harness import host, paths
from harness.booting.guest import Guest

from . import build, results, verdict

OUTPUT = paths.BUILD / "upstream"

_QUICK_SECONDS = 1800
_FULL_SECONDS = 7200
# Programs that differ run again, so many times off and on in each of up to so many boots.
_REPEATS = 5
_BOOTS = 4

_OFF_AND_ON = """
results=$1 rounds=$2
shift 2
for round in $rounds; do
    "$@" "$results/off/$round"
    insmod "$FIRSTFETCH_KO"
    "$@" "$results/on/$round"
    rmmod firstfetch
done
"""


def _boot(arguments: host.Command, rounds: Sequence[str], seconds: int) -> None:
    """Run the programs off and on for each round, which names a directory for the results."""
    script = ["sh", "-ec", _OFF_AND_ON, "sh", str(OUTPUT), " ".join(rounds)]
    command: host.Command = [*script, build.HERE / "run", *arguments]
    if status := Guest(command, seconds, options=[f"--rw={OUTPUT}"]).run():
        raise host.Error("the guest did not finish the upstream selftests", status)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the quick programs")
    quick = parser.parse_args().quick
    seconds = _QUICK_SECONDS if quick else _FULL_SECONDS
    arguments = [*(["--quick"] if quick else []), str(build.ensure())]
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)

    _boot(arguments, ["."], seconds)
    for boot in range(_BOOTS):
        unsettled = verdict.worth_repeating(*map(results.read, (OUTPUT / "off", OUTPUT / "on")))
        if not unsettled:
            break
        host.say(f"running again, off and on: {', '.join(runs[0].name for runs in unsettled)}")
        only = ["--only", " ".join(runs[0].number for runs in unsettled)]
        rounds = [f"{results.REPEAT}{boot * _REPEATS + n + 1}" for n in range(_REPEATS)]
        _boot([*only, *arguments], rounds, seconds)
    return verdict.report(OUTPUT / "off", OUTPUT / "on")
