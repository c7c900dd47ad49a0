# SPDX-License-Identifier: GPL-2.0
"""What happens to the machine meanwhile: knobs, reloads, failing allocations and hotplug."""

import contextlib
import os
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .session import HANG_SECONDS, Failure, Result, Session, run

SYSFS = Path("/sys/kernel/firstfetch")
FAILSLAB = Path("/sys/kernel/debug/failslab")
KPROBES = Path("/sys/kernel/debug/kprobes/list")
CPUS = Path("/sys/devices/system/cpu")

KNOBS = {
    "tree_threshold": ("0", "1", "8", "63", "4096"),
    "buffer_size": ("1024", "2048", "4096", "16384", "65536"),
    "zero_copy": ("0", "1", "1"),
    "pin_threshold": ("1", "512", "4096", "64K", "1G"),
    "pin_limit": ("0", "4096", "64K", "1M", "1G"),
    "max_bytes": ("256K", "4M", "64M", "4G"),
    "exempt_syscalls": ("", "", "1", "0,20,i386:4,x32:1"),
    "exempt_cgroups": ("", "", "/workloads", "/workloads/stress-ng,/tight", "/trinity,/absent"),
    "report": ("off", "off", "off", "changed", "all"),
    "suppress": ("", "count/copy_strings"),
    "profile": ("off", "on"),
    "tracers": ("off", "on"),
}
# Digests, write tracking, an exemption and monitors, for an unload to meet all at once.
ALL_LIVE = {
    "max_bytes": "256K",
    "zero_copy": "0",
    "report": "changed",
    "exempt_cgroups": "/trinity",
    "tracers": "on",
}
DIGESTED_BYTES = 1 << 20
COUNTERS = (
    *("fetches", "double_fetches", "refused"),
    *("extents", "digests", "pins", "tree_conversions"),
)

CHURN_SECONDS = 10
RELOADS_PER_ROUND = 3
FUZZ_SECONDS = 20
MONITORED_CALLS = 2000

# Held while a CPU is off line, and by the race that pins a thread to each CPU.
_HOTPLUG = threading.Lock()

EXPECTED_WORK = (
    # The workloads are refused a fetch only by chance. The race tests see to refusals.
    *(f"module: {counter}" for counter in COUNTERS if counter != "refused"),
    "module: knob changes",
    "module: reloads",
    "module: unloads with everything live",
    "random_test: bytes read again",
    "random_test: calls refused",
    "alloc_failure_test: second reads replayed",
    "alloc_failure_test: second reads failed",
    "monitor race: calls seen as the kernel saw them",
    "hotplug: CPUs off and on",
)


def _race_test(*command: str | Path, seconds: float = 0) -> Result:
    """Keeps the test's mounts to itself: stress-ng fails if one that it has listed goes away."""
    return run("unshare", "--mount", *command, seconds=seconds).check()


def _write_until(done: threading.Event, data: bytes) -> None:
    with open(os.memfd_create("digested"), "r+b", buffering=0) as file:
        while not done.is_set():
            file.truncate(0)
            os.pwrite(file.fileno(), data, 0)
            if os.pread(file.fileno(), len(data), 0) != data:
                raise Failure("a write under digests gave wrong bytes")


