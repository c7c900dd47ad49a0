# SPDX-License-Identifier: GPL-2.0
"""Unpack Debian's arm64 packages as the guest's root. None of their code runs on the host."""

import os
import platform
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from harness import host, paths

from . import apt

_PACKAGES = (
    # What any Debian has, and what virtme-ng needs to boot.
    *("base-files", "base-passwd", "bash", "bsdutils", "coreutils", "dash", "debianutils"),
    *("diffutils", "findutils", "grep", "gzip", "hostname", "libc-bin", "mawk", "mount"),
    *("perl-base", "sed", "tar", "util-linux", "iproute2", "kmod", "procps", "udev"),
    "busybox",
    # What the tests run.
    *("bpftrace", "cpio", "e2fsprogs", "gcc", "git", "jq", "linux-perf", "python3"),
    # What they are built against.
    *("libbpf-dev", "libc6-dev", "libcap-dev", "libseccomp-dev", "libssl-dev", "liburing-dev"),
    *("libc6-dev:armhf", "libgcc-12-dev:armhf"),
)
# What the packages' scripts would have made.
_LINKS = {
    "usr/bin/awk": "mawk",
    "usr/bin/cc": "gcc",
    "usr/bin/which": "which.debianutils",
    "sbin/poweroff": "/bin/busybox",
}
_ACCOUNTS = ("passwd", "group")
_LIBRARIES = paths.GUEST_ROOT.with_suffix(".libraries")
_STAMP = paths.GUEST_ROOT.with_suffix(".stamp")
# Within the root, so that it goes when that is made again.
_LMBENCH_STAMP = paths.GUEST_ROOT / "lmbench.stamp"


def _make_links_relative(root: Path) -> None:
    """The linker follows them from outside the guest."""
    for directory, directories, files in os.walk(root):
        for link in (Path(directory, name) for name in (*directories, *files)):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(root / target.relative_to("/"), directory))


def _archive(component: str, scratch: Path) -> apt.Archive:
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    return apt.Archive([f"{apt.mirror()} {suite} {component}"], scratch, ("arm64", "armhf"))


def _unpack(scratch: Path, root: Path) -> None:
    owners = []
    for package in _archive("main", scratch).download_with_dependencies(_PACKAGES):
        files = host.output(["dpkg-deb", "--vextract", package, root])
        name, version, _ = unquote(package.name).split("_")
        sonames = re.findall(r"([^/\n]+\.so\.\d+)$", files, re.MULTILINE)
        owners += [f"{soname} {name} (>= {version.rsplit('-', 1)[0]})" for soname in sonames]
    host.write_stamp(_LIBRARIES, "\n".join(owners))
    for name, target in _LINKS.items():
        (root / name).symlink_to(target)
    for name in _ACCOUNTS:
        shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
    for name in ("etc/shadow", "etc/hosts", "etc/fstab"):
        (root / name).touch()
    (root / "lib/modules").mkdir(exist_ok=True)
    _make_links_relative(root)


def packages_needed_by(programs: Iterable[Path]) -> str:
    """A Depends field. dpkg-shlibdeps would need these packages to be installed."""
    owners = dict(line.split(" ", 1) for line in _LIBRARIES.read_text().splitlines())
    listing = "".join(host.output(["readelf", "--dynamic", program]) for program in programs)
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", listing)
    return ", ".join(sorted({owners[soname] for soname in needed}))


def ensure() -> None:
    key = host.digest(*_PACKAGES)
    if host.read_stamp(_STAMP) == key:
        return
    if not apt.available():
        raise host.Error("the arm64 guest is made of Debian's packages, and there is no apt here")
    host.say(f"unpacking Debian for arm64 into {paths.GUEST_ROOT}")
    paths.GUEST_ROOT.parent.mkdir(parents=True, exist_ok=True)
    host.run_as_root(["apt-get", "-qq", "update"])
    with tempfile.TemporaryDirectory(dir=paths.GUEST_ROOT.parent) as name:
        root = Path(name, "root")
        _unpack(Path(name), root)
        shutil.rmtree(paths.GUEST_ROOT, ignore_errors=True)
        root.rename(paths.GUEST_ROOT)
    host.write_stamp(_STAMP, key)


def lmbench_version() -> str | None:
    return host.read_stamp(_LMBENCH_STAMP)


def ensure_lmbench() -> None:
    """Only the benchmarks need it, and it is not in Debian's main component."""
    if lmbench_version():
        return
    host.say(f"unpacking lmbench from Debian's non-free component into {paths.GUEST_ROOT}")
    with tempfile.TemporaryDirectory(dir=paths.GUEST_ROOT.parent) as name:
        [package] = _archive("non-free", Path(name)).download(["lmbench"])
        host.output(["dpkg-deb", "--extract", package, paths.GUEST_ROOT])
        host.write_stamp(_LMBENCH_STAMP, unquote(package.name).split("_")[1])
