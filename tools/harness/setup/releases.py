# SPDX-License-Identifier: GPL-2.0
"""Keep Debian's releases of this Linux in the cache, and unpack the files that the patches touch.

A release that was downloaded has its number as its name, such as 6.12.95. The copy of one that
apt installed has Debian's whole version. Callers hold lock().
"""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import host, paths, port
from harness.building import choice, series, source

from . import apt

_EXTRACT = """
set -o pipefail
dpkg-deb --fsys-tarfile "$1" | tar -x --no-same-owner --strip-components=3 "./usr/src/$2"
"""
_ABSENT = (": Not found in archive", ": Exiting with failure status due to previous errors")


def lock() -> contextlib.AbstractContextManager[None]:
    return host.locked(paths.RELEASES / "lock", "another user of the cached releases")


def cached() -> list[str]:
    """Their names, oldest first. A release stays in the cache after Debian has withdrawn it."""
    names = (file.name.removesuffix(".tar.xz") for file in paths.RELEASES.glob("*.tar.xz"))
    return sorted(names, key=choice.order)


def identity(tarball: Path) -> str:
    status = tarball.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def keep_installed() -> str:
    """Copy the tarball that apt installed, which an upgrade would take away. Return its name."""
    name = apt.installed_version(source.DEBIAN_PACKAGE)
    copy = paths.release_tarball(name)
    if not copy.exists() or identity(copy) != identity(source.TARBALL):
        staged = paths.RELEASES / "installed.new"
        shutil.copy2(source.TARBALL, staged)
        staged.replace(copy)
    return name


class Offers:
    """The releases that Debian's mirrors have now."""

    def __init__(self, scratch: Path, every_suite: bool = False) -> None:
        """Debian retires its suites one by one, so one that fails is by default left out."""
        self._scratch = scratch
        self._versions: dict[str, tuple[apt.Archive, str]] = {}
        sources = apt.suite_sources(port.SUITES[port.LINUX])
        with ThreadPoolExecutor(len(sources)) as pool:
            jobs = [
                pool.submit(apt.Archive, [each], Path(tempfile.mkdtemp(dir=scratch)))
                for each in sources
            ]
        failures = []
        for each, job in zip(sources, jobs, strict=True):
            try:
                archive = job.result()
            except host.Error as error:
                reason = re.search(r"^E: (.*)", str(error), re.MULTILINE)
                failures.append(f"cannot read {each}: {reason[1] if reason else error}")
                continue
            # Of one release, the last suite's newest version counts.
            for version in reversed(archive.versions(source.DEBIAN_PACKAGE)):
                self._versions[choice.release(version)] = archive, version
        if failures and (every_suite or not self._versions):
            raise host.Error("\n".join(failures))
        if not self._versions:
            raise host.Error(f"there is no {source.DEBIAN_PACKAGE} in {', '.join(sources)}")
        for failure in failures:
            host.say(f"warning: {failure}")
        self.names = sorted(self._versions, key=choice.order)

    def fetch(self, name: str) -> None:
        """Download a release, unless the cache has it."""
        if paths.release_tarball(name).exists():
            return
        archive, version = self._versions[name]
        host.say(f"downloading {source.DEBIAN_PACKAGE} {version}")
        (package,) = archive.download([f"{source.DEBIAN_PACKAGE}={version}"])
        tarball = self._scratch / source.TARBALL.name
        host.output(["bash", "-c", _EXTRACT, "extract", package, tarball.name], cwd=self._scratch)
        package.unlink()
        tarball.rename(paths.release_tarball(name))


def scratch() -> tempfile.TemporaryDirectory[str]:
    """A directory from which files can be renamed into the cache."""
    return tempfile.TemporaryDirectory(dir=paths.RELEASES)


def _untar(tarball: Path, files: set[str], directory: Path) -> None:
    """Unpack those of the files that the release has."""
    options = ["--use-compress-program=xz -T0", "--no-same-owner", "--strip-components=1"]
    members = [f"{source.DEBIAN_PACKAGE}/{file}" for file in files]
    done = subprocess.run(
        ["tar", "-xf", str(tarball), *options, *members],
        cwd=directory,
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        text=True,
        check=False,
    )
    # No release has the files that the patches create, and tar fails for each.
    lines = done.stderr.splitlines()
    if done.returncode and not (lines and all(line.endswith(_ABSENT) for line in lines)):
        reasons = "; ".join(line for line in lines if not line.endswith(_ABSENT))
        raise host.Error(f"cannot unpack {tarball}; remove it to fetch it again: {reasons}")


def unpack(name: str) -> Path:
    """Return a directory with the release's own version of each file that the patches touch."""
    tarball, tree = paths.release_tarball(name), paths.RELEASES / name
    stamp, listing = paths.RELEASES / f"{name}.stamp", paths.RELEASES / f"{name}.files"
    known = set((host.read_stamp(listing) or "").split())
    # The ports to x86-64 and arm64 share the tree, so it keeps what either has asked for.
    wanted = known | series.touched_files()
    if tree.is_dir() and wanted == known and host.read_stamp(stamp) == identity(tarball):
        return tree
    host.say(f"unpacking the files that the patches touch into {tree}")
    with scratch() as directory:
        staged = Path(directory, "tree")
        staged.mkdir()
        _untar(tarball, wanted, staged)
        stamp.unlink(missing_ok=True)
        if tree.exists():
            tree.rename(Path(directory, "old"))
        staged.rename(tree)
    host.write_stamp(listing, "\n".join(sorted(wanted)))
    host.write_stamp(stamp, identity(tarball))
    return tree
