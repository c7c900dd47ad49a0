# SPDX-License-Identifier: GPL-2.0
"""Whether the kernel has complained or leaked. tools/vm reads its console as well."""

import re
import time
from pathlib import Path

from .session import Failure

KMEMLEAK = Path("/sys/kernel/debug/kmemleak")
# kmemleak reports no object younger than this, in seconds.
KMEMLEAK_MIN_AGE = 5

TAINTS = {5: "a bad page or a KASAN report", 7: "an oops", 9: "a warning", 14: "a soft lockup"}

# The charges are batched per CPU, so they do not fall to zero.
MAX_STRAY_BYTES = 1 << 20


def check_kernel() -> None:
    """Fails if the kernel has reported anything so far."""
    tainted = int(Path("/proc/sys/kernel/tainted").read_text())
    for bit, reason in TAINTS.items():
        if tainted >> bit & 1:
            raise Failure(f"the kernel is tainted by {reason}")
    if not re.search(r"debug_locks: +1", Path("/proc/lockdep_stats").read_text()):
        raise Failure("lockdep has reported something, or given up")


def stray_bytes(cgroup: Path) -> int:
    """Whole pages that the kernel holds for a cgroup, such as a pipe's. kmemleak sees none."""
    stat = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
    return int(stat["kernel"]) - int(stat["slab"]) - int(stat["percpu"])


def check_leaks(*cgroups: Path) -> None:
    """Once the module and every task of `cgroups` are gone, fails if memory stayed behind."""
    if caches := list(Path("/sys/kernel/slab").glob("firstfetch_*")):
        raise Failure(f"the module left {', '.join(cache.name for cache in caches)} behind")

    # An object is reported once two scans have found it unchanged. A pointer that moves
    # during a scan can be missed, so a report must also survive a third.
    time.sleep(KMEMLEAK_MIN_AGE)
    for _ in range(2):
        KMEMLEAK.write_text("scan")
    if KMEMLEAK.read_text():
        KMEMLEAK.write_text("scan")
    if report := KMEMLEAK.read_text():
        raise Failure(f"kmemleak found leaks:\n{report[:8000]}")

    print("kmemleak found nothing")
    for cgroup in cgroups:
        stray = stray_bytes(cgroup)
        print(f"{stray} bytes of pages are still charged to {cgroup.name}")
        if stray > MAX_STRAY_BYTES:
            raise Failure(f"pages leaked:\n{(cgroup / 'memory.stat').read_text()}")
