# SPDX-License-Identifier: GPL-2.0
"""Run a command as root on a test kernel, under virtme-ng, and exit with its status.

The host's files are visible and read-only. What is written to /tmp, /etc and /var stays in
the guest. The only network is loopback. Exit status 124 means a timeout, and 125 that the
guest did not start, or that its kernel warned or crashed.

An arm64 guest has a Debian of its own. Of the host it sees the checkout, the cache and the
current directory.
"""

import argparse
import os
import re
import shlex
import sys
from pathlib import Path

from harness import host, paths, port
from harness.building import kernel, module
from harness.setup import groups

from . import modular, session


def _size(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d*[MG]?", text.upper()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 512M or 2G")
    return text.upper()


def directory(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a directory")
    return Path(text).resolve()


def file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text!r} is not a file")
    return Path(text).resolve()


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        usage="%(prog)s [OPTION...] -- COMMAND [ARGUMENT...]",
        description=__doc__,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--kernel", default="default", choices=kernel.NAMES)
    add("--linux", default=port.LINUX, choices=port.KNOWN, help=f"default: {port.DEFAULT}")
    add("--arch", default=port.ARCH, type=port.arch_named, choices=port.ARCHES)
    add("--mte", action="store_true", help="on arm64, tag and check every program's heap")
    add("--load", nargs="?", const=[], type=_words, metavar="PARAMS", help="insert the module")
    add("--cpus", type=host.positive, metavar="N", help="default: 2")
    add("--memory", type=_size, default="2G", metavar="SIZE", help="default: 2G")
    add("--icount", action="store_true", help="one CPU; a guest nanosecond is one instruction")
    add("--timeout", type=host.positive, default=600, metavar="SECONDS", help="default: 600")
    add("--rw", type=directory, action="append", default=[], metavar="DIR", help="make writable")
    add(
        "--scratch",
        type=directory,
        action="append",
        default=[],
        metavar="DIR",
        help="make writable, and keep the changes in the guest",
    )
    add("--disk", type=file, action="append", default=[], metavar="FILE", help="/dev/vda, ...")
    add("--qemu", type=_words, action="extend", default=[], metavar="ARGS", help="more devices")
    add("--append", type=_words, action="extend", default=[], metavar="ARGS", help="for the kernel")
    add("--console", type=Path, metavar="FILE", help="save the kernel's console")

    split = argv.index("--") if "--" in argv else len(argv)
    args = parser.parse_args(argv[:split])
    args.command = argv[split + 1 :]
    if not args.command:
        parser.error("give a command after --")
    if args.icount and args.cpus not in (None, 1):
        parser.error("--icount needs exactly one CPU")
    if args.load is not None and not kernel.is_hooked(args.kernel):
        parser.error("the stock kernel has no hooks, so it cannot load the module")
    args.mte |= os.environ.get("FIRSTFETCH_MTE") == "1"
    if args.mte and args.arch != "arm64":
        parser.error("only arm64 has MTE")
    args.cpus = args.cpus or (1 if args.icount else 2)
    return args


def _files(name: str, derived: str | None) -> session.Kernel:
    image, modules = paths.kernel_image(derived or name), None
    if name in (*kernel.DISTRIBUTED, kernel.FOR_DRIVERS):
        image = modular.image(derived or name)
        modules = image.parent / "lib/modules"
    ours = {
        "FIRSTFETCH_KO": str(paths.module_file(name)),
        "FIRSTFETCH_FIXTURE_KO": str(paths.fixture_file(name)),
    }
    is_modular, environment = name in kernel.DISTRIBUTED, ours if kernel.is_hooked(name) else {}
    return session.Kernel(image, paths.stale_int3_file(name), modules, is_modular, environment)


def _prepare(args: argparse.Namespace) -> None:
    """Build what is out of date."""
    if host.builds_allowed():
        groups.ensure()
    kdir = kernel.ensure(args.kernel)
    if host.builds_allowed() and kernel.is_hooked(args.kernel):
        module.build(kdir, args.kernel, list(module.MODULES))
    if args.load is not None and not paths.module_file(args.kernel).exists():
        raise host.Error(f"the module is not built; run tools/module --kernel {args.kernel}")


def run(args: argparse.Namespace, derived: str | None = None) -> int:
    """Boot the kernel that `args` name, or one that is `derived` from it and loads its modules."""
    try:
        _prepare(args)
        files = _files(args.kernel, derived)
    except host.Error as error:
        raise host.Error(str(error), session.FAILED) from None
    ending = session.run(args, files)
    if args.console:
        args.console.write_text(ending.console)
    return session.verdict(ending, args.timeout, paths.BUILD / "console")


def main() -> int:
    args = parse(sys.argv[1:])
    port.switch(args.linux, args.arch)
    return run(args)
