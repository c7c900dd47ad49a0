# SPDX-License-Identifier: GPL-2.0
"""What the lanes of a soak share: a way to run programs, a count of work, and the verdict."""

import os
import random
import signal
import subprocess
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SCRATCH = Path("/dev/shm/soak")
DISK = SCRATCH / "ext4"
CGROUP = SCRATCH / "cgroup/workloads"
STRESS_NG_CGROUP = CGROUP / "stress-ng"
# Apart from the rest, to have memory limits.
TRINITY_CGROUP = CGROUP.with_name("trinity")
TIGHT_CGROUP = CGROUP.with_name("tight")

# How long past its own time limit a program may run before it counts as hung.
HANG_SECONDS = 300

# The task opts in to failures last, so that only the program itself meets them.
_ENTER = 'echo 0 >"$1/cgroup.procs" && echo "$2" >/proc/self/make-it-fail && shift 2 && exec "$@"'


class Failure(Exception):
    """Something that fails the soak."""


@dataclass(frozen=True)
class Result:
    """A program that has ended."""

    command: Sequence[str]
    status: int
    output: str

    def failure(self, reason: str) -> Failure:
        """A failure that quotes the end of the output."""
        tail = "\n".join(self.output.splitlines()[-60:])
        return Failure(f"{reason} (exit status {self.status}): {' '.join(self.command)}\n{tail}")

    def check(self) -> "Result":
        """Fails the soak unless the program succeeded."""
        if self.status:
            raise self.failure("failed")
        return self


def run(
    *command: str | Path, seconds: float = 0, failing: bool = False, cgroup: Path = CGROUP
) -> Result:
    """Runs a program that should take `seconds`. If `failing`, allocations fail for it."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile(dir=SCRATCH) as log:
        process = subprocess.Popen(
            ["sh", "-c", _ENTER, "sh", str(cgroup), str(int(failing)), *words],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        # Popen.wait() with a timeout polls, which is dear under emulation.
        hung = threading.Event()
        watchdog = threading.Timer(seconds + HANG_SECONDS, _end_hung, (process.pid, hung))
        watchdog.daemon = True
        watchdog.start()
        process.wait()
        watchdog.cancel()
        log.seek(0)
        result = Result(words, process.returncode, log.read().decode(errors="replace"))
    if hung.is_set():
        raise result.failure("hung; the console shows every task's stack")
    return result


def empty(cgroup: Path) -> None:
    """Kills what a program has left running in `cgroup`, and waits for it to go."""
    (cgroup / "cgroup.kill").write_text("1")
    deadline = time.monotonic() + HANG_SECONDS
    while "populated 1" in (cgroup / "cgroup.events").read_text():
        if time.monotonic() > deadline:
            dump_tasks()
            raise Failure(f"tasks of {cgroup.name} cannot be killed; the console shows them")
        time.sleep(0.5)


def dump_tasks() -> None:
    """Prints the stack of every task on the console."""
    Path("/proc/sys/kernel/printk").write_text("8")
    Path("/proc/sysrq-trigger").write_text("t")


def _end_hung(group: int, hung: threading.Event) -> None:
    hung.set()
    dump_tasks()
    os.killpg(group, signal.SIGKILL)


class Session:
    """Runs lanes side by side. A lane is one step, repeated until the soak ends."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.stopping = threading.Event()
        self.failures: list[str] = []
        self._work: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._lanes: list[threading.Thread] = []

    def count(self, what: str, amount: int = 1) -> None:
        """Records work done."""
        with self._lock:
            self._work[what] += amount

    def work(self) -> Counter[str]:
        """All the work done so far."""
        with self._lock:
            return self._work.copy()

    def fail(self, message: str) -> None:
        """Ends the soak, with a failure."""
        with self._lock:
            self.failures.append(message)
            print(f"FAIL: {message}", flush=True)
        self.stopping.set()

    def start(self, name: str, step: Callable[[int, random.Random], None]) -> None:
        """Starts a lane. Its step gets the number of the round, and its own random numbers."""
        lane = threading.Thread(target=self._repeat, name=name, args=(name, step), daemon=True)
        self._lanes.append(lane)
        lane.start()

    def stop(self) -> None:
        """Lets each lane finish its round."""
        self.stopping.set()
        deadline = time.monotonic() + 2 * HANG_SECONDS
        for lane in self._lanes:
            lane.join(max(0, deadline - time.monotonic()))
            if lane.is_alive():
                dump_tasks()
                self.fail(f"{lane.name}: hung; the console shows every task's stack")

    def _repeat(self, name: str, step: Callable[[int, random.Random], None]) -> None:
        rng = random.Random(f"{self.seed} {name}")
        number = 0
        try:
            while not self.stopping.is_set():
                step(number, rng)
                number += 1
        except Failure as failure:
            self.fail(f"{name}, round {number}: {failure}")
        except Exception:
            self.fail(f"{name}, round {number}: {traceback.format_exc()}")
