# SPDX-License-Identifier: GPL-2.0
"""Build the tests that liburing.txt names, from Debian's source package, in the cache."""

import shutil
import tempfile
from pathlib import Path

from harness import host, lists, paths
from harness.building import toolchain
from harness.setup import apt

_OUTPUT = paths.CACHE / "liburing"
_SOURCE = paths.CACHE / "source/liburing"
_LIST = Path(__file__).with_suffix(".txt")
# Older releases have no tests for the newer operations of Linux 6.12.
_SUITE = "trixie"

#: Some tests start this program, and look for it in the current directory.
HELPER = _OUTPUT / "test/exec-target.t"


def names() -> list[str]:
    return [name for words in lists.rows(_LIST) for name in words]


def _download() -> None:
    _SOURCE.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_SOURCE.parent) as name:
        archive = apt.Archive(apt.suite_sources([_SUITE]), Path(name), kind="deb-src")
        archive.unpack_source("liburing").rename(_SOURCE)


def _build_library() -> None:
    shutil.rmtree(_OUTPUT, ignore_errors=True)
    shutil.copytree(_SOURCE, _OUTPUT, symlinks=True)
    host.output(["./configure"], toolchain.environment(), _OUTPUT)
    # With no shared library beside it, the tests link with this one and not with the host's.
    _make("src", ["liburing.a"])


def _make(directory: str, targets: list[str]) -> None:
    options = [f"-j{host.cpu_count()}", "-C", f"{_OUTPUT / directory}", "CFLAGS=-O1"]
    host.output(["make", *options, *targets], toolchain.environment())


def ensure() -> Path:
    """Return the directory that holds NAME.t for each of names().

    A test exits with 0 if it passes and 77 if the kernel lacks a feature. It writes to the
    current directory.
    """
    programs = [*(f"{name}.t" for name in names()), HELPER.name]
    with host.locked(_OUTPUT.with_suffix(".lock"), "another build of liburing's tests"):
        if not _SOURCE.exists():
            _download()
        key = host.digest_files([Path(__file__), _SOURCE / "debian/changelog"])
        if host.read_stamp(_OUTPUT / "key") != key:
            _build_library()
            host.write_stamp(_OUTPUT / "key", key)
        if missing := [name for name in programs if not (_OUTPUT / "test" / name).exists()]:
            host.say(f"building liburing's tests in {_OUTPUT}")
            _make("test", missing)
    return _OUTPUT / "test"
