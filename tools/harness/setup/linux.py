# SPDX-License-Identifier: GPL-2.0
"""Fetch the source of a Linux that the host's Debian suite lacks."""

import os
import tempfile
from pathlib import Path

from harness import host, port
from harness.building import source

from . import apt


def ensure() -> None:
    if port.IS_DEFAULT or os.environ.get("FIRSTFETCH_SOURCE") or source.TARBALL.exists():
        return
    if not apt.available():
        raise host.Error(f"no apt here; set FIRSTFETCH_SOURCE to the source of Linux {port.LINUX}")
    suite = port.SUITES[port.LINUX]
    host.say(f"downloading {source.DEBIAN_PACKAGE} from {suite}")
    source.TARBALL.parent.mkdir(parents=True, exist_ok=True)
    host.run_as_root(["apt-get", "-qq", "update"])
    with tempfile.TemporaryDirectory(dir=source.TARBALL.parent) as name:
        scratch = Path(name)
        archive = apt.Archive([f"{apt.mirror()} {suite} main"], scratch)
        if not archive.versions(source.DEBIAN_PACKAGE):
            raise host.Error(f"{suite} has no {source.DEBIAN_PACKAGE}; set FIRSTFETCH_SOURCE")
        (package,) = archive.download([source.DEBIAN_PACKAGE])
        host.output(["dpkg-deb", "--extract", package, scratch / "root"])
        (scratch / "root/usr/src" / source.TARBALL.name).rename(source.TARBALL)
