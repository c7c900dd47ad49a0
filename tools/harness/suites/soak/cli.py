# SPDX-License-Identifier: GPL-2.0
"""Boot the debug kernel and run every workload at once, while the module's knobs change, it is
reloaded, CPUs come and go, and allocations fail."""

import argparse
import secrets
import tempfile

from harness import host, paths
from harness.booting.guest import Guest
from harness.building import toolchain

from .. import suite

OUTPUT = paths.BUILD / "stress"

_DISK_BYTES = 2 << 30
# The guest reports its own hangs. This is for a guest that no longer can.
_SPARE_SECONDS = 1200


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=host.positive)
    parser.add_argument("seed", nargs="?", type=int, default=secrets.randbits(32))
    args = parser.parse_args()
    seconds = args.minutes * 60

    OUTPUT.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(prefix="disk.", dir=OUTPUT) as disk:
        disk.truncate(_DISK_BYTES)
        eager = "lazy_itable_init=0,lazy_journal_init=0"
        host.output(["mkfs.ext4", "-q", "-E", eager, disk.name], toolchain.environment())
        program = suite.python("soak.main", str(seconds), str(args.seed), paths.BUILD / "selftests")
        options = ("--memory=3G", f"--disk={disk.name}", f"--console={OUTPUT / 'console.log'}")
        guest = Guest(suite.one_test("soak", program), seconds + _SPARE_SECONDS, "debug", options)
        return suite.run("stress/soak", guest)
