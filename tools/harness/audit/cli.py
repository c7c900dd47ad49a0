# SPDX-License-Identifier: GPL-2.0
"""Check that no read of user memory escapes both the hooks and the lists of exceptions, and that
the module keeps its shape."""

import argparse
from pathlib import Path

from harness import host, paths, port
from harness.building import kernel, module

from . import exceptions, marks, modules, reads, shape
from .vmlinux import Vmlinux


def _check_reads(args: argparse.Namespace) -> list[str]:
    files = [] if args.vmlinux else module.in_tree(kernel.ensure(args.kernel))
    found = reads.in_kernel(Vmlinux(args.vmlinux or paths.kernel_dir(args.kernel) / "vmlinux"))
    for file in filter(reads.may_read, files):
        found += reads.in_kernel(modules.load(file))
    if args.list:
        for read in found:
            print("hooked  " if read.hooked else "unhooked", read)
    hooked = sum(read.hooked for read in found)
    print(
        f"{len(found)} sites may read user memory, in the kernel and {len(files)} modules: "
        f"{hooked} hooked, {len(found) - hooked} not"
    )
    return exceptions.problems(found, exceptions.for_kernel(args.kernel))


def _check_marks(_args: argparse.Namespace) -> list[str]:
    file = paths.series_file("core")
    patch = file.read_text()
    print(f"{file.name} marks sites in {len(marks.marked_files(patch))} files")
    return marks.problems(patch, (paths.ROOT / "docs/guarantee.md").read_text(), port.LINUX)


def _check_shape(_args: argparse.Namespace) -> list[str]:
    sources = shape.Shape(paths.ROOT)
    print(sources.summary())
    return sources.problems()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("reads", help="compare a kernel's reads with unhooked.txt")
    command.add_argument("vmlinux", nargs="?", type=Path, help="default: the test kernel's")
    command.add_argument("--kernel", default="default", choices=kernel.HOOKED, help="with modules")
    command.add_argument("--list", action="store_true", help="print every site")
    command.set_defaults(check=_check_reads)
    command = commands.add_parser("marks", help="compare core-hooks.patch with docs/guarantee.md")
    command.set_defaults(check=_check_marks)
    command = commands.add_parser("shape", help="check the module's layers, and crates' cycles")
    command.set_defaults(check=_check_shape)
    args = parser.parse_args()
    if problems := args.check(args):
        raise host.Error("\n  ".join(["the check failed:", *problems]))
    return 0
