# SPDX-License-Identifier: GPL-2.0
"""Where the benchmarks' own files are."""

from pathlib import Path

from harness.paths import BUILD, CACHE, ROOT

GUEST = ROOT / "tools/bench/guest"
WORKLOADS = ROOT / "tools/bench/workloads"
ENGINE = ROOT / "rust/benches"
PAGE = ROOT / "docs/performance.md"
LONG_PAGE = ROOT / "docs/performance-results.md"
OUTPUT = BUILD / "bench"
SAVED = CACHE / "bench"
LMBENCH = Path("/usr/lib/lmbench/bin/x86_64-linux-gnu")
