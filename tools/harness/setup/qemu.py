# SPDX-License-Identifier: GPL-2.0
"""Choose a QEMU that can emulate several CPUs while the kernel patches its own code.

In old versions, one emulated CPU can keep a stale translation of code that another has just
rewritten. Flipping a static key, as loading the module does, then ends in "Oops: int3".
"""

import os
import platform
import re
import shutil
import tempfile
from pathlib import Path

from harness import host, paths, port

from . import apt

MACHINE = "aarch64" if port.IS_ARM64 else "x86_64"
PROGRAM = f"qemu-system-{MACHINE}"

_OLDEST_SAFE = (8, 1)
_OWN = ("qemu-system-arm",) if port.IS_ARM64 else ("qemu-system-x86", "seabios")
_PACKAGES = (*_OWN, "qemu-system-common", "qemu-system-data")
_BACKPORT = paths.TOOLS / ("qemu-arm64" if port.IS_ARM64 else "qemu")
_LAUNCHER = f"""#!/bin/sh
root=${{0%/*}}
export QEMU_MODULE_DIR="$root/usr/lib/x86_64-linux-gnu/qemu"
exec "$root/usr/bin/{PROGRAM}" -L "$root/usr/share/qemu" -L "$root/usr/share/seabios" "$@"
"""


def kvm_works() -> bool:
    """/dev/kvm can open in a container whose CPU cannot run guests; they then hang."""
    wanted = not port.IS_ARM64 and os.environ.get("FIRSTFETCH_KVM") != "0"
    if not wanted or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    return bool(re.search(r"^flags\b.*\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text(), re.M))


def _is_safe(program: str | Path) -> bool:
    match = re.search(r"version (\d+)\.(\d+)", host.probe([program, "--version"]) or "")
    return match is not None and (int(match[1]), int(match[2])) >= _OLDEST_SAFE


def _safe_program() -> str | None:
    candidates = (shutil.which(PROGRAM), str(_BACKPORT / PROGRAM))
    return next((program for program in candidates if program and _is_safe(program)), None)


def _unpack_backport() -> None:
    suite = f"{platform.freedesktop_os_release().get('VERSION_CODENAME')}-backports"
    host.say(f"unpacking QEMU from {suite} into {_BACKPORT}")
    paths.TOOLS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=paths.TOOLS) as name:
        scratch = Path(name)
        root = scratch / "root"
        archive = apt.Archive([f"{apt.mirror()} {suite} main"], scratch)
        for package in archive.download(_PACKAGES):
            host.output(["dpkg-deb", "--extract", package, root])
        (root / PROGRAM).write_text(_LAUNCHER)
        (root / PROGRAM).chmod(0o755)
        host.output([root / PROGRAM, "--version"])
        shutil.rmtree(_BACKPORT, ignore_errors=True)
        root.rename(_BACKPORT)


def ensure() -> None:
    if kvm_works() or _safe_program() or not apt.available():
        return
    try:
        _unpack_backport()
    except host.Error as error:
        host.say(f"going on without a newer QEMU: {error}")


def choose(cpus: int, kvm: bool) -> tuple[str, list[str]]:
    """Return the program to run, and the options that make it safe."""
    if own := os.environ.get("FIRSTFETCH_QEMU"):
        if not (program := shutil.which(own)):
            raise host.Error(f"FIRSTFETCH_QEMU={own} is not a program")
        return program, []
    if not (system := shutil.which(PROGRAM)):
        raise host.Error(f"{PROGRAM} is not installed; run tools/setup")
    if kvm or cpus == 1:
        return system, []
    if program := _safe_program():
        return program, []
    host.say("QEMU is older than 8.1, so the CPUs take turns and races are rarer")
    return system, ["-accel", "tcg,thread=single"]
