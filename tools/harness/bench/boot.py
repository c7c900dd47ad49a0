# SPDX-License-Identifier: GPL-2.0
"""Run rows in one boot of one configuration."""

import tempfile
from collections.abc import Generator
from pathlib import Path

from harness import host
from harness.booting.guest import Guest

from . import image, paths, transcript
from .model import Config, Method, Row
from .transcript import Block

_MAX_CPUS = 4
_BOOT_SECONDS = 300
#: Far more than any row takes, since it only has to end a guest that hangs.
_ROW_SECONDS = 120


def _guest(archive: Path, config: Config, method: Method, rows: int) -> Guest:
    counted = method is Method.INSTRUCTIONS
    return Guest(
        ["sh", paths.GUEST / "enter.sh", archive],
        _BOOT_SECONDS + _ROW_SECONDS * rows,
        config.kernel,
        ["--icount" if counted else f"--cpus={min(host.cpu_count(), _MAX_CPUS)}"],
        # Everything is built by now. A boot must not rebuild it under another that is running.
        build=False,
    )


def run(config: Config, rows: list[Row], method: Method) -> Generator[Block, None, None]:
    """Yield the block of the boot, then that of each row as it finishes."""
    stray: list[str] = []
    finished = 0
    with tempfile.TemporaryDirectory(dir=paths.OUTPUT) as directory:
        archive = Path(directory) / "root.tar"
        image.write(archive, config, rows, method)
        with _guest(archive, config, method, len(rows)).reading() as vm:
            for block in transcript.blocks(vm.stdout or [], stray):
                finished += 1
                yield block
    if vm.returncode or finished != len(rows) + 1:
        problem = f"the {config} guest ended with status {vm.returncode} after {finished} steps"
        raise host.Error("\n".join([problem, *stray[-20:]]))
