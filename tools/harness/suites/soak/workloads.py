# SPDX-License-Identifier: GPL-2.0
"""Programs that others wrote, and what shows that they worked and got the right bytes.

Each takes turns between strict rounds and rounds in which the cache's allocations fail for it.
A strict round must succeed outright. In a failing round any system call may end in EFAULT,
so only what tells wrong bytes from a failed call counts: fio's checksums do, and stress-ng's
messages do not, since many stressors go on to verify what they failed to write.
"""

import hashlib
import random
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from .session import (
    DISK,
    SCRATCH,
    STRESS_NG_CGROUP,
    TIGHT_CGROUP,
    TRINITY_CGROUP,
    Failure,
    Session,
    empty,
    run,
)

ROUND_SECONDS = 15
# Below the race tests, which have time limits of their own.
NICE = ("nice", "-n", "5")

STRESSORS = {
    "system call": "get sysinfo poll clock sigfd sigsegv prctl seccomp ptrace usersyscall fork "
    "pthread msg mq sem-sysv",
    "memory": "vm mmap mremap mincore vm-rw vm-splice userfaultfd memfd shm",
    "pipe": "pipe fifo splice tee pty",
    "socket": "sock sockpair sockfd udp epoll sendfile",
    "file": "hdd seek copy-file fallocate rename xattr dir fcntl inotify aiol",
    "futex": "futex mutex",
    "io_uring": "io-uring",
}
# The defaults suit a real machine: one operation would outlast a round.
STRESSOR_SIZES = (
    "--vm-bytes=4M --mmap-bytes=4M --mremap-bytes=4M --vm-rw-bytes=4M --userfaultfd-bytes=4M "
    "--memfd-bytes=4M --memfd-fds=8 --shm-bytes=1M --shm-objs=4 --hdd-bytes=8M --seek-size=8M "
    "--copy-file-bytes=128M --fallocate-bytes=8M --dir-dirs=64 --pthread-max=16 --pty-max=8 "
    "--sendfile-size=1M"
)
FIO_ENGINES = ("sync", "libaio", "io_uring")

EXPECTED_WORK = (
    *(f"stress-ng: {group} operations" for group in STRESSORS),
    *(f"fio: KiB verified, {engine}" for engine in FIO_ENGINES),
    "fio: KiB verified while allocations failed",
    "trinity: system calls",
    "auditd: execve records checked",
    "perf: user call chains",
    "bpftrace: paths read",
    "bpftrace: outputs read",
    "tight cgroup: files verified",
    "tight cgroup: limits met",
)


def _prefix(failing: bool) -> tuple[str, ...]:
    """A program whose calls fail may wait for ever on one of them, so it is cut short."""
    return (*NICE, "timeout", "--signal=KILL", str(6 * ROUND_SECONDS)) if failing else NICE


def stress_ng(session: Session, number: int, rng: random.Random) -> None:
    """One stressor of each group. Every third round is a failing one."""
    failing = number % 3 == 2
    turn = session.seed + number - (number + 1) // 3
    chosen = {}
    for group, names in STRESSORS.items():
        stressors = names.split()
        chosen[rng.choice(stressors) if failing else stressors[turn % len(stressors)]] = group

    # Not --temp-path: the io-uring stressor fails by itself with an absolute one.
    with tempfile.TemporaryDirectory(dir=DISK) as directory:
        result = run(
            *(*_prefix(failing), "unshare", "--ipc", f"--wd={directory}"),
            *("stress-ng", "--verify", "--metrics-brief"),
            *(f"--timeout={ROUND_SECONDS}", f"--seed={rng.getrandbits(32)}"),
            *STRESSOR_SIZES.split(),
            *(f"--{name}=1" for name in chosen),
            seconds=ROUND_SECONDS,
            failing=failing,
            cgroup=STRESS_NG_CGROUP,
        )
        empty(STRESS_NG_CGROUP)
    if failing:
        session.count("stress-ng: rounds while allocations failed")
        return
    if re.search(r"^stress-ng: (fail|error):", result.check().output, re.MULTILINE):
        raise result.failure("reported an error")
    session.count("stress-ng: rounds verified")
    for name, operations in re.findall(r"\] (\S+) +(\d+) +\d+\.\d+ ", result.output):
        session.count(f"stress-ng: {chosen[name]} operations", int(operations))
    if skipped := re.search(r"^stress-ng: .*skipp.*", result.output, re.MULTILINE):
        raise result.failure(f"skipped a stressor: {skipped[0]}")


