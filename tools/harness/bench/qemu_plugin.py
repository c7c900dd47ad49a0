# SPDX-License-Identifier: GPL-2.0
"""Build the QEMU plugin in plugin/, and load it."""

import os
import shlex
from pathlib import Path

from harness import host
from harness.booting.machine import option_value
from harness.setup import qemu

from . import paths


def build() -> None:
    host.run(["make", "-s", "-C", paths.PLUGIN_SOURCE, f"O={paths.OUTPUT}"])


def _arguments(out: Path) -> list[str]:
    return ["-plugin", f"file={option_value(paths.PLUGIN)},out={option_value(out)}"]


def vm_option(out: Path) -> str:
    """The option of tools/vm that loads the plugin, which then writes its counts to `out`."""
    return f"--qemu={shlex.join(_arguments(out))}"


def refusal() -> str | None:
    """What QEMU says if it cannot load the plugin, or None if it can."""
    program, _ = qemu.choose(cpus=1, kvm=False)
    empty = ["-machine", "none", "-accel", "tcg", "-display", "none", "-monitor", "stdio"]
    try:
        host.output([program, *empty, *_arguments(Path(os.devnull))], stdin="quit\n")
    except host.Error as error:
        return str(error).strip().splitlines()[-1]
    return None
