# SPDX-License-Identifier: GPL-2.0
"""Where things are, in the checkout and in the cache."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CONFIGS = ROOT / "tools/config"
PACKAGE_LISTS = ROOT / "tools/packages"
PACKAGING = ROOT / "packaging"
CORE_PATCH = ROOT / "core-hooks.patch"
INSPECT_PATCH = ROOT / "inspect-hooks.patch"

CACHE = Path(
    os.environ.get("FIRSTFETCH_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "firstfetch"
).resolve()
STOCK_SOURCE = CACHE / "source/stock"
HOOKED_SOURCE = CACHE / "source/hooked"
TOOLS = CACHE / "tools"
VENV = CACHE / "venv"


def kernel_dir(kernel: str) -> Path:
    return CACHE / "kernel" / kernel


def kernel_image(kernel: str) -> Path:
    return kernel_dir(kernel) / "arch/x86/boot/bzImage"


def module_file(kernel: str) -> Path:
    return BUILD / kernel / "firstfetch.ko"


def fixture_file(kernel: str) -> Path:
    return BUILD / kernel / "selftests/fixture/firstfetch_fixture.ko"


def stale_int3_file(kernel: str) -> Path:
    return BUILD / kernel / "tools/stale-int3/stale_int3.ko"
