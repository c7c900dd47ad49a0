# SPDX-License-Identifier: GPL-2.0
"""List the double fetches of stock kernel code, and fail if one is not known."""

import argparse
import json
from pathlib import Path

from harness import paths
from harness.booting.guest import Guest

from .. import suite
from ..upstream import build
from . import ioctls, mapped

_HERE = Path(__file__).parent
_KERNEL = "btf"
_PROGRAM = paths.BUILD / "cli/firstfetch"
_VMLINUX = paths.kernel_dir(_KERNEL) / "vmlinux"


def _survey_calls() -> int:
    upstream, requests = build.ensure(), paths.BUILD / "ioctls.json"
    requests.write_text(json.dumps(ioctls.by_target(build.OUTPUT / "uapi/usr/include")))
    command = suite.one_test("survey", [_HERE / "survey", upstream, requests, _PROGRAM, _VMLINUX])
    options = ("--load=mode=detect", f"--qemu={(_HERE / 'machine.txt').read_text()}")
    return suite.run("survey", Guest(command, 2400, _KERNEL, options))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--mapped", action="store_true", help="survey the code that reads shared pages")
    add("--compare", action="store_true", help="with --mapped, also run without the detector")
    args = parser.parse_args()
    if args.mapped:
        gate = (_PROGRAM, "report", "--check", "--vmlinux", _VMLINUX)
        return mapped.survey(gate, args.compare)
    if args.compare:
        parser.error("--compare needs --mapped")
    return _survey_calls()
