# SPDX-License-Identifier: GPL-2.0
"""The entry point of tools/bench/run."""

import sys

from lib import host

from . import cli

# Messages are prefixed with this.
sys.argv[0] = "bench"
host.main(cli.main)
