# SPDX-License-Identifier: GPL-2.0
"""The apt archives that a trial installs from."""

import shutil
from pathlib import Path

from harness import host, paths
from harness.building import toolchain

from . import package, staging

#: The commit of the first release, whose stored settings must survive an upgrade.
_RELEASED = "ec8a6f5"
_CONTROL = """\
Package: firstfetch
Version: 0.1.0
Architecture: amd64
Maintainer: The firstfetch authors <firstfetch@example.invalid>
Description: the settings file of the first release
"""


def _index(archive: Path) -> None:
    (archive / "Packages").write_text(host.output(["dpkg-scanpackages", "."], cwd=archive))


def released(clone: Path, archive: Path) -> None:
    """The first release's package, cut down to what an operator edits."""
    root = archive.with_name("released")
    settings = host.output(["git", "show", f"{_RELEASED}:packaging/modprobe.conf"], cwd=clone)
    staging.put(root / staging.SETTINGS, settings)
    staging.put(root / "DEBIAN/conffiles", f"/{staging.SETTINGS}\n")
    staging.put(root / "DEBIAN/control", _CONTROL)
    archive.mkdir()
    host.output(["dpkg-deb", "--root-owner-group", "--build", root, archive])
    _index(archive)


def current(clone: Path, kernel: str, revision: str, archive: Path) -> None:
    """The clone's packages, which lintian has passed, and their kernel's release in `release`."""
    # lintian leaves its temporary files behind.
    env = toolchain.environment() | {"FIRSTFETCH_REVISION": revision, "TMPDIR": str(archive.parent)}
    host.run(["make", "-C", clone, "test-lintian", f"KERNEL={kernel}"], env)
    shutil.move(clone / package.OUTPUT.relative_to(paths.ROOT), archive)
    archive.chmod(0o755)
    shutil.copy(paths.kernel_dir(kernel) / "include/config/kernel.release", archive / "release")
    _index(archive)
