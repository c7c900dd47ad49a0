# SPDX-License-Identifier: GPL-2.0
"""Where things are, in the checkout and in the cache."""

import os
from pathlib import Path

from . import port

# Each port has its own place for all that is built.
_LINUX = Path("" if port.IS_DEFAULT else f"linux-{port.LINUX}")
_PORT = _LINUX / (port.ARCH if port.IS_ARM64 else "")

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / _PORT
CONFIGS = ROOT / "tools/config"
PACKAGE_LISTS = ROOT / "tools/packages"
PACKAGING = ROOT / "packaging"
KERNEL = ROOT / "kernel"
OWN_FILES = KERNEL / "files"
#: In the order in which they apply.
SERIES = ("core", "inspect", "arm64", "mapped")
#: How the names end of files that editors and patch leave behind.
LITTER = (".orig", ".rej", "~", ".swp", ".pyc")

CACHE = Path(
    os.environ.get("FIRSTFETCH_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "firstfetch"
).resolve()
PORT_CACHE = CACHE / _PORT
STOCK_SOURCE = PORT_CACHE / "source/stock"
HOOKED_SOURCE = PORT_CACHE / "source/hooked"
#: Debian's releases of this Linux, which all architectures share.
RELEASES = CACHE / _LINUX / "releases"
#: Where apt installs the source of the default Linux.
INSTALLED_SOURCES = Path("/usr/src")
TOOLS = CACHE / "tools"
VENV = CACHE / "venv"
#: The files of a guest of another architecture, which its programs are also built against.
GUEST_ROOT = CACHE / port.ARCH / "root"

#: In a kernel's build directory. The last part is its make target.
IMAGE = Path("arch/arm64/boot/Image" if port.IS_ARM64 else "arch/x86/boot/bzImage")


def series_of(linux: str) -> tuple[str, ...]:
    """The series that a Linux has. The one for mapped memory is not ported."""
    return SERIES if linux == port.DEFAULT else tuple(it for it in SERIES if it != "mapped")


def series_file(series: str, linux: str = port.LINUX) -> Path:
    name = f"{series}-hooks.patch"
    if linux != port.DEFAULT:
        return ROOT / "patches" / linux / name
    return ROOT / "patches" / series / name if series in port.ARCHES else ROOT / name


def release_tarball(name: str) -> Path:
    return RELEASES / f"{name}.tar.xz"


def kernel_dir(kernel: str) -> Path:
    return PORT_CACHE / "kernel" / kernel


def kernel_image(kernel: str) -> Path:
    return kernel_dir(kernel) / IMAGE


def module_file(kernel: str) -> Path:
    return BUILD / kernel / "firstfetch.ko"


def fixture_file(kernel: str) -> Path:
    return BUILD / kernel / "selftests/fixture/firstfetch_fixture.ko"


def stale_int3_file(kernel: str) -> Path:
    return BUILD / kernel / "tools/stale-int3/stale_int3.ko"
