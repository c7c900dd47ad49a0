# SPDX-License-Identifier: GPL-2.0
"""In the guest: run the workloads of the survey of mapped memory, judge the pairs, report in TAP.

Usage: runner WORKLOADS SECONDS [GATE...]

WORKLOADS is a file from workloads.py. If they all pass, their CPU time goes to the file SECONDS.
GATE is the command that fails on a new pair. Without it the module is not needed.
"""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import liburing
from . import workloads
from .workloads import Workload

_TABLES = Path("/sys/kernel/debug/firstfetch")
_SECONDS_EACH = 120
# Some tests expect another thread to have run by a certain time, which a busy host can prevent.
_ATTEMPTS = 3
_DISCARD = ("127.0.0.1", 9)


def _busy_seconds() -> float:
    """Of all CPUs since the boot. Time in a nested guest is a part of `user`."""
    times = Path("/proc/stat").read_text().split()[1:8]
    user, nice, system, _idle, _iowait, irq, softirq = map(int, times)
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def _set_up() -> None:
    if not _TABLES.parent.is_mount():
        subprocess.run(["mount", "-t", "debugfs", "none", _TABLES.parent], check=True)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "none", "/mnt"], check=True)
    os.chdir("/mnt")
    shutil.copy(liburing.HELPER, ".")


def _passes(workload: Workload) -> bool:
    command = ["timeout", "--signal=KILL", str(_SECONDS_EACH), *workload.command]
    for attempt in range(1, _ATTEMPTS + 1):
        # Not a pipe, which a child that the test leaves behind would hold open.
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            if status == 0:
                return True
            print(f"# {workload.name}: status {status} in attempt {attempt} of {_ATTEMPTS}")
            log.seek(0)
            for line in log.read().splitlines()[-10:]:
                print(f"#   {line}")
    return False


def _run_group(name: str, group: list[Workload]) -> bool:
    start = _busy_seconds()
    passed = sum(map(_passes, group))
    print(
        f"# {name}: {passed} of {len(group)} passed, in {_busy_seconds() - start:.1f} CPU seconds"
    )
    return passed == len(group)


def _saw_mapped_pairs() -> bool:
    """Head and tail words always make some, so a run with none was blind."""
    table = (_TABLES / "mapped").read_text()
    fields = [line.split("\t")[1] for line in table.splitlines() if not line.startswith("#")]
    print(table, end="")
    print(f"# {len(fields)} pairs in mapped memory, on {len(set(fields))} fields")
    return bool(fields)


def main() -> None:
    if not os.environ.get("FIRSTFETCH_KERNEL"):
        raise SystemExit("survey: runs only in the guest: use make survey-mapped")
    file, seconds, *gate = sys.argv[1:]
    by_group = itertools.groupby(workloads.load(Path(file)), lambda each: each.group)
    groups = {name: list(group) for name, group in by_group}
    numbers = itertools.count(1)

    def point(ok: bool, title: str) -> bool:
        print("ok" if ok else "not ok", next(numbers), title, flush=True)
        return ok

    _set_up()
    print(f"1..{len(groups) + (2 if gate else 0)}", flush=True)
    with socket.socket(type=socket.SOCK_DGRAM) as sink:
        sink.bind(_DISCARD)
        start = _busy_seconds()
        passed = [point(_run_group(name, group), name) for name, group in groups.items()]
        if all(passed):
            Path(seconds).write_text(f"{_busy_seconds() - start:.1f}\n")
    if gate:
        point(_saw_mapped_pairs(), "the detector saw pairs in mapped memory")
        point(subprocess.call(gate, stderr=subprocess.STDOUT) == 0, "no pair is new")


if __name__ == "__main__":
    main()
