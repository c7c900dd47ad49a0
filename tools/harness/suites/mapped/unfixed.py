# SPDX-License-Identifier: GPL-2.0
"""Undo public fixes one at a time, and check that ordinary traffic reveals each double fetch.

With a fix undone, the detector must report the checked field with a plain read or a copy. With
the fix in place, it may report that field only between two uses of READ_ONCE().
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths
from harness.booting import session, vm
from harness.building import derived

from .. import suite
from . import traffic
from .bugs import BUGS, Bug

_KERNEL = "unfixed"
_PATCH = Path(__file__).with_name("unfix.patch")
_GUEST = Path(__file__).with_name("unfixed.sh")
_TABLES = paths.BUILD / _KERNEL / "tables"
#: The switch that leaves every fix in place.
_FIXED = "none"
_SECONDS = 1800


@dataclass(frozen=True)
class Pair:
    """A row of the detector's table."""

    count: str
    field: str
    first_access: str
    second_access: str
    first: str
    second: str

    def is_marked(self) -> bool:
        return self.first_access == self.second_access == "once"

    def __str__(self) -> str:
        first, second = (site.partition("+")[0] for site in (self.first, self.second))
        return f"{self.first_access} in {first}, {self.second_access} in {second}"


def _unmarked_pairs(switch: str, names: str) -> list[Pair] | None:
    """The pairs of one run that have a plain read or a copy. `None` if its traffic failed."""
    table = _TABLES / f"{switch}:{names}"
    if not table.exists():
        return None
    rows = (line.split("\t") for line in table.read_text().splitlines() if line[:1] != "#")
    return [pair for row in rows if not (pair := Pair(*row)).is_marked()]


def _judge(bug: Bug) -> suite.Result:
    failures: list[str] = []
    found: list[Pair] = []
    for names in bug.traffic:
        undone, fixed = _unmarked_pairs(bug.switch, names), _unmarked_pairs(_FIXED, names)
        if undone is None or fixed is None:
            failures.append(f"`traffic {names}` failed")
            continue
        if reported := [pair for pair in undone if pair.field == bug.field]:
            found += reported
        else:
            failures.append(f"`traffic {names}` did not reveal {bug.field}")
        # A pair on a structure that holds the field counts against the fix too.
        failures += [
            f"{pair.field} is reported with the fix in place: {pair}"
            for pair in fixed
            if f"{bug.field}.".startswith(f"{pair.field}.")
        ]
    note = f"{bug.field}: {found[0]}" if found else bug.field
    return suite.Result(f"{bug.id} {bug.switch}", int(not failures), failures, note=note)


def _collect_tables(bugs: Sequence[Bug]) -> int:
    """Boot once for all the runs, and return the guest's status."""
    runs = dict.fromkeys(
        f"{switch}:{names}"
        for bug in bugs
        for names in bug.traffic
        for switch in (bug.switch, _FIXED)
    )
    program = traffic.build() / "traffic"
    shutil.rmtree(_TABLES, ignore_errors=True)
    _TABLES.mkdir(parents=True)
    options = [f"--kernel={derived.BASE}", "--load=mode=detect", f"--timeout={_SECONDS}"]
    command = [str(_GUEST), str(program), str(_TABLES), *runs]
    args = vm.parse([*options, f"--rw={_TABLES}", "--", *command])
    vm.prepare(args)
    derived.ensure(_KERNEL, _PATCH)
    ending = session.run(args, vm.files(derived.BASE, _KERNEL))
    return session.verdict(ending, _SECONDS, paths.BUILD / "console")


def main() -> int:
    switches = [bug.switch for bug in BUGS]
    chosen = suite.parser(__doc__, ", ".join(switches)).parse_args().tests or switches
    if unknown := [name for name in chosen if name not in switches]:
        raise host.Error(f"no bug {unknown[0]!r}; choose from: {' '.join(switches)}", 2)
    bugs = [bug for bug in BUGS if bug.switch in chosen]
    if status := _collect_tables(bugs):
        raise host.Error(f"the guest's script exited with status {status}")
    log = paths.BUILD / "test-unfixed.log"
    report = suite.Suite(log)
    log.write_text("".join(f"{it.name}\n{it.read_text()}\n" for it in sorted(_TABLES.iterdir())))
    for bug in bugs:
        report.add(_judge(bug))
    return report.finish()
