# SPDX-License-Identifier: GPL-2.0
"""Runs the soak test in a guest on the debug kernel. Start it with make soak."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from . import disturb, health, workloads
from .session import CGROUP, DISK, STRESS_NG_CGROUP, TIGHT_CGROUP, TRINITY_CGROUP, Failure, Session

PROGRESS_SECONDS = 60


def prepare() -> None:
    """Mounts the disk, and makes the cgroups that the workloads run in."""
    for directory in (DISK, CGROUP.parent):
        directory.mkdir(parents=True)
    subprocess.run(["mount", "-t", "ext4", "/dev/vda", DISK], check=True)
    subprocess.run(["mount", "-t", "cgroup2", "cgroup2", CGROUP.parent], check=True)
    (CGROUP.parent / "cgroup.subtree_control").write_text("+memory")
    for cgroup in (CGROUP, STRESS_NG_CGROUP, TIGHT_CGROUP, TRINITY_CGROUP):
        cgroup.mkdir()
    (TRINITY_CGROUP / "memory.max").write_text("768M")
    # Scans stop the clock for a long time under emulation. There are some at the end.
    health.KMEMLEAK.write_text("scan=off")


def watch(session: Session, seconds: int) -> None:
    """Waits until the time is up or something has failed."""
    start = time.monotonic()
    while (left := start + seconds - time.monotonic()) > 0:
        if session.stopping.wait(min(left, PROGRESS_SECONDS)):
            return
        health.check_kernel()
        fetches = session.work()["module: fetches"]
        print(f"{time.monotonic() - start:5.0f} s: {fetches:,} fetches so far", flush=True)


def soak(session: Session, seconds: int, selftests: Path) -> None:
    """Everything, from the first load to the search for leaks."""
    prepare()
    module = disturb.Module(session, selftests)
    module.load()
    auditd = workloads.Auditd()

    session.start("module", module.step)
    session.start("failslab", module.fail_allocations)
    session.start("hotplug", partial(disturb.hotplug, session))
    session.start("auditd", partial(auditd.step, session))
    for workload in workloads.LANES:
        session.start(workload.__name__, partial(workload, session))
    try:
        watch(session, seconds)
    finally:
        session.stop()
    if session.failures:
        return

    auditd.stop()
    module.unload()
    health.check_leaks(CGROUP, TIGHT_CGROUP, TRINITY_CGROUP)
    health.check_kernel()
    work = session.work()
    if idle := [what for what in workloads.EXPECTED_WORK + disturb.EXPECTED_WORK if not work[what]]:
        raise Failure(f"too short or broken: none of these were done: {'; '.join(idle)}")


def main(seconds: int, seed: int, selftests: Path) -> int:
    """Returns the exit status."""
    if os.environ.get("FIRSTFETCH_KERNEL") != "debug":
        sys.exit("this runs only in the guest; use make soak")
    print(f"Soaking for {seconds} s with seed {seed}", flush=True)
    session = Session(seed)
    try:
        soak(session, seconds, selftests)
    except Failure as failure:
        session.fail(str(failure))
    for what, amount in sorted(session.work().items()):
        print(f"{amount:>14,}  {what}")
    return 1 if session.failures else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])))
