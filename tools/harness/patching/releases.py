# SPDX-License-Identifier: GPL-2.0
"""The other releases that Debian offers, and the files of each that the patches touch."""

import re
import shutil
import tempfile
from pathlib import Path

from harness import host, paths, port
from harness.building import series, source
from harness.setup import apt

DIRECTORY = paths.PORT_CACHE / "releases"

# Where Debian has linux-source-6.12, besides the suites that the host uses, and on which mirror.
_SUITES = {"bookworm-backports": "Debian", "trixie": "Debian", "trixie-security": "Debian-Security"}
if not port.IS_DEFAULT:
    _SUITES = {port.SUITES[port.LINUX]: "Debian"}
_UNPACK = """
set -o pipefail
dpkg-deb --fsys-tarfile "$1" | tar -xO --wildcards '*/usr/src/linux-source-*.tar.xz' |
    tar -xJ --no-same-owner --strip-components=1 "${@:2}"
"""


def _release(version: str) -> str:
    """Turn Debian's 6.12.95-1~bpo12+1 into 6.12.95."""
    return version.partition("-")[0]


def _package(release: str) -> Path:
    return DIRECTORY / f"{release}.deb"


def fetch() -> None:
    """Download the releases that are on offer and not yet in the cache."""
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DIRECTORY) as scratch:
        sources = [f"{apt.mirror(label)} {suite} main" for suite, label in _SUITES.items()]
        archive = apt.Archive(sources, Path(scratch))
        offered = {_release(each): each for each in archive.versions(source.DEBIAN_PACKAGE)}
        if not offered:
            raise host.Error(f"none of {', '.join(_SUITES)} has {source.DEBIAN_PACKAGE}")
        for release, version in offered.items():
            if not _package(release).exists():
                host.say(f"downloading {source.DEBIAN_PACKAGE} {version}")
                (file,) = archive.download([f"{source.DEBIAN_PACKAGE}={version}"])
                file.rename(_package(release))


def cached() -> list[str]:
    """Oldest first. A release stays in the cache after Debian has withdrawn it."""
    releases = (file.stem for file in DIRECTORY.glob("*.deb"))
    return sorted(releases, key=lambda release: [int(n) for n in re.findall(r"\d+", release)])


def unpack(release: str) -> Path:
    """Return a directory with the release's own version of each file that the patches change."""
    tree, stamp = DIRECTORY / release, DIRECTORY / f"{release}.files"
    stock = source.stock()
    names = sorted(name for name in series.touched_files() if (stock / name).exists())
    if not tree.is_dir() or not set(names) <= set((host.read_stamp(stamp) or "").split()):
        host.say(f"unpacking {len(names)} files of {release} into {tree}")
        stamp.unlink(missing_ok=True)
        shutil.rmtree(tree, ignore_errors=True)
        tree.mkdir()
        members = [f"{source.DEBIAN_PACKAGE}/{name}" for name in names]
        host.output(["bash", "-c", _UNPACK, "unpack", _package(release), *members], cwd=tree)
        host.write_stamp(stamp, "\n".join(names))
    return tree
