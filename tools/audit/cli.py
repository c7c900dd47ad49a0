# SPDX-License-Identifier: GPL-2.0
"""Check that no read of user memory escapes both the hooks and the lists of exceptions."""

import argparse
from pathlib import Path

from lib import host, kernel, paths

from . import exceptions, marks, reads
from .vmlinux import Vmlinux


def _check_reads(args: argparse.Namespace) -> list[str]:
    found = reads.in_kernel(Vmlinux(args.vmlinux or kernel.ensure("default") / "vmlinux"))
    if args.list:
        for read in found:
            print("hooked  " if read.hooked else "unhooked", read)
    hooked = sum(read.hooked for read in found)
    print(f"{len(found)} sites may read user memory: {hooked} hooked, {len(found) - hooked} not")
    return exceptions.problems(found, exceptions.load())


def _check_marks(_args: argparse.Namespace) -> list[str]:
    patch = paths.CORE_PATCH.read_text()
    print(
        f"{paths.CORE_PATCH.name} adds {len(list(marks.added_lines(patch)))} lines, "
        f"and marks sites in {len(marks.marked_files(patch))} files"
    )
    return marks.problems(patch, (paths.ROOT / "docs/guarantee.md").read_text())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("reads", help="compare a kernel's reads with unhooked.txt")
    command.add_argument("vmlinux", nargs="?", type=Path, help="default: the test kernel's")
    command.add_argument("--list", action="store_true", help="print every site")
    command.set_defaults(check=_check_reads)
    command = commands.add_parser("marks", help="compare core-hooks.patch with docs/guarantee.md")
    command.set_defaults(check=_check_marks)
    args = parser.parse_args()
    if problems := args.check(args):
        raise host.Error("\n  ".join(["the check failed:", *problems]))
    return 0
