# SPDX-License-Identifier: GPL-2.0
"""Which Linux the tools work on.

The environment holds the choice, so that every tool that another one starts makes the same.
"""

import os
import sys

_VARIABLE = "FIRSTFETCH_LINUX"

DEFAULT = "6.12"
#: The Debian suite that has the source of each other Linux.
SUITES = {"7.3": "trixie-backports"}
KNOWN = (DEFAULT, *SUITES)

LINUX = os.environ.get(_VARIABLE, "").strip() or DEFAULT
IS_DEFAULT = LINUX == DEFAULT


def switch(linux: str) -> None:
    """Start this tool again for another Linux, since its paths are settled as it starts."""
    if linux != LINUX:
        os.execve(sys.executable, sys.orig_argv, os.environ | {_VARIABLE: linux})
