# SPDX-License-Identifier: GPL-2.0
"""Falco's kernel driver, as Debian 13 ships it."""

import shutil
import tempfile
from pathlib import Path

from harness import host, paths
from harness.building import module
from harness.setup import apt

_PACKAGE = "falcosecurity-scap-dkms"
_SUITE = "trixie"


def source() -> Path:
    place = paths.CACHE / "source" / _PACKAGE
    if not place.exists():
        host.say(f"taking {_PACKAGE} from {_SUITE}")
        with tempfile.TemporaryDirectory(dir=place.parent) as name:
            archive = apt.Archive([f"{apt.mirror()} {_SUITE} main"], Path(name))
            host.output(["dpkg-deb", "--extract", *archive.download([_PACKAGE]), f"{name}/root"])
            next(Path(name).glob("root/usr/src/scap-*")).rename(place)
    return place


def driver(kdir: Path, tree: Path) -> Path:
    """Build it, unchanged, in `tree`."""
    key = host.digest(str(kdir), host.read_stamp(kdir / "firstfetch.stamp") or "")
    if host.read_stamp(tree / "stamp") != key:
        host.say("building Falco's driver")
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(source(), tree)
        target = module.inspect_kernel(kdir)
        make = ["make", f"-j{host.cpu_count()}", "-C", str(kdir), *target.variables]
        host.output([*make, f"KERNELDIR={kdir}", f"M={tree}", "modules"], target.env)
        host.write_stamp(tree / "stamp", key)
    return tree / "scap.ko"
