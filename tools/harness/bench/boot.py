# SPDX-License-Identifier: GPL-2.0
"""Run rows in one boot of one configuration."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import host
from harness.booting.guest import Guest

from . import image, paths
from .model import Config, Method, Row

_MAX_CPUS = 4
_BOOT_SECONDS = 300
#: Far more than any row takes, since it only has to end a guest that hangs.
_ROW_SECONDS = 120


@contextlib.contextmanager
def guest(config: Config, rows: list[Row], method: Method) -> Iterator[Guest]:
    """A guest that prints the block of the boot, and then that of each row."""
    counted = method is Method.INSTRUCTIONS
    with tempfile.TemporaryDirectory(dir=paths.OUTPUT) as directory:
        archive = Path(directory) / "root.tar"
        image.write(archive, config, rows, method)
        yield Guest(
            ["sh", paths.GUEST / "enter.sh", archive],
            _BOOT_SECONDS + _ROW_SECONDS * len(rows),
            config.kernel,
            ["--icount" if counted else f"--cpus={min(host.cpu_count(), _MAX_CPUS)}"],
            # Everything is built by now. A boot must not rebuild it under another that is running.
            build=False,
        )
