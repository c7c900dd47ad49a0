# SPDX-License-Identifier: GPL-2.0
"""Run an emulator to its end, under a timeout, relaying the guest's output."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, BinaryIO

from harness import host

_POLL_SECONDS = 0.05


def option_value(path: Path) -> str:
    """Escape a path for one of QEMU's comma-separated options."""
    return str(path).replace(",", ",,")


def _feed(pipe: IO[bytes]) -> None:
    with contextlib.suppress(OSError), pipe:
        # Reading the terminal from the background would stop the whole job.
        if os.isatty(0) and os.tcgetpgrp(0) != os.getpgrp():
            return
        while data := os.read(0, 65536):
            while data:
                data = data[os.write(pipe.fileno(), data) :]


def _changed(file: Path | None) -> int | None:
    with contextlib.suppress(FileNotFoundError):
        return file.stat().st_mtime_ns if file else None
    return None


def run(
    command: host.Command,
    log: Path,
    relay: Mapping[Path, BinaryIO],
    timeout: float,
    progress: Path | None = None,
) -> bool:
    """Return False on a timeout. What the emulator appends to each `relay` file is passed on.

    Files, unlike pipes, lose nothing when the guest powers off ahead of a slow reader. The
    timeout starts again whenever the file `progress` changes.
    """
    deadline, seen = time.monotonic() + timeout, _changed(progress)
    with contextlib.ExitStack() as stack:
        streams = [(stack.enter_context(path.open("w+b")), to) for path, to in relay.items()]
        log_file = stack.enter_context(log.open("ab"))

        def drain() -> None:
            for file, to in streams:
                if data := file.read():
                    to.write(data)
                    to.flush()

        sys.stdout.flush()
        process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,
        )
        try:
            threading.Thread(target=_feed, args=(process.stdin,), daemon=True).start()
            while process.poll() is None and time.monotonic() < deadline:
                drain()
                if (now := _changed(progress)) != seen:
                    deadline, seen = time.monotonic() + timeout, now
                time.sleep(_POLL_SECONDS)
            finished = process.returncode is not None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        drain()
    return finished