def fio(session: Session, number: int, rng: random.Random) -> None:
    """Buffered writes of odd sizes, read back and checked. Every other round is a failing one."""
    engine, failing = FIO_ENGINES[number % len(FIO_ENGINES)], number % 2 == 1
    with tempfile.TemporaryDirectory(dir=DISK) as directory:
        result = run(
            *_prefix(failing),
            *("fio", "--name=soak", f"--directory={directory}", f"--ioengine={engine}"),
            *("--rw=randwrite", "--size=4M", "--bsrange=512-128k", "--iodepth=8", "--thread"),
            *("--verify=crc32c", "--verify_fatal=1", "--verify_state_save=0", "--minimal"),
            *(f"--randseed={rng.getrandbits(31)}", "--end_fsync=1", "--clocksource=clock_gettime"),
            failing=failing,
        )
    if re.search(r"verify:|verify failed|multibyte", result.output):
        raise result.failure("read back wrong bytes")
    # In the terse format, the fifth field is the error and the sixth the KiB read.
    summary = re.search(r"^3;fio[^;]*;soak;\d+;0;(\d+);", result.output, re.MULTILINE)
    if failing and (result.status or not summary):
        session.count("fio: rounds ended by a failed allocation")
        return
    if result.status or not summary:
        raise result.failure("failed")
    kind = " while allocations failed" if failing else f", {engine}"
    session.count(f"fio: KiB verified{kind}", int(summary[1]))


def trinity(session: Session, number: int, rng: random.Random) -> None:
    """Random system calls. Trinity often crashes or blocks itself; only the kernel is judged."""
    # It is slow to start, so it gets long rounds and is not niced.
    seconds = 16 * ROUND_SECONDS
    result = run(
        *("timeout", "--signal=KILL", str(seconds)),
        *("unshare", "--net", "--ipc", "--mount", "--pid", "--kill-child", "--mount-proc"),
        *(Path(__file__).with_name("confine"), str(number % 2)),
        *("trinity", "--children=2", "--logging=off", "-N2000", f"-s{rng.getrandbits(31)}"),
        # Trinity crashes while it opens its first sockets if they include local ones.
        "--domain=PF_INET",
        # Listing /proc and /sys as well would take the whole round.
        "--victims=/dev",
        seconds=seconds,
        cgroup=TRINITY_CGROUP,
    )
    empty(TRINITY_CGROUP)
    if "confine: ready" not in result.output:
        raise result.failure("could not be confined")
    calls = re.findall(r"^\[child\d+:\d+\] \[\d+\] ", result.output, re.MULTILINE)
    session.count("trinity: system calls", len(calls))


def perf(session: Session, number: int, rng: random.Random) -> None:
    """Samples CPU 0, which stays on line. Each sample walks a user stack from an interrupt."""
    data = SCRATCH / "perf.data"
    run(
        *("perf", "record", "--event=cpu-clock", "--freq=50", "--cpu=0", "--call-graph=fp"),
        *("--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--synth=no", "--output", data),
        *("sleep", str(4 * ROUND_SECONDS)),
        seconds=4 * ROUND_SECONDS,
    ).check()
    perf_context_user = struct.pack("<q", -512)
    session.count("perf: user call chains", data.read_bytes().count(perf_context_user))
    data.unlink()


