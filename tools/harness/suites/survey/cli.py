# SPDX-License-Identifier: GPL-2.0
"""List the double fetches of stock kernel code, and fail if one is not known."""

import argparse
import json
from pathlib import Path

from harness import paths
from harness.booting.guest import Guest

from .. import suite
from ..upstream import build
from . import ioctls

_HERE = Path(__file__).parent
_KERNEL = "btf"


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    upstream, requests = build.ensure(), paths.BUILD / "ioctls.json"
    requests.write_text(json.dumps(ioctls.by_target(build.OUTPUT / "uapi/usr/include")))
    program, vmlinux = paths.BUILD / "cli/firstfetch", paths.kernel_dir(_KERNEL) / "vmlinux"
    command = suite.one_test("survey", [_HERE / "survey", upstream, requests, program, vmlinux])
    options = ("--load=mode=detect", f"--qemu={(_HERE / 'machine.txt').read_text()}")
    return suite.run("survey", Guest(command, 2400, _KERNEL, options))
