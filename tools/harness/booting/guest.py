# SPDX-License-Identifier: GPL-2.0
"""Start tools/vm from a suite. It is a process of its own, so several can run at once."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from harness import host, paths


@dataclass(frozen=True)
class Guest:
    """One boot. The timeout only has to end a guest that hangs, so leave room for a busy host."""

    command: host.Command
    timeout: int
    kernel: str = "default"
    #: Further options of tools/vm.
    options: host.Command = ()
    #: Whether tools/vm may first rebuild what is out of date.
    build: bool = True

    @contextlib.contextmanager
    def reading(self) -> Iterator[subprocess.Popen[str]]:
        """Read `stdout` in the block, and `returncode` after it. An exception stops the guest."""
        limits = (f"--kernel={self.kernel}", f"--timeout={self.timeout}")
        with subprocess.Popen(
            [paths.ROOT / "tools/vm", *limits, *self.options, "--", *self.command],
            env=os.environ | ({} if self.build else {"FIRSTFETCH_NO_KERNEL_BUILD": "1"}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            errors="replace",
        ) as vm:
            try:
                yield vm
                vm.wait()
            finally:
                # tools/vm stops its emulator on this signal, which it could not on SIGKILL.
                vm.terminate()
