# SPDX-License-Identifier: GPL-2.0
"""Saved output of rows, so that a run boots only what has changed.

An instruction count follows from the kernel, the modules, the programs, the script and the
emulator. The key is a hash of them all. Wall time depends on the moment too, and is never saved.
"""

import hashlib
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

from harness import host
from harness.paths import kernel_image

from . import image, paths
from .model import Config, Method, Row
from .transcript import Block


@cache
def _digest_at(path: Path, _modified: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _digest(path: Path) -> str:
    return _digest_at(path, path.stat().st_mtime_ns)


class Store:
    """A directory with a file for each row on each configuration."""

    def __init__(self, directory: Path, emulator: str) -> None:
        """`emulator` is the version of QEMU."""
        self._directory = directory
        self._emulator = emulator

    def key(self, row: Row, config: Config) -> str:
        """The hash of the row's inputs as they are now."""
        inputs = [kernel_image(config.kernel), *image.modules(config, [row])]
        inputs += image.files(row).values()
        inputs += [paths.PLUGIN] if row.events_of else []
        parts = [config, self._emulator, image.row_script(row, Method.INSTRUCTIONS)]
        return host.digest(*parts, *map(_digest, inputs))

    def get(self, key: str) -> tuple[Block, Block] | None:
        """The boot and the row as they were saved, or None."""
        try:
            boot, block = json.loads((self._directory / key).read_text())
            return Block(**boot), Block(**block)
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def put(self, key: str, boot: Block, block: Block) -> None:
        """Save a row that passed its checks."""
        self._directory.mkdir(parents=True, exist_ok=True)
        (self._directory / key).write_text(json.dumps([asdict(boot), asdict(block)]))
