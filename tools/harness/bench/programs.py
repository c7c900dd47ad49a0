# SPDX-License-Identifier: GPL-2.0
"""Find the guest's programs and their libraries: the host's own, or those of the arm64 root."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from harness import host, port
from harness.paths import GUEST_ROOT
from harness.setup import root

_ARM64_LIBRARIES = ("lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu")


def find(name: str) -> Path:
    foreign = os.pathsep.join(str(GUEST_ROOT / directory) for directory in ("bin", "usr/bin"))
    found = shutil.which(name, path=foreign if port.IS_ARM64 else None)
    if not found:
        raise host.Error(f"{name} is not installed; run tools/setup bench")
    return Path(found)


def _native_libraries(program: Path) -> dict[str, Path]:
    # ldd fails on a file that is not dynamically linked, which has none.
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=False).stdout
    if "not found" in listing:
        raise host.Error(f"{program} lacks a library; run tools/setup bench\n{listing}")
    return {path: Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def _foreign_libraries(program: Path) -> dict[str, Path]:
    """ldd would have to run the guest's loader."""
    listing = host.output(["readelf", "--dynamic", "--program-headers", program])
    found = {f"/{it}": GUEST_ROOT / it for it in re.findall(r"interpreter: /(.+)\]", listing)}
    for soname in re.findall(r"\(NEEDED\).*\[(.+)\]", listing):
        places = (f"{directory}/{soname}" for directory in _ARM64_LIBRARIES)
        if not (place := next((it for it in places if (GUEST_ROOT / it).exists()), None)):
            raise host.Error(f"{program} needs {soname}, which {GUEST_ROOT} lacks")
        found |= {f"/{place}": GUEST_ROOT / place} | libraries(GUEST_ROOT / place)
    return found


@cache
def libraries(program: Path) -> dict[str, Path]:
    """What a file needs in order to run, by its path in the guest."""
    with program.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return {}
    return _foreign_libraries(program) if port.IS_ARM64 else _native_libraries(program)


def lmbench_version() -> str:
    if port.IS_ARM64:
        return root.lmbench_version() or "unknown"
    return host.probe(["dpkg-query", "-W", "-f", "${Version}", "lmbench"]) or "unknown"
