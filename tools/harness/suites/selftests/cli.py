# SPDX-License-Identifier: GPL-2.0
"""Build the selftests, run them in the VM, and count the results.

A failure, a skip, a test that gives no result and a kernel that warns all fail the run.
The exception is a skip for an option that a distribution's configuration leaves out.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import TextIO

from harness import host, paths, port
from harness.booting.guest import Guest
from harness.building import kconfig, kernel

from . import ktap, plan

OUTPUT = paths.BUILD / "selftests"
# Limits that end a program that hangs, with room for a host that is several times slower.
SECONDS = 600
LONG_SECONDS = 2400
# A whole boot gets this many times as long.
BOOT_FACTOR = 6


def build(tree: Path, name: str) -> list[str]:
    """Lay the tests out for run_kselftest.sh, and return their COLLECTION:NAME entries."""
    variables = [f"KSRC={paths.HOOKED_SOURCE}", f"OUTPUT={OUTPUT}", f"TREE={tree}"]
    variables += [f"KERNEL={name}", f"FIRSTFETCH_ARCH={port.ARCH}"]
    env = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    with host.locked(OUTPUT / ".lock", "another build of the selftests"):
        jobs = f"-j{host.cpu_count()}"
        host.run(["make", "-s", jobs, "-C", paths.ROOT / "selftests", *variables, "tree"], env)
    return (tree / "kselftest-list.txt").read_text().split()


def show(program: ktap.Program, seconds: float, verbose: bool) -> None:
    if verbose or program.failures:
        print(*program.output, sep="\n")
    word = "FAILED" if program.failures else "ok"
    tests = program.passed + len(program.failures)
    print(
        f"{word:6} {program.entry:44} {program.passed:3} of {tests:<3} {seconds:4.0f} s", flush=True
    )
    for test in program.skipped:
        print(f"{'':6} {test}", flush=True)


def lacking(name: str) -> set[str]:
    """The options that tests need and a kernel may do without. The project's own have them all."""
    if name not in kernel.DISTRIBUTED:
        return set()
    config = kconfig.read([paths.kernel_dir(name) / ".config"])
    needed = kconfig.read([paths.ROOT / "selftests/config"])
    return {option for option in needed if config.get(option, "n") == "n"}


def boot(
    args: argparse.Namespace, tree: Path, entries: list[str], log: TextIO
) -> tuple[int, list[str]]:
    """Run some tests in one boot. Returns how many passed, and what failed."""
    slow = args.kernel == "debug" or "FIRSTFETCH_FULL_SIZE" in os.environ
    seconds = LONG_SECONDS if slow else SECONDS
    command = [
        str(tree / "run_kselftest.sh"),
        *("--override-timeout", str(seconds)),
        *(word for entry in entries for word in ("--test", entry)),
    ]
    passed, failures = 0, []
    missing = dict.fromkeys(entries)
    reader = ktap.Reader(lacking(args.kernel))
    with Guest(command, BOOT_FACTOR * seconds, args.kernel).reading() as vm:
        started = time.monotonic()
        for line in vm.stdout or ():
            print(line, end="", file=log, flush=True)
            if not reader.in_program:
                started = time.monotonic()
            if program := reader.feed(line):
                show(program, time.monotonic() - started, args.verbose)
                missing.pop(program.entry, None)
                passed += program.passed
                failures += [f"{program.entry}: {what}" for what in program.failures]
    if reader.in_program:
        print(*reader.output, sep="\n")
    failures += [f"{entry}: no result" for entry in missing]
    if vm.returncode:
        failures.append(f"tools/vm exited with status {vm.returncode}")
    return passed, failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="default", choices=kernel.HOOKED)
    parser.add_argument("--verbose", action="store_true", help="show passing tests' output too")
    parser.add_argument("tests", nargs="*", metavar="TEST", help="such as pairs or last/lock")
    args = parser.parse_args()

    kernel.ensure(args.kernel)
    OUTPUT.mkdir(parents=True, exist_ok=True)
    log_name = OUTPUT / f"{args.kernel}.log"
    passed, failures = 0, []
    with tempfile.TemporaryDirectory(prefix="run-", dir=OUTPUT) as name:
        tree = Path(name) / "kselftest"
        # Tests that drop privileges must still reach their files.
        Path(name).chmod(0o755)
        boots = plan.boots(plan.select(build(tree, args.kernel), args.tests, args.kernel))
        with log_name.open("w") as log:
            for entries in boots:
                boot_passed, boot_failures = boot(args, tree, entries, log)
                passed += boot_passed
                failures += boot_failures

    if port.IS_ARM64 and not args.tests:
        skipped = (paths.ROOT / "selftests/not-on-arm64.txt").read_text().splitlines()
        print(*(f"skip   {line}" for line in skipped if not line.startswith("#")), sep="\n")
    if failures:
        print("\nFailed:", *failures, sep="\n  ")
        print(f"The whole output is in {log_name}")
    print(f"{passed} passed, {len(failures)} failed")
    return 1 if failures else 0
