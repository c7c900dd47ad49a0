# SPDX-License-Identifier: GPL-2.0
"""Build the modules in DIR, and run COMMAND on them in a virtual machine, in a copy of DIR.

Each new double fetch is listed with its source lines, and provoked. DIR has a Kbuild file, a
Makefile or dkms.conf, and is left as it was. The exit status is 0 if COMMAND passed and nothing is
new, 3 for a new pair of reads, and any other number if there is no verdict.
"""

import argparse
import contextlib
import dataclasses
import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from harness import host, paths
from harness.booting import console, session, vm
from harness.building import kbuild, kconfig, kernel
from harness.setup import groups

from . import driver, kit, packing

_NEW_PAIRS = 3
_GUEST = Path(__file__).with_name("guest.sh")
# The checkout may be read-only, or lie within the driver's directory.
_CONSOLES = kit.HOME / "console"
# Without --timeout, this long for one run means that the guest hangs.
_PATIENCE_SECONDS = 3600
_BOOT_SECONDS = 600
# KASAN reports every pair's harm. After an oops, the next pair gets a sound machine.
_KERNEL_ARGUMENTS = "kasan_multi_shot oops=panic log_buf_len=4M"
_PROVOKING = "firstfetch: provoking "


def _output_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write a file at {text!r}")
    return path


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        usage="%(prog)s [OPTION...] DIR -- COMMAND [ARGUMENT...]",
        description=__doc__,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("directory", type=vm.directory, metavar="DIR")
    add("--baseline", type=vm.file, metavar="FILE", help="the pairs in FILE are not new")
    add("--save", type=_output_file, metavar="FILE", help="store the pairs as a baseline")
    add("--sarif", type=_output_file, metavar="FILE", help="write the new pairs as SARIF")
    add(
        "--config",
        type=kconfig.option,
        action="append",
        default=[],
        metavar="CONFIG_X=y",
        help="an option that the kernel must have",
    )
    add(
        "--kit", type=vm.file, metavar="FILE", help="use this file from `make kit`; build no kernel"
    )
    add(
        "--make",
        type=driver.variable,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a variable for the driver's build",
    )
    add(
        "--skip",
        type=driver.module_name,
        action="append",
        default=[],
        metavar="MODULE",
        help="do not build this module of the driver",
    )
    add("--no-load", action="store_true", help="leave it to COMMAND to load the modules")
    add("--timeout", type=host.positive, metavar="SECONDS", help="for each run of COMMAND")
    add("--seeds", type=host.positive, metavar="N", help="the most runs for a pair; default: 17")
    split = argv.index("--") if "--" in argv else len(argv)
    args, extra = parser.parse_known_args(argv[:split])
    args.command = argv[split + 1 :]
    if not args.command:
        parser.error("give the command that runs the driver's tests after --")
    if extra:
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    args.config = dict(args.config)
    return args


@contextlib.contextmanager
def _kit(args: argparse.Namespace) -> Iterator[kit.Kit]:
    with kit.unpacked(args.kit) if args.kit else packing.built(args.config) as ready:
        if lacking := kconfig.unmet(args.config, ready.headers / ".config"):
            advice = "give them to `make kit`, as CONFIG='CONFIG_X=y ...'"
            raise host.Error("\n".join([f"the kit lacks these options; {advice}:", *lacking]))
        if args.kit and host.builds_allowed():
            groups.ensure([groups.KIT])
        yield ready


@contextlib.contextmanager
def _workspace(directory: Path, ready: kit.Kit) -> Iterator[driver.Workspace]:
    """A driver is always built at the same path, so that the same source gives the same build."""
    root = kit.HOME / host.digest(str(directory))[:16]
    with host.locked(root.with_suffix(".lock"), f"another check of {directory}"):
        shutil.rmtree(root, ignore_errors=True)
        try:
            yield driver.Workspace(root, ready)
        finally:
            shutil.rmtree(root, ignore_errors=True)


def _shown(directory: Path) -> Path:
    """Code scanning wants paths from the top of the repository."""
    tops = (top for top in (directory, *directory.parents) if (top / ".git").exists())
    top = next(tops, Path.cwd())
    return directory.relative_to(top) if directory.is_relative_to(top) else directory


