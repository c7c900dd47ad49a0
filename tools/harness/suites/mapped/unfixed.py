# SPDX-License-Identifier: GPL-2.0
"""Undo public fixes one at a time, and check that ordinary traffic reveals each double fetch.

With a fix undone, the detector must report the checked field with a plain read or a copy, and
the benign list must not hide it. With the fix in place, it may report that field only between two
uses of READ_ONCE().
"""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths
from harness.booting import vm
from harness.building import derived

from .. import suite
from . import traffic
from .bugs import BUGS, Bug

_KERNEL = "unfixed"
_PATCH = Path(__file__).with_name("unfix.patch")
_GUEST = Path(__file__).with_name("unfixed.sh")
_REPORTS = paths.BUILD / _KERNEL / "reports"
#: The switch that leaves every fix in place.
_FIXED = "none"
_SECONDS = 1800


@dataclass(frozen=True)
class Pair:
    field: str
    reads: str
    is_benign: bool


def _unmarked_pairs(switch: str, names: str) -> list[Pair] | None:
    """The pairs of one run that have a plain read or a copy. `None` if its traffic failed."""
    report = _REPORTS / f"{switch}:{names}"
    if not report.exists():
        return None
    pairs = []
    for pair in json.loads(report.read_text())["pairs"]:
        reads = (pair["first"], pair["second"])
        if pair["kind"] == "mapped" and any(it["access"] != "once" for it in reads):
            text = ", ".join(f"{it['access']} in {it['function']}" for it in reads)
            pairs.append(Pair(pair["field"], text, pair["benign"] is not None))
    return pairs


def _judge(bug: Bug) -> suite.Result:
    failures: list[str] = []
    found: list[Pair] = []
    for names in bug.traffic:
        undone, fixed = _unmarked_pairs(bug.switch, names), _unmarked_pairs(_FIXED, names)
        if undone is None or fixed is None:
            failures.append(f"`traffic {names}` failed")
            continue
        if reported := [it for it in undone if it.field == bug.field and not it.is_benign]:
            found += reported
        else:
            failures.append(f"`traffic {names}` did not reveal {bug.field}")
        # A pair on a structure that holds the field counts against the fix too.
        failures += [
            f"{pair.field} is reported with the fix in place: {pair.reads}"
            for pair in fixed
            if f"{bug.field}.".startswith(f"{pair.field}.")
        ]
    note = f"{bug.field}: {found[0].reads}" if found else bug.field
    return suite.Result(f"{bug.id} {bug.switch}", int(not failures), failures, note=note)


def _collect_reports(bugs: Sequence[Bug]) -> int:
    """Boot once for all the runs, and return the guest's status."""
    runs = dict.fromkeys(
        f"{switch}:{names}"
        for bug in bugs
        for names in bug.traffic
        for switch in (bug.switch, _FIXED)
    )
    program = traffic.build() / "traffic"
    shutil.rmtree(_REPORTS, ignore_errors=True)
    _REPORTS.mkdir(parents=True)
    options = [f"--kernel={derived.BASE}", "--load=mode=detect", f"--timeout={_SECONDS}"]
    command = [str(_GUEST), str(program), str(paths.BUILD / "cli/firstfetch"), str(_REPORTS), *runs]
    derived.ensure(_KERNEL, _PATCH)
    return vm.run(vm.parse([*options, f"--rw={_REPORTS}", "--", *command]), _KERNEL)


def main() -> int:
    switches = [bug.switch for bug in BUGS]
    chosen = suite.parser(__doc__, ", ".join(switches)).parse_args().tests or switches
    if unknown := [name for name in chosen if name not in switches]:
        raise host.Error(f"no bug {unknown[0]!r}; choose from: {' '.join(switches)}", 2)
    bugs = [bug for bug in BUGS if bug.switch in chosen]
    if status := _collect_reports(bugs):
        raise host.Error(f"the guest's script exited with status {status}")
    log = paths.BUILD / "test-unfixed.log"
    report = suite.Suite(log)
    log.write_text("".join(f"{it.name}\n{it.read_text()}\n" for it in sorted(_REPORTS.iterdir())))
    for bug in bugs:
        report.add(_judge(bug))
    return report.finish()
