# SPDX-License-Identifier: GPL-2.0
"""Entry point for `python -m audit`."""

from lib import host

from . import cli

host.main(cli.main)
