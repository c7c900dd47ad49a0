# SPDX-License-Identifier: GPL-2.0
"""The kernel source trees in the cache: as released, and with the patches.

Updating a tree rewrites only the files whose content differs, so that make rebuilds no more
than it must. Callers hold lock().
"""

import filecmp
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from harness import host, paths, port

from . import choice, series

DEBIAN_PACKAGE = f"linux-source-{port.LINUX}"
#: The source until set-up has chosen a release. The host's own suite has only the default Linux.
TARBALL = (
    paths.INSTALLED_SOURCES if port.IS_DEFAULT else paths.PORT_CACHE
) / f"{DEBIAN_PACKAGE}.tar.xz"

_STOCK_STAMP = paths.STOCK_SOURCE.with_suffix(".stamp")
_HOOKED_STAMP = paths.HOOKED_SOURCE.with_suffix(".stamp")
_HOOKED_BASE = paths.HOOKED_SOURCE.with_suffix(".base")
_HOOKED_FILES = paths.HOOKED_SOURCE.with_suffix(".files")


def lock() -> AbstractContextManager[None]:
    """One lock covers all kernels of a port, since they share their source."""
    return host.locked(paths.PORT_CACHE / "kernel.lock", "another kernel build")


def origin() -> Path:
    """The tarball or directory that the source comes from."""
    if own := os.environ.get("FIRSTFETCH_SOURCE"):
        if not Path(own).exists():
            raise host.Error(f"FIRSTFETCH_SOURCE={own} does not exist")
        return Path(own).resolve()
    if chosen := choice.read():
        return paths.release_tarball(chosen.name)
    if not TARBALL.exists():
        raise host.Error("no kernel source: run tools/setup, or set FIRSTFETCH_SOURCE")
    return TARBALL


def stock_key() -> str:
    top = origin()
    listing = host.output(
        ["find", str(top), "-name", ".git", "-prune", "-o", "!", "-type", "d"]
        + ["-printf", r"%p %s %T@\n"]
    )
    if top.parent == paths.RELEASES:
        # A copy keeps the size and the time of its tarball, and is the same source.
        listing = listing.replace(str(top), str(TARBALL))
    return host.digest(*sorted(listing.splitlines()))


def hooked_key() -> str:
    return host.digest(stock_key(), *(patch.read_bytes() for patch in series.patches()))


def stock_is_current() -> bool:
    return paths.STOCK_SOURCE.is_dir() and host.read_stamp(_STOCK_STAMP) == stock_key()


def hooked_is_current() -> bool:
    return paths.HOOKED_SOURCE.is_dir() and host.read_stamp(_HOOKED_STAMP) == hooked_key()


def _mirror(tree: Path, copy: Path, skip: Iterable[str] = ()) -> None:
    excludes = [f"--exclude=/{name}" for name in (".git", *skip)]
    host.output(["rsync", "-rlp", "--checksum", "--delete", *excludes, f"{tree}/", copy])


def version(tree: Path) -> str | None:
    """The release of a kernel tree, such as 6.12.95."""
    makefile = tree / "Makefile"
    text = makefile.read_text(errors="replace") if makefile.is_file() else ""
    found = re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)$(?:\nSUBLEVEL = (\d+))?", text, re.M)
    return ".".join(filter(None, found.groups())) if found else None


def _check_tree(tree: Path) -> None:
    if not version(tree):
        raise host.Error(f"{origin()} is not a Linux source tree")
    if (tree / ".config").exists():
        raise host.Error(f"{origin()} has been built in; run `make mrproper` there first")


