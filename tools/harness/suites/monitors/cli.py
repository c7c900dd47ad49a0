# SPDX-License-Identifier: GPL-2.0
"""Run real monitors, unmodified, on a kernel with BTF, and programs under the supervisor."""

from pathlib import Path

from harness import host, paths
from harness.booting.guest import Guest
from harness.building import kernel, toolchain

from .. import suite
from . import falco

_GUEST = Path(__file__).with_name("guest")
_SECONDS = 7200


def main() -> int:
    args = suite.parser(__doc__, "such as falco or race_falco", "btf").parse_args()
    output = paths.BUILD / args.kernel / "monitors"
    driver = falco.driver(kernel.ensure(args.kernel), output / "falco")
    variables = [f"OUTPUT={output}", f"FALCO={driver.parent}"]
    host.run(["make", "-s", "-C", _GUEST, *variables], toolchain.environment())
    command = suite.shell_tests(_GUEST / "tests.sh", args.tests, programs=output, build=paths.BUILD)
    return suite.run("monitors", Guest(command, _SECONDS, args.kernel))
