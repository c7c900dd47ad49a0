# SPDX-License-Identifier: GPL-2.0
"""Boot the survey of mapped memory, and compare its CPU time with a run that has no detector."""

from harness import host, paths
from harness.booting import vm
from harness.booting.guest import Guest
from harness.building import derived

from .. import suite
from . import workloads

_DIRECTORY = paths.BUILD / "survey-mapped"
_WORKLOADS, _SECONDS = _DIRECTORY / "workloads.json", _DIRECTORY / "seconds"
_RUNNER = suite.python("survey.runner", _WORKLOADS, _SECONDS)
_TIMEOUT = 3600
_MAX_RATIO = 3


def _take_seconds() -> float:
    """The CPU time of the last guest's workloads, if they all passed."""
    if not _SECONDS.exists():
        raise host.Error("a workload failed, so there is no time to compare")
    seconds = float(_SECONDS.read_text())
    _SECONDS.unlink()
    return seconds


def _cost() -> suite.Result:
    """Run the workloads again on the same kernel, with nothing instrumented and no module."""
    watched, name = _take_seconds(), "unwatched"
    derived.ensure(name, variables=["FIRSTFETCH_MAPPED=n"])
    options = [f"--kernel={derived.BASE}", f"--timeout={_TIMEOUT}", f"--rw={_DIRECTORY}"]
    vm.run(vm.parse([*options, "--", *map(str, _RUNNER)]), name)
    plain = _take_seconds()
    note = f"{watched:.0f} s against {plain:.0f} s, {watched / plain:.2f} times"
    failures = [note] if watched > _MAX_RATIO * plain else []
    title = f"at most {_MAX_RATIO} times the CPU"
    return suite.Result(title, int(not failures), failures, note=note)


def survey(gate: host.Command, compare: bool) -> int:
    """`gate` is the guest's command that fails on a new pair."""
    _DIRECTORY.mkdir(parents=True, exist_ok=True)
    _SECONDS.unlink(missing_ok=True)
    workloads.save(workloads.build(), _WORKLOADS)
    report = suite.Suite(paths.BUILD / "survey-mapped.log", verbose=True)
    options = ["--load=mode=detect", f"--rw={_DIRECTORY}"]
    report.boot(Guest([*_RUNNER, *gate], _TIMEOUT, derived.BASE, options))
    if compare:
        report.add(_cost())
    return report.finish()
