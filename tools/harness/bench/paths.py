# SPDX-License-Identifier: GPL-2.0
"""Where the benchmarks' own files are."""

from pathlib import Path

from harness import port
from harness.paths import BUILD, CACHE, GUEST_ROOT, ROOT

GUEST = Path(__file__).with_name("guest")
WORKLOADS = Path(__file__).with_name("workloads")
PLUGIN_SOURCE = Path(__file__).with_name("plugin")
ENGINE = ROOT / "rust/benches"
PAGE = ROOT / "docs/performance.md"
LONG_PAGE = ROOT / "docs/performance-results.md"
OUTPUT = BUILD / "bench"
PLUGIN = OUTPUT / "events.so"
SAVED = CACHE / "bench"
LMBENCH = (
    GUEST_ROOT / "usr/lib/lmbench/bin"
    if port.IS_ARM64
    else Path("/usr/lib/lmbench/bin/x86_64-linux-gnu")
)
