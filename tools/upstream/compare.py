#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Compare two recorded runs of the kernel's own selftests."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import host
from upstream import verdict

host.main(verdict.main)
