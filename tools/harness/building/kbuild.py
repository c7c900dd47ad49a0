# SPDX-License-Identifier: GPL-2.0
"""Run Kbuild, show its progress, and treat every warning as an error."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import host

_STEP = re.compile(r"  [A-Z][A-Z0-9_:.]+ |make(\[\d+\])?: (Entering|Leaving|Nothing)|Kernel: ")
# What an old pahole says of labels and of Rust, hundreds of times. Only the log gets it.
_CHATTER = re.compile(r"die__process_unit: |tag__recode_dwarf_type: ")
_WARNING = re.compile(r"\bwarning(\[\w+\])?:", re.IGNORECASE)
_PROGRESS_SECONDS = 20
_GRACE_SECONDS = 3


class Warnings(host.Error):
    """The build finished, but not cleanly."""

    def __init__(self, what: str, lines: list[str]) -> None:
        super().__init__("\n  ".join([f"{what} built with warnings:", *lines]))
        self.lines = lines


def require_plain(path: Path, remedy: str) -> None:
    if re.search(r"[\s:]", str(path)):
        raise host.Error(f"Kbuild cannot work in {path}: {remedy} a path without spaces or colons")


def _stop(make: subprocess.Popen[str]) -> None:
    """Signal make's whole process group.

    Kbuild's recipes trap SIGTERM to delete their targets, and a shell runs a trap only after its
    command has ended. Signalled alone, make would wait for each compiler or linker to finish.
    """
    with contextlib.suppress(ProcessLookupError):
        os.killpg(make.pid, signal.SIGTERM)
        try:
            make.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(make.pid, signal.SIGKILL)


def make(what: str, arguments: host.Command, env: host.Environment, log: Path) -> None:
    run(what, ["make", f"-j{host.cpu_count()}", *arguments], env, log)


def run(what: str, command: host.Command, env: host.Environment, log: Path) -> None:
    """Diagnostics go to stderr; the log has Kbuild's list of steps as well."""
    started = reported = time.monotonic()
    steps = 0
    warnings = []
    with (
        log.open("w", buffering=1) as log_file,
        subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            process_group=0,
        ) as process,
    ):
        assert process.stdout
        try:
            for line in process.stdout:
                log_file.write(line)
                if _CHATTER.match(line):
                    continue
                if not _STEP.match(line):
                    sys.stderr.write(line)
                    if _WARNING.search(line):
                        warnings.append(line.strip())
                    continue
                steps += 1
                if time.monotonic() - reported >= _PROGRESS_SECONDS:
                    reported = time.monotonic()
                    minutes, seconds = divmod(int(reported - started), 60)
                    step = " ".join(line.split())
                    host.say(f"{what}: {minutes}:{seconds:02}, {steps} steps, {step}")
        except BaseException:
            _stop(process)
            raise
    if process.returncode:
        raise host.Error(f"{what} did not build; the log is {log}")
    if warnings:
        raise Warnings(what, warnings)