def _files(args: argparse.Namespace) -> dict[str, Path]:
    """The user's files, by the option that they have here and in the hunt."""
    return {it: vars(args)[it] for it in ("baseline", "save", "sarif") if vars(args)[it]}


def _in_guest(work: driver.Workspace, option: str, file: Path) -> Path:
    """It keeps its name, by which the user will know it in a message."""
    return work.results / option / file.name


def _hunt(args: argparse.Namespace, work: driver.Workspace, files: list[Path]) -> list[str]:
    hunt = ["firstfetch", "hunt", "--check", "--disposable", f"--journal={work.results}/journal"]
    hunt += ["--source-map", str(work.source), os.path.join(".", _shown(args.directory))]
    hunt += [f"--module={file}" for file in files]
    hunt += [f"--{it}={_in_guest(work, it, file)}" for it, file in _files(args).items()]
    return hunt + [f"--{it}={vars(args)[it]}" for it in ("timeout", "seeds") if vars(args)[it]]


def _boot(args: argparse.Namespace, work: driver.Workspace, modules: dict[str, Path]) -> int:
    """Boot until every pair has been provoked. The journal says where to go on after a crash."""
    how = ["no-load" if args.no_load else "load", " ".join(modules)]
    hunt = _hunt(args, work, list(modules.values()))
    command = [str(_GUEST), "start", *how, *hunt, "--", str(_GUEST), "run", *how, *args.command]
    seconds = (args.timeout or _PATIENCE_SECONDS) + _BOOT_SECONDS
    options = vm.parse(
        [
            *(f"--kernel={kernel.FOR_DRIVERS}", "--load=mode=detect", "--memory=3G"),
            *(f"--timeout={seconds}", f"--append={_KERNEL_ARGUMENTS}"),
            *(f"--scratch={work.source}", f"--rw={work.results}"),
            *("--", "env", f"--chdir={work.source}", f"PWD={work.source}", *command),
        ]
    )
    files = session.Kernel(
        work.kit.image,
        work.kit.stale_int3,
        work.modules.parent,
        environment={"FIRSTFETCH_KO": str(work.kit.module)},
        programs=work.kit.command.parent,
    )
    journal, done = work.results / "journal", b""
    while True:
        ending = session.run(options, files, journal)
        before, _, provoked = ending.console.partition(_PROVOKING)
        if console.trouble(provoked):
            host.say(f"the kernel's reports are in {console.keep(ending.console, _CONSOLES)}")
        if ending.status == _NEW_PAIRS:
            return _NEW_PAIRS
        if ending.status is not None or not journal.exists() or journal.read_bytes() == done:
            # Trouble counts against the tests unless it was provoked.
            if ending.status is not None:
                ending = dataclasses.replace(ending, console=before)
            return session.verdict(ending, seconds, _CONSOLES)
        done = journal.read_bytes()
        host.say("that pair took the guest down; booting again for the others")


def main() -> int:
    args = _parse(sys.argv[1:])
    driver.require_build_files(args.directory)
    kbuild.require_plain(paths.CACHE, "set FIRSTFETCH_CACHE to")
    with _kit(args) as ready, _workspace(args.directory, ready) as work:
        work.results.mkdir(parents=True)
        for option, file in _files(args).items():
            _in_guest(work, option, file).parent.mkdir()
            # The hunt also reads a baseline that it replaces, to keep its reasons.
            if option != "sarif" and file.is_file():
                shutil.copyfile(file, _in_guest(work, option, file))
        strangers = [args.kit] if args.kit else []
        modules = driver.build(driver.Driver(args.directory, args.make, args.skip, strangers), work)
        host.say(f"booting, to run the tests on {textwrap.shorten(', '.join(modules), 60)}")
        status = _boot(args, work, modules)
        for option, file in _files(args).items():
            if option != "baseline" and status in (0, _NEW_PAIRS):
                file.write_bytes(_in_guest(work, option, file).read_bytes())
    return status