class Module:
    """Owns the module: turns its knobs and reloads it, and lends it to the race tests.

    The promise does not cover calls in flight at a reload, and the race tests choose their own
    budgets, so they take turns with the random changes. The workloads run through both.
    """

    def __init__(self, session: Session, selftests: Path) -> None:
        self._session = session
        self._selftests = selftests
        self._failslab = threading.Lock()

    def load(self, *parameters: str) -> None:
        """Inserts the module."""
        run("insmod", os.environ["FIRSTFETCH_KO"], *parameters).check()

    def unload(self) -> None:
        """Adds up the counters, which a reload resets, and removes the module."""
        for counter in COUNTERS:
            self._session.count(f"module: {counter}", int((SYSFS / "stats" / counter).read_text()))
        run("rmmod", "firstfetch").check()

    def step(self, number: int, rng: random.Random) -> None:
        """Random changes and reloads, then one of the race tests."""
        for reload in range(RELOADS_PER_ROUND):
            if reload:
                self.unload()
                self.load(f"buffer_size={rng.choice(KNOBS['buffer_size'])}")
                self._session.count("module: reloads")
            self._turn_knobs(rng)
        self._unload_with_everything_live(rng)
        if number % 2:
            self._alloc_failure_test()
            self._monitor_race()
        else:
            self._random_test(rng)
        self.load()
        self._session.count("module: reloads")

    def fail_allocations(self, number: int, rng: random.Random) -> None:
        """Keeps the cache's slabs failing, for the tasks that asked. Each load makes new slabs."""
        with self._failslab:
            for name, value in (
                ("task-filter", "Y"),
                ("cache-filter", "Y"),
                ("ignore-gfp-wait", "N"),
                ("verbose", "0"),
                ("times", "-1"),
                ("probability", rng.choice(("1", "1", "5", "20"))),
            ):
                (FAILSLAB / name).write_text(value)
            # An unload takes these files away at any moment.
            with contextlib.suppress(OSError):
                for cache in Path("/sys/kernel/slab").glob("firstfetch_*"):
                    (cache / "failslab").write_text("1")
        self._session.stopping.wait(2)

    def _turn_knobs(self, rng: random.Random) -> None:
        deadline = time.monotonic() + CHURN_SECONDS
        while time.monotonic() < deadline:
            name = rng.choice(list(KNOBS))
            (SYSFS / name).write_text(rng.choice(KNOBS[name]) + "\n")
            if rng.random() < 0.05:
                (SYSFS / "mode").write_text(rng.choice(("off", "detect")))
                time.sleep(0.1)
                (SYSFS / "mode").write_text("enforce")
            self._session.count("module: knob changes")
            time.sleep(0.1)

    def _unload_with_everything_live(self, rng: random.Random) -> None:
        for name, value in ALL_LIVE.items():
            (SYSFS / name).write_text(value)
        digests, done = SYSFS / "stats/digests", threading.Event()
        before, deadline = digests.read_text(), time.monotonic() + HANG_SECONDS
        with ThreadPoolExecutor() as pool:
            writer = pool.submit(_write_until, done, rng.randbytes(DIGESTED_BYTES))
            try:
                while digests.read_text() == before:
                    if time.monotonic() > deadline:
                        raise Failure("a write past the copy budget made no digest")
                    time.sleep(0.1)
                is_monitored = bool(KPROBES.read_text())
                self.unload()
            finally:
                done.set()
            writer.result()
        self._session.count("module: unloads with everything live", is_monitored)

    def _random_test(self, rng: random.Random) -> None:
        result = _race_test(
            "env",
            f"FIRSTFETCH_FUZZ_SECONDS={FUZZ_SECONDS}",
            f"FIRSTFETCH_FUZZ_SEED={rng.getrandbits(31)}",
            *(self._selftests / "random_test", "-v", "with_module"),
            seconds=FUZZ_SECONDS,
        )
        totals = re.search(
            r"(\d+) calls, .* (\d+) bytes read again, (\d+) calls refused", result.output
        )
        if not totals:
            raise result.failure("raced nothing")
        for group, what in enumerate(("calls", "bytes read again", "calls refused"), 1):
            self._session.count(f"random_test: {what}", int(totals[group]))

    def _monitor_race(self) -> None:
        self.load("tracers=on")
        with _HOTPLUG:
            result = _race_test(self._selftests / "inspect_flip", "bpf", str(MONITORED_CALLS))
        self.unload()
        plain, flipped, unread, disagreed = map(int, result.output.split())
        if unread or disagreed:
            raise result.failure("a monitor was misled")
        if plain and flipped:
            self._session.count("monitor race: calls seen as the kernel saw them", plain + flipped)

    def _alloc_failure_test(self) -> None:
        # Its other variants fail every allocation, or all metadata, for the workloads too.
        with self._failslab:
            result = _race_test(self._selftests / "debug/alloc_failure_test", "-v", "some_buffers")
        tally = re.search(r"second reads: (\d+) replayed, (\d+) failed", result.output)
        if not tally:
            raise result.failure("raced nothing")
        self._session.count("alloc_failure_test: second reads replayed", int(tally[1]))
        self._session.count("alloc_failure_test: second reads failed", int(tally[2]))


def hotplug(session: Session, number: int, rng: random.Random) -> None:
    """Takes a CPU other than the first off line for a moment."""
    switches = sorted(CPUS.glob("cpu[1-9]*/online"))
    if not switches:
        raise Failure("no CPU can go off line")
    switch = rng.choice(switches)
    session.stopping.wait(rng.uniform(5, 30))
    with _HOTPLUG:
        switch.write_text("0")
        time.sleep(rng.uniform(0, 2))
        switch.write_text("1")
    session.count("hotplug: CPUs off and on")
