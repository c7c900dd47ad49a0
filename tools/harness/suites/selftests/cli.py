# SPDX-License-Identifier: GPL-2.0
"""Build the selftests, run them in the VM, and count the results.

A failure, a skip, a test that gives no result and a kernel that warns all fail the run.
The exception is a skip for an option that a distribution's configuration leaves out.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

from harness import host, lists, paths, port
from harness.booting.guest import Guest
from harness.building import kernel, toolchain

from .. import suite
from . import plan, results

OUTPUT = paths.BUILD / "selftests"
# Limits that end a program that hangs, with room for a host that is several times slower.
SECONDS = 600
LONG_SECONDS = 2400
# A whole boot gets this many times as long.
BOOT_FACTOR = 6


def build(tree: Path, name: str) -> None:
    """Lay the tests out for run_kselftest.sh."""
    variables = [f"KSRC={paths.HOOKED_SOURCE}", f"OUTPUT={OUTPUT}", f"TREE={tree}"]
    variables += [f"KERNEL={name}", f"FIRSTFETCH_ARCH={port.ARCH}"]
    env = toolchain.environment()
    with host.locked(OUTPUT / ".lock", "another build of the selftests"):
        jobs = f"-j{host.cpu_count()}"
        host.run(["make", "-s", jobs, "-C", paths.ROOT / "selftests", *variables, "tree"], env)


def boot(
    run: suite.Suite,
    tree: Path,
    entries: list[str],
    name: str,
    excuse: suite.Excuse,
    prefix: host.Command = (),
) -> None:
    """Run some entries of a tree on the kernel `name`, in as many boots as they need."""
    seconds = LONG_SECONDS if name == "debug" or "FIRSTFETCH_FULL_SIZE" in os.environ else SECONDS
    for together in plan.boots(entries):
        command = [*prefix, tree / "run_kselftest.sh", "--override-timeout", str(seconds)]
        command += [word for entry in together for word in ("--test", entry)]
        guest = Guest(command, BOOT_FACTOR * seconds, name)
        run.boot(guest, partial(results.read, excuse=excuse), together)


def main() -> int:
    parser = suite.parser(__doc__, "such as pairs or last/lock", "default")
    parser.add_argument("--verbose", action="store_true", help="show passing tests' output too")
    args = parser.parse_args()

    kernel.ensure(args.kernel)
    run = suite.Suite(OUTPUT / f"{args.kernel}.log", args.verbose)
    with tempfile.TemporaryDirectory(prefix="run-", dir=OUTPUT) as name:
        tree = Path(name) / "kselftest"
        # Tests that drop privileges must still reach their files.
        Path(name).chmod(0o755)
        build(tree, args.kernel)
        entries = plan.select(plan.entries(tree), args.tests, args.kernel)
        boot(run, tree, entries, args.kernel, results.skips_for(results.lacking(args.kernel)))
    if port.IS_ARM64 and not args.tests:
        for test, *reason in lists.rows(paths.ROOT / "selftests/not-on-arm64.txt"):
            run.add(suite.Result(test, note=" ".join(reason)))
    return run.finish()
