# SPDX-License-Identifier: GPL-2.0
"""Run a database, a container, gdb, Go, Java and FUSE with the module off and on."""

import argparse
from pathlib import Path

from harness.booting.guest import Guest
from harness.building import kernel

from .. import suite


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="default", choices=kernel.HOOKED)
    parser.add_argument("tests", nargs="*", metavar="TEST", help="such as sqlite")
    args = parser.parse_args()
    command = suite.shell_tests(Path(__file__).with_name("tests.sh"), args.tests)
    return suite.run("programs", Guest(command, 3600, args.kernel))
