# SPDX-License-Identifier: GPL-2.0
"""Run a suite that is only one boot: a command, a timeout and options. It must be built."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from harness import host, paths
from harness.booting.guest import Guest
from harness.building import kernel

from . import suite
from .selftests import results

_BUILT = paths.BUILD / "selftests"
_TREE = _BUILT / "kselftest/firstfetch"
_SMALL = 'export FIRSTFETCH_9P_DIR="$1" && "$0/small_guest" && "$0/neighbours"'
_NETWORK_CARD = "-netdev hubport,id=card,hubid=0 -device virtio-net-pci,netdev=card,romfile="


def _boots(shared: str) -> dict[str, tuple[host.Command, int, host.Command]]:
    """The command, the timeout and the options of each. `shared` is an empty directory."""
    return {
        "boot-off": ([_TREE / "boot_off.sh"], 600, ["--append=firstfetch=off"]),
        "boot-hardened": ([_TREE / "boot_hardened.sh"], 600, ["--append=audit=1 debugfs=off"]),
        "history": ([_TREE / "history"], 1800, [f"--qemu={_NETWORK_CARD}"]),
        "init-on-free": ([_TREE / "init_on_free"], 600, ["--append=init_on_free=1"]),
        "small-guest": (
            ["sh", "-c", _SMALL, _BUILT, shared],
            1800,
            ["--memory=256M", f"--rw={shared}"],
        ),
        "programs": (suite.shell_tests(Path(__file__).parent / "programs/tests.sh"), 3600, []),
        "lockstep": ([paths.ROOT / "selftests/lockstep/programs.sh", _TREE], 3600, []),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="default", choices=kernel.HOOKED)
    parser.add_argument("name", choices=list(_boots("")))
    parser.add_argument(
        "tests", nargs="*", metavar="TEST", help="of the programs, or of the history"
    )
    args = parser.parse_args()
    read = partial(suite.read_tap, excuse=results.skips_for(results.lacking(args.kernel)))
    with tempfile.TemporaryDirectory(prefix="9p-", dir=paths.BUILD) as shared:
        command, seconds, options = _boots(shared)[args.name]
        guest = Guest([*command, *args.tests], seconds, args.kernel, options)
        return suite.run(f"test-{args.name}", guest, read)
