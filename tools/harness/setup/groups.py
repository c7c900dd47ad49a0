# SPDX-License-Identifier: GPL-2.0
"""Install what is missing for groups of make targets. The lists are in tools/packages."""

import argparse
import os
import re
import sys
from collections.abc import Sequence

from harness import host, paths, port
from harness.building import toolchain

from . import apt, linux, qemu, root, rust

#: All that a machine needs in order to use a kit. It builds no kernel and no Rust.
KIT = "build-kit"


def _is_for_kit(groups: Sequence[str]) -> bool:
    return list(groups) == [KIT]


def known_groups() -> list[str]:
    return sorted({file.stem for file in paths.PACKAGE_LISTS.iterdir()})


def listed(groups: Sequence[str], suffix: str) -> list[str]:
    """A group takes in its subgroups: `test` has `test-inspect`. All but the kit's need `build`."""
    needed = () if _is_for_kit(groups) else ("build", port.ARCH)
    entries = {
        line.partition("#")[0].strip()
        for group in (*needed, *groups)
        for pattern in (f"{group}{suffix}", f"{group}-*{suffix}")
        for file in paths.PACKAGE_LISTS.glob(pattern)
        for line in file.read_text().splitlines()
    }
    return sorted(entries - {""})


def _comes_otherwise(package: str) -> bool:
    if package == f"linux-source-{port.DEFAULT}":
        return not port.IS_DEFAULT or bool(os.environ.get("FIRSTFETCH_SOURCE"))
    is_llvm = re.fullmatch(rf"(lib)?(clang|lld|llvm)-{toolchain.LLVM_MAJOR}(-dev)?", package)
    return bool(is_llvm and os.environ.get("FIRSTFETCH_LLVM"))


def _missing_debian(groups: Sequence[str]) -> list[str]:
    packages = [package for package in listed(groups, ".txt") if not _comes_otherwise(package)]
    if apt.available():
        return apt.missing(packages)
    host.say(f"no apt here; you need the equivalents of: {' '.join(packages)}")
    return []


def _installed_python() -> list[str]:
    if not (paths.VENV / "bin/python").exists():
        return []
    return (host.read_stamp(paths.VENV / "firstfetch.stamp") or "").splitlines()


def _missing_python(groups: Sequence[str]) -> list[str]:
    installed = _installed_python()
    return [package for package in listed(groups, ".pip") if package not in installed]


def _install_python(packages: Sequence[str]) -> None:
    host.say(f"installing Python packages into {paths.VENV}: {' '.join(packages)}")
    python = paths.VENV / "bin/python"
    replaced = {package.partition("==")[0] for package in packages}
    kept = [entry for entry in _installed_python() if entry.partition("==")[0] not in replaced]
    if not python.exists() or not (paths.VENV / "bin/pip").exists():
        host.run([sys.executable, "-m", "venv", "--clear", paths.VENV])
    host.run([python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *packages])
    host.write_stamp(paths.VENV / "firstfetch.stamp", "\n".join([*kept, *packages]))


def ensure(groups: Sequence[str] = (), update: bool = False) -> None:
    with host.locked(paths.CACHE / "setup.lock", "another set-up"):
        if packages := _missing_debian(groups):
            apt.install(packages)
        if packages := _missing_python(groups):
            _install_python(packages)
        qemu.ensure()
        if _is_for_kit(groups):
            return
        linux.ensure(update)
        rust.ensure()
        if {"test", "test-tools"} & set(groups):
            rust.ensure_cargo_deny()
        if port.IS_ARM64:
            root.ensure()
            rust.ensure_target()
            if "bench" in groups:
                root.ensure_lmbench()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(known_groups()))
    parser.add_argument("--dry-run", action="store_true", help="only list the missing packages")
    parser.add_argument(
        "--update", action="store_true", help="choose the release of Linux again, from today's"
    )
    args = parser.parse_args()
    for group in args.groups:
        if group not in known_groups():
            parser.error(f"no group {group!r}; choose from {', '.join(known_groups())}")
    if args.dry_run:
        for package in _missing_debian(args.groups):
            print(f"apt {package}")
        for package in _missing_python(args.groups):
            print(f"pip {package}")
    else:
        ensure(args.groups, args.update)
    return 0
