# SPDX-License-Identifier: GPL-2.0
"""Build the last release's command, supervisor, lockstep, test driver and selftests from git's
history, and run them against this kernel and module. Then open what its users have stored."""

import argparse
import os
import tempfile
from pathlib import Path

from harness import host, lists, paths, port
from harness.booting.guest import Guest
from harness.building import kernel, module, toolchain

from .. import suite, tap
from ..selftests import cli as selftests
from ..selftests import plan

RELEASE = "8b67707"

_CHANGED = paths.ROOT / "tools/released/changed.txt"
_OUTPUT = paths.BUILD / "released"
_OLD = _OUTPUT / RELEASE
_STORED = "stored"
#: What Cargo builds, and where in build/ the release's selftests look for it.
_PROGRAMS = {
    "firstfetch": "cli/firstfetch",
    "examples/supervise": "supervise",
    "lockstep": "lockstep",
}


def _unpack() -> None:
    if not _OLD.exists():
        with tempfile.TemporaryDirectory(dir=_OUTPUT) as scratch:
            archive = ["archive", "--prefix=tree/", f"--output={scratch}/tar", RELEASE]
            host.output(["git", "-C", paths.ROOT, *archive])
            host.output(["tar", "-xf", "tar"], cwd=Path(scratch))
            Path(scratch, "tree").rename(_OLD)


def _make_targets(root: Path) -> set[str]:
    return {line.split()[0] for line in host.output(["make", "-sC", root, "help"]).splitlines()}


def _build() -> Path:
    """Return the release's selftests, laid out for run_kselftest.sh."""
    kdir, env = kernel.ensure("default"), toolchain.environment()
    # The supervisor is also the program that was written against the inspect crate.
    crate = [paths.ROOT / "inspect/src", paths.ROOT / "inspect/Cargo.toml"]
    host.output(["rsync", "-r", "--checksum", "--delete", *crate, _OLD / "inspect"])
    cargo = ["cargo", "build", "--quiet", f"--target-dir={_OUTPUT}/target"]
    cargo += ["--package=firstfetch", "--package=firstfetch-inspect", "--package=lockstep"]
    host.run([*cargo, "--bins", "--example=supervise"], env, _OLD)
    for built, place in _PROGRAMS.items():
        host.run(
            ["install", "-D", "--strip", _OUTPUT / "target/debug" / built, _OLD / "build" / place]
        )
    target = module.inspect_kernel(kdir)
    fixture = f"M={_OLD}/selftests/fixture"
    host.output(["make", "-C", kdir, *target.variables, fixture, "modules"], target.env)
    make = ["make", f"-j{host.cpu_count()}", f"KSRC={paths.HOOKED_SOURCE}", "tree"]
    host.output(make, cwd=_OLD / "selftests")
    return _OLD / "build/selftests/kselftest"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", metavar="TEST", help=f"a selftest, or {_STORED}")
    tests = parser.parse_args().tests
    if port.IS_ARM64:
        raise host.Error("the release's programs are built only for x86-64")
    # The makes below are no part of the one that may have started this.
    os.environ.pop("MAKEFLAGS", None)
    run = suite.Suite(_OUTPUT / "log")
    _unpack()
    if gone := _make_targets(_OLD) - _make_targets(paths.ROOT):
        raise host.Error(f"these make targets are gone: {' '.join(sorted(gone))}")
    tree = _build()
    changed, failed = {" ".join(words) for words in lists.rows(_CHANGED)}, set()

    def is_changed(test: tap.Point) -> bool:
        failed.add(test.title)
        return not test.ok and test.title in changed

    if tests != [_STORED]:
        names = [name for name in tests if name != _STORED]
        entries = plan.select(plan.entries(tree), names, "default")
        fixture = f"FIRSTFETCH_FIXTURE_KO={_OLD}/selftests/fixture/firstfetch_fixture.ko"
        # Linux 7's runner also exits with 1 for a failure that has an excuse.
        prefix = ["env", fixture, "sh", "-c", '"$@" || [ $? -eq 1 ]', "sh"]
        selftests.boot(run, tree, entries, "default", is_changed, prefix)
    if not tests and (stale := sorted(changed - failed)):
        run.add(suite.Result(_CHANGED.name, failures=[f"{it} did not fail" for it in stale]))
    if not tests or _STORED in tests:
        stored = Path(__file__).with_name("stored.sh")
        run.boot(Guest(suite.shell_tests(stored, old=_OLD, build=paths.BUILD), 600))
    return run.finish()
