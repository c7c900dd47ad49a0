# SPDX-License-Identifier: GPL-2.0
"""Build the last release's command, supervisor, lockstep, test driver and selftests from git's
history, and run them against this kernel and module. Then open what its users have stored."""

from pathlib import Path

from harness import host, lists, paths, port
from harness.booting.guest import Guest
from harness.building import kernel, toolchain

from .. import suite, tap
from ..selftests import cli as selftests
from ..selftests import plan

_CHANGED = paths.ROOT / "tools/released/changed.txt"
_OUTPUT = paths.BUILD / "released"
#: The commit of the last release.
_OLD = _OUTPUT / "8b67707"
_STORED = "stored"


def main() -> int:
    tests = suite.parser(__doc__, f"selftests, or {_STORED}").parse_args().tests
    if port.IS_ARM64:
        raise host.Error("the release's programs are built only for x86-64")
    run = suite.Suite(_OUTPUT / "log")
    build = [Path(__file__).with_name("build.sh"), paths.ROOT, _OLD, kernel.ensure("default")]
    host.run(build, toolchain.environment())
    tree = _OLD / "build/selftests/kselftest"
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
