# SPDX-License-Identifier: GPL-2.0
"""Run rows in one boot of one configuration."""

import os
import subprocess
import tempfile
from collections.abc import Generator
from pathlib import Path

from lib import host

from . import image, paths, transcript
from .model import Config, Method, Row
from .transcript import Block

_MAX_CPUS = 4
_BOOT_SECONDS = 300
#: Far more than any row takes, since it only has to end a guest that hangs.
_ROW_SECONDS = 120


def _command(archive: Path, config: Config, method: Method, rows: int) -> host.Command:
    counted = method is Method.INSTRUCTIONS
    return [
        paths.VM,
        f"--kernel={config.kernel}",
        "--icount" if counted else f"--cpus={min(host.cpu_count(), _MAX_CPUS)}",
        f"--timeout={_BOOT_SECONDS + _ROW_SECONDS * rows}",
        "--",
        "sh",
        paths.GUEST / "enter.sh",
        archive,
    ]


def run(config: Config, rows: list[Row], method: Method) -> Generator[Block, None, None]:
    """Yield the block of the boot, then that of each row as it finishes."""
    stray: list[str] = []
    finished = 0
    # Everything is built by now. A boot must not rebuild it under another that is running.
    environment = os.environ | {"FIRSTFETCH_NO_KERNEL_BUILD": "1"}
    with tempfile.TemporaryDirectory(dir=paths.OUTPUT) as directory:
        archive = Path(directory) / "root.tar"
        image.write(archive, config, rows, method)
        with subprocess.Popen(
            _command(archive, config, method, len(rows)),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            errors="replace",
        ) as vm:
            try:
                for block in transcript.blocks(vm.stdout or [], stray):
                    finished += 1
                    yield block
                vm.wait()
            finally:
                vm.terminate()
    if vm.returncode or finished != len(rows) + 1:
        problem = f"the {config} guest ended with status {vm.returncode} after {finished} steps"
        raise host.Error("\n".join([problem, *stray[-20:]]))
