# SPDX-License-Identifier: GPL-2.0
"""Make a kernel that differs a little from one that is built, for a single test.

It starts as a copy of that kernel's build directory, so Kbuild redoes only what differs. Such a
kernel has no entry in kernel.NAMES, so nobody can select or package it.
"""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from harness import host, paths

from . import kbuild, kernel, module, source, toolchain

BASE = kernel.FOR_DRIVERS

_STAMP = "derived.stamp"


def _key(patch: Path | None, variables: Sequence[str]) -> str:
    linked = paths.kernel_image(BASE).stat().st_mtime_ns
    return host.digest(str(linked), patch.read_bytes() if patch else b"", *variables)


def _copy(base: Path, directory: Path) -> None:
    """Copy a build, and correct the commands that Kbuild saved with the directory's full path.

    Otherwise it would rebuild objtool, on which every object depends.
    """
    host.output(["rsync", "-a", "--delete", f"{base}/", directory])
    old, new = os.fsencode(base), os.fsencode(directory)
    for file in (*directory.rglob(".*.cmd"), *directory.rglob(".*.d")):
        if old in (text := file.read_bytes()):
            file.write_bytes(text.replace(old, new))


def _apply(patch: Path, directory: Path) -> None:
    """Patch copies of the sources in the build directory, where Kbuild looks first."""
    for name in re.findall(r"^--- a/(\S+)", patch.read_text(), re.MULTILINE):
        shutil.copyfile(paths.HOOKED_SOURCE / name, directory / name)
    options = ("--strip=1", "--force", "--no-backup-if-mismatch")
    host.output(["patch", *options, f"--directory={directory}", f"--input={patch}"])


def _build(name: str, patch: Path | None, variables: Sequence[str]) -> None:
    base, directory = paths.kernel_dir(BASE), paths.kernel_dir(name)
    host.say(f"deriving the {name} kernel from {BASE}, in {directory}")
    (directory / _STAMP).unlink(missing_ok=True)
    _copy(base, directory)
    if patch:
        _apply(patch, directory)
    # The release must stay the same, so that the base's modules load.
    revision = [f"LOCALVERSION={it}" for it in re.findall(r"\+\d+$", module.release(base))]
    arguments = ["-C", str(paths.HOOKED_SOURCE), *toolchain.MAKE_VARIABLES, f"O={directory}"]
    kbuild.make(
        f"the {name} kernel",
        [*arguments, *revision, *variables, paths.IMAGE.name, "modules"],
        toolchain.environment(),
        directory / "firstfetch.log",
    )
    host.write_stamp(directory / _STAMP, _key(patch, variables))


def ensure(name: str, patch: Path | None = None, variables: Sequence[str] = ()) -> Path:
    """Return the build directory of BASE with this patch and these further variables of make.

    The patch may change C files and add headers. Kbuild would not notice a changed header.
    """
    assert name not in kernel.NAMES
    kernel.ensure(BASE)
    directory = paths.kernel_dir(name)

    def is_current() -> bool:
        return host.read_stamp(directory / _STAMP) == _key(patch, variables)

    if not host.builds_allowed():
        if not (directory / _STAMP).exists():
            raise host.Error(
                f"the {name} kernel is not built, and FIRSTFETCH_NO_KERNEL_BUILD is set"
            )
    elif not is_current():
        with source.lock():
            if not is_current():
                _build(name, patch, variables)
    return directory