def update_stock() -> Path:
    if stock_is_current():
        return paths.STOCK_SOURCE
    key = stock_key()
    paths.STOCK_SOURCE.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=paths.STOCK_SOURCE.parent) as staging:
        tree = origin()
        host.say(f"unpacking {tree} into {paths.STOCK_SOURCE}")
        if not tree.is_dir():
            tree = Path(staging) / "linux"
            tree.mkdir()
            host.output(
                ["tar", "-xf", origin(), "-C", tree, "--strip-components=1", "--no-same-owner"]
            )
        _check_tree(tree)
        _STOCK_STAMP.unlink(missing_ok=True)
        if paths.STOCK_SOURCE.exists() or tree == origin():
            _mirror(tree, paths.STOCK_SOURCE)
        else:
            tree.rename(paths.STOCK_SOURCE)
    host.write_stamp(_STOCK_STAMP, key)
    return paths.STOCK_SOURCE


def stock() -> Path:
    """The released source, brought up to date if builds are allowed. It takes the lock itself."""
    if host.builds_allowed() and not stock_is_current():
        with lock():
            update_stock()
    if not paths.STOCK_SOURCE.is_dir():
        raise host.Error("the kernel source is not unpacked; run tools/setup")
    return paths.STOCK_SOURCE


def behind() -> str | None:
    """A sentence for the user, if the source is older than the newest that set-up found."""
    if not (chosen := choice.read()) or not (release := version(stock())):
        return None
    if not choice.is_older(release, chosen.newest):
        return None
    return (
        f"This kernel is behind on security fixes: it is built from Linux {release}, "
        f"and Debian offers {chosen.newest}."
    )


def _install(staged: Path, target: Path) -> None:
    if not staged.exists():
        target.unlink(missing_ok=True)
    elif not target.exists() or not filecmp.cmp(staged, target, shallow=False):
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(target)


def _misfits(linux: str) -> int:
    try:
        series.try_on(paths.STOCK_SOURCE, linux)
    except series.Misfit as misfit:
        return misfit.commits
    return 0


def _apply(tree: Path) -> None:
    """The source may be of another Linux than the port's, to which the patches are tried anyway."""
    release = str(version(paths.STOCK_SOURCE))
    if release.split(".")[:2] == port.LINUX.split("."):
        series.warn(series.apply_all(tree))
        return
    other = f"{origin()} is Linux {release}, and these are the patches for {port.LINUX}."
    try:
        series.warn(series.apply_all(tree))
    except series.Misfit as misfit:
        ports = (linux for linux in port.KNOWN if paths.series_file("core", linux).exists())
        count, nearest = min((_misfits(linux), linux) for linux in ports)
        advice = "`make patch-tree` makes a tree in which to mend them; see docs/porting.md."
        if count < misfit.commits:
            advice = f"Try LINUX={nearest}: {count} of its commits fail, and {misfit.commits} here."
        raise host.Error(f"{other}\n{misfit}\n{advice}") from None
    host.say(f"warning: {other} They apply, but mark no read that only that Linux has.")


def update_hooked() -> Path:
    update_stock()
    if hooked_is_current():
        return paths.HOOKED_SOURCE
    key, base, patches = hooked_key(), stock_key(), series.patches()
    host.say(f"applying {' and '.join(patch.name for patch in patches)}")
    current = series.touched_files()
    # Files that an earlier version of the patches changed must be put back.
    names = current | set((host.read_stamp(_HOOKED_FILES) or "").split())
    with tempfile.TemporaryDirectory(dir=paths.HOOKED_SOURCE.parent) as staging:
        series.copy_files(names, paths.STOCK_SOURCE, Path(staging))
        _apply(Path(staging))
        _HOOKED_STAMP.unlink(missing_ok=True)
        host.write_stamp(_HOOKED_FILES, "\n".join(sorted(names)))
        if not paths.HOOKED_SOURCE.is_dir() or host.read_stamp(_HOOKED_BASE) != base:
            _HOOKED_BASE.unlink(missing_ok=True)
            _mirror(paths.STOCK_SOURCE, paths.HOOKED_SOURCE, skip=names)
            host.write_stamp(_HOOKED_BASE, base)
        for name in names:
            _install(Path(staging) / name, paths.HOOKED_SOURCE / name)
    host.write_stamp(_HOOKED_FILES, "\n".join(sorted(current)))
    host.write_stamp(_HOOKED_STAMP, key)
    return paths.HOOKED_SOURCE