def bpftrace(session: Session, number: int, rng: random.Random) -> None:
    """Reads every task's arguments and outputs, while `tracers` goes on and off."""
    program = f"""
        kprobe:do_sys_openat2 /str(uptr(arg1)) != ""/ {{ @paths = count() }}
        kprobe:ksys_read {{ @buffer[tid] = arg1 }}
        kretprobe:ksys_read /retval > 0 && str(uptr(@buffer[tid])) != ""/ {{ @outputs = count() }}
        interval:s:{4 * ROUND_SECONDS} {{ exit() }}
    """
    result = run("bpftrace", "--no-warnings", "-e", program, seconds=4 * ROUND_SECONDS)
    # It lists the CPUs and then opens a buffer on each. One may have gone off line in between.
    if result.status and "perf_event_open: No such device\n" in result.output:
        session.count("bpftrace: starts that lost a CPU")
        return
    output = result.check().output
    for what, count in re.findall(r"^@(paths|outputs): (\d+)", output, re.MULTILINE):
        session.count(f"bpftrace: {what} read", int(count))


def tight(session: Session, number: int, rng: random.Random) -> None:
    """Writes a file that is larger than its cgroup's limit, which no call may fail for."""
    lines = rng.randrange(1_000_000, 1_500_000)
    expected = hashlib.sha256("".join(f"{line}\n" for line in range(lines + 1)).encode())
    (TIGHT_CGROUP / "memory.max").write_text(rng.choice(("6M", "8M", "12M")))
    # Dirty pages cannot be reclaimed at once, so each block is written through.
    script = 'seq 0 "$1" | dd bs=1M iflag=fullblock oflag=dsync status=none of="$2"; sha256sum "$2"'
    with tempfile.NamedTemporaryFile(dir=DISK) as file:
        command = ("sh", "-ec", script, "sh", str(lines), file.name)
        result = run(*NICE, *command, cgroup=TIGHT_CGROUP).check()
    if expected.hexdigest() not in result.output:
        raise result.failure("read back wrong bytes")
    session.count("tight cgroup: files verified")
    events = dict(map(str.split, (TIGHT_CGROUP / "memory.events").read_text().splitlines()))
    met = "tight cgroup: limits met"
    session.count(met, int(events["max"]) - session.work()[met])
    session.stopping.wait(2 * ROUND_SECONDS)


LANES = (stress_ng, fio, trinity, perf, bpftrace, tight)


class Auditd:
    """Logs system calls whose records quote user memory."""

    CALLS = "execve,connect,bind,mount,rename,renameat2,mq_open,openat2,ptrace"

    def __init__(self) -> None:
        self._directory = SCRATCH / "audit"
        self._directory.mkdir(mode=0o700)
        (self._directory / "auditd.conf").write_text(
            f"log_file = {self._directory}/log\n"
            "log_format = RAW\nflush = NONE\n"
            "max_log_file = 16\nmax_log_file_action = ROTATE\nnum_logs = 2\n"
            "space_left = 2\nadmin_space_left = 1\n"
        )
        self._daemon = subprocess.Popen(["auditd", "-n", "-c", self._directory])
        while f"pid {self._daemon.pid}\n" not in run("auditctl", "-s").output:
            if self._daemon.poll() is not None:
                raise Failure(f"auditd exited with status {self._daemon.returncode}")
        # When the daemon falls behind, drop records silently and do not stall the callers.
        run("auditctl", "-f", "0", "-b", "8192", "--backlog_wait_time", "0").check()
        run("auditctl", "-a", "always,exit", "-F", "arch=b64", "-S", self.CALLS).check()

    def step(self, session: Session, number: int, rng: random.Random) -> None:
        """Executes a program, and looks for its argument in the log."""
        if self._daemon.poll() is not None:
            raise Failure(f"auditd exited with status {self._daemon.returncode}")
        token = f"{rng.getrandbits(512):x}"
        run("/bin/true", f"soak-{number}", token).check()
        session.stopping.wait(ROUND_SECONDS)
        record = run("grep", "-rhF", f'a1="soak-{number}"', self._directory)
        if not record.output:
            session.count("auditd: records dropped or late")
        elif f'a2="{token}"' in record.output:
            session.count("auditd: execve records checked")
        else:
            raise record.failure(f"logged another argument than {token}")

    def stop(self) -> None:
        """Ends the daemon."""
        run("auditctl", "-D").check()
        self._daemon.terminate()
        self._daemon.wait()
        shutil.rmtree(self._directory)
